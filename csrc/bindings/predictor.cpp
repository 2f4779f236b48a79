// The predictor. Its calls return None for input that needs Python's attention, so that a plain
// array pays for no checks there.
#include "core/predictor.hpp"

#include "bindings/common.hpp"

namespace pyneuro {
namespace {

template <class T, class Fill>
py::object filled(const Predictor& predictor, const Table& x, bool flat, Fill fill) {
  py::array out = new_array<T>(x.rows, predictor.outputs(), flat);
  const auto job = [&, data = static_cast<T*>(out.mutable_data())] { return fill(data); };
  const bool finite = run_released_unless_brief(x.rows * predictor.cost(), job);
  return finite ? py::object(std::move(out)) : py::none();
}

std::optional<Table> accepted(const Predictor& predictor, py::handle object) {
  const auto x = try_table_view(object);
  return x && x->rows > 0 && x->cols == predictor.inputs() ? x : std::nullopt;
}

py::object run(const Predictor& predictor, py::handle object, bool narrow, bool flat) {
  const auto x = accepted(predictor, object);
  if (!x) return py::none();
  flat &= predictor.outputs() == 1;
  const auto fill = [&](auto* out) { return predictor.run(*x, out); };
  return narrow && !x->is_double ? filled<float>(predictor, *x, flat, fill)
                                 : filled<double>(predictor, *x, flat, fill);
}

py::object classify(const Predictor& predictor, py::handle object) {
  const auto x = accepted(predictor, object);
  if (!x) return py::none();
  return filled<std::int64_t>(predictor, *x, true,
                              [&](std::int64_t* out) { return predictor.classify(*x, out); });
}

py::object logits(const Predictor& predictor, py::handle object, bool normalise) {
  const auto x = accepted(predictor, object);
  if (!x) return py::none();
  return filled<double>(predictor, *x, false,
                        [&](double* out) { return predictor.logits(*x, normalise, out); });
}

template <class T>
void add_dense(Predictor& self, const Array<T>& weights, const Array<T>& bias) {
  self.add_dense(sized(weights, self.outputs() * bias.size()), bias.data(), bias.size());
}

// The rows of `constants` are the slopes, offsets, gains and shifts.
Features make_features(const Array<std::int64_t>& source, const Array<double>& constants,
                       Index inputs) {
  const Index n = source.size();
  const double* const c = sized(constants, 4 * n);
  std::vector<SoftStep> steps;
  for (Index j = 0; j < n; ++j)
    steps.push_back({source.data()[j], c[j], c[n + j], c[2 * n + j], c[3 * n + j]});
  return {std::move(steps), inputs};
}

}  // namespace

void bind_predictor(py::module_& module) {
  using Doubles = const Array<double>&;
  py::class_<Features>(module, "Features")
      .def(py::init(&make_features), "source"_a.noconvert(), "constants"_a.noconvert(), "inputs"_a);
  py::class_<BlockStep, std::shared_ptr<BlockStep>>(module, "BlockStep");
  py::class_<Predictor, std::shared_ptr<Predictor>>(module, "Predictor")
      .def(py::init<Index>(), "inputs"_a)
      .def_property_readonly("outputs", &Predictor::outputs)
      .def(
          "add_scale",
          [](Predictor& self, Doubles center, Doubles factor) {
            self.add_scale(sized(center, self.outputs()), sized(factor, self.outputs()));
          },
          "center"_a.noconvert(), "factor"_a.noconvert())
      .def(
          "add_unscale",
          [](Predictor& self, Doubles factor, Doubles offset) {
            self.add_unscale(sized(factor, self.outputs()), sized(offset, self.outputs()));
          },
          "factor"_a.noconvert(), "offset"_a.noconvert())
      .def("add_dense", &add_dense<float>, "weights"_a.noconvert(), "bias"_a.noconvert())
      .def("add_dense", &add_dense<double>, "weights"_a.noconvert(), "bias"_a.noconvert())
      .def(
          "add_activation",
          [](Predictor& self, const std::string& name) {
            self.add_activation(parse_activation(name));
          },
          "name"_a)
      .def("add_features", &Predictor::add_features, "features"_a)
      .def("add_sum", &Predictor::add_sum, "members"_a, "weights"_a)
      .def("add_join", &Predictor::add_join, "members"_a)
      .def("add_block_step", &Predictor::add_block_step, "step"_a)
      .def("add_softmax", &Predictor::add_softmax)
      .def("run", &run, "x"_a, "narrow"_a, "flat"_a)
      .def("logits", &logits, "x"_a, "normalise"_a)
      .def("classify", &classify, "x"_a);
}

}  // namespace pyneuro
