// The Hopfield network and Fuzzy ART.
#include "bindings/dataset.hpp"
#include "memories/fuzzy_art.hpp"
#include "memories/hopfield.hpp"

namespace pyneuro {
namespace {

using Doubles = const Array<double>&;

std::shared_ptr<BlockStep> settle(Doubles factors, Index max_sweeps) {
  require(factors.ndim() == 2, "the factors must be a matrix");
  return std::make_shared<Settle>(factors.data(), factors.shape(0), factors.shape(1), max_sweeps);
}

std::shared_ptr<Categories> make_categories(Doubles low, Doubles high, double vigilance,
                                            double alpha) {
  require(low.ndim() == 2, "the categories' bounds must be matrices");
  const double* const highs = sized(high, low.size());
  const auto made = std::make_shared<Categories>(low.shape(1), vigilance, alpha);
  for (Index at = 0; at < low.size(); at += low.shape(1)) made->add(low.data() + at, highs + at, 1);
  return made;
}

py::tuple learn(Categories& self, py::handle object, const ScalingArrays& scaling, double rate) {
  const Table x = table_view(object);
  require(x.cols == self.inputs(), "the table's columns do not match the categories");
  const Affine affine = affine_view(scaling, x.cols);
  Array<std::int64_t> labels(x.rows);
  const double growth =
      run_released([&, out = labels.mutable_data()] { return self.learn(x, affine, rate, out); });
  return py::make_tuple(labels, growth);
}

py::tuple bounds(const Categories& self) {
  Array<double> low({self.count(), self.inputs()}), high({self.count(), self.inputs()});
  self.copy_bounds(low.mutable_data(), high.mutable_data());
  return py::make_tuple(low, high);
}

}  // namespace

void bind_memories(py::module_ module) {
  module.def("settle", &settle, "factors"_a.noconvert(), "max_sweeps"_a);
  py::class_<Categories, BlockStep, std::shared_ptr<Categories>>(module, "Categories")
      .def(py::init(&make_categories), "low"_a.noconvert(), "high"_a.noconvert(), "vigilance"_a,
           "alpha"_a)
      .def("learn", &learn, "x"_a, "scaling"_a, "rate"_a)
      .def("bounds", &bounds);
}

}  // namespace pyneuro
