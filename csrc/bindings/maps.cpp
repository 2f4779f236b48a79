// Self-organizing maps. Calls that read a table return None for one that needs Python's attention.
#include "bindings/dataset.hpp"
#include "maps/batch.hpp"
#include "maps/online.hpp"

namespace pyneuro {
namespace {

using Doubles = const Array<double>&;

std::optional<Table> accepted(const Codebook& codebook, py::handle object) {
  const auto x = try_table_view(object);
  return x && !x->sparse() && x->rows > 0 && x->cols == codebook.cols() ? x : std::nullopt;
}

py::object match(const Codebook& codebook, py::handle object, const ScalingArrays& scaling,
                 bool runner_up) {
  const auto x = accepted(codebook, object);
  if (!x) return py::none();
  const Affine affine = affine_view(scaling, x->cols);
  Array<std::int64_t> units(x->rows), seconds(runner_up ? x->rows : 0);
  Array<double> distances(x->rows);
  const auto job = [&, u = units.mutable_data(), d = distances.mutable_data(),
                    s = runner_up ? seconds.mutable_data() : nullptr] {
    return codebook.match(*x, affine, u, d, s);
  };
  if (!run_released_unless_brief(x->rows * codebook.cost(), job)) return py::none();
  return py::make_tuple(units, distances, seconds);
}

py::object sums_of(const Codebook& codebook, py::handle object, const ScalingArrays& scaling,
                   const OptionalArray<double>& weight, bool missing,
                   OptionalArray<std::int64_t> units) {
  const auto x = accepted(codebook, object);
  if (!x) return py::none();
  const Affine affine = affine_view(scaling, x->cols);
  sized(units, x->rows);
  Array<double> sums({codebook.units(), sums_width(x->cols, missing)});
  const auto job = [&, w = sized(weight, x->rows), s = sums.mutable_data(),
                    u = units ? units->mutable_data() : nullptr] {
    return accumulate(codebook, *x, affine, w, missing, s, u);
  };
  return run_released(job) ? py::object(sums) : py::none();
}

Lattice make_lattice(Index rows, Index cols, bool hexagonal, bool toroidal, bool bubble) {
  // The online rule numbers the units in float32.
  require(rows > 0 && cols > 0 && rows <= (1 << 23) / cols, "the grid is empty, or too large");
  require(!(hexagonal && toroidal && rows % 2), "a hexagonal torus needs an even number of rows");
  return {rows, cols, hexagonal, toroidal, bubble};
}

Array<double> copy_of_weights(const Lattice& lattice, Doubles weights) {
  require(weights.ndim() == 2 && weights.shape(0) == lattice.units() && weights.shape(1) > 0,
          "the weights do not match the grid");
  return Array<double>({weights.shape(0), weights.shape(1)}, weights.data());
}

Array<double> batch_step(const Lattice& lattice, Doubles weights, Doubles sums, double radius) {
  Array<double> moved = copy_of_weights(lattice, weights);
  const Index cols = weights.shape(1);
  const bool missing = sums.size() > lattice.units() * sums_width(cols, false);
  const double* const table = sized(sums, lattice.units() * sums_width(cols, missing));
  run_released([&, w = moved.mutable_data()] { solve(lattice, radius, table, cols, missing, w); });
  return moved;
}

Array<double> online_steps(const Lattice& lattice, Doubles weights, py::handle object,
                           const ScalingArrays& scaling, const Array<std::int64_t>& order,
                           Doubles radii, Doubles rates, bool single) {
  Array<double> moved = copy_of_weights(lattice, weights);
  const Table x = table_view(object);
  require(x.cols == weights.shape(1), "the table's columns do not match the weights");
  require(std::all_of(order.data(), order.data() + order.size(),
                      [&](std::int64_t row) { return row >= 0 && row < x.rows; }),
          "a row number is out of range");
  const Affine affine = affine_view(scaling, x.cols);
  const double* const rate = sized(rates, radii.size());
  std::vector<Stage> stages;
  for (Index i = 0; i < radii.size(); ++i) stages.push_back({radii.data()[i], rate[i]});
  const Rows rows{order.data(), 0, order.size()};
  run_released([&, w = moved.mutable_data()] {
    (single ? train_online<float> : train_online<double>)(lattice, x, affine, rows, stages, w);
  });
  return moved;
}

}  // namespace

void bind_maps(py::module_ module) {
  py::class_<Codebook, std::shared_ptr<Codebook>>(module, "Codebook")
      .def(py::init([](Doubles weights) {
             require(weights.ndim() == 2, "the prototypes must be a matrix");
             return std::make_shared<Codebook>(weights.data(), weights.shape(0), weights.shape(1));
           }),
           "weights"_a.noconvert())
      .def("match", &match, "x"_a, "scaling"_a, "runner_up"_a)
      .def("accumulate", &sums_of, "x"_a, "scaling"_a, "weight"_a.noconvert(), "missing"_a,
           "units"_a.noconvert())
      .def(
          "step",
          [](std::shared_ptr<Codebook> self, Doubles values,
             bool takes_missing) -> std::shared_ptr<BlockStep> {
            require(values.ndim() == 2 && values.shape(0) == self->units(),
                    "each unit needs a row of values");
            return std::make_shared<NearestUnit>(self, values.data(), values.shape(1),
                                                 takes_missing);
          },
          "values"_a.noconvert(), "takes_missing"_a);
  py::class_<Lattice>(module, "Lattice")
      .def(py::init(&make_lattice), "rows"_a, "cols"_a, "hexagonal"_a, "toroidal"_a, "bubble"_a)
      .def("batch_step", &batch_step, "weights"_a.noconvert(), "sums"_a.noconvert(), "radius"_a)
      .def("online_steps", &online_steps, "weights"_a.noconvert(), "x"_a, "scaling"_a,
           "order"_a.noconvert(), "radii"_a.noconvert(), "rates"_a.noconvert(), "single"_a);
}

}  // namespace pyneuro
