// The statistics and the prediction steps of the Bayes classifiers.
#include "bayes/categories.hpp"
#include "bayes/covariance.hpp"
#include "bayes/moments.hpp"
#include "bayes/steps.hpp"
#include "bindings/common.hpp"

namespace pyneuro {
namespace {

using Doubles = const Array<double>&;

// Holds class numbers and weights, checked once.
class LabelArrays {
 public:
  LabelArrays(Array<std::int32_t> codes, OptionalArray<double> weight, Index classes)
      : codes_(std::move(codes)), weight_(std::move(weight)) {
    require(classes > 0, "there are no classes");
    labels_ = {codes_.data(), sized(weight_, codes_.size()), codes_.size(), classes};
    totals_ = run_released_unless_brief(8 * labels_.rows, [&] { return class_weights(labels_); });
  }

  Array<double> totals() const { return Array<double>(labels_.classes, totals_.data()); }
  const Labels& of(const Table& x) const {
    require(x.rows == labels_.rows && x.rows > 0 && x.cols > 0,
            "the table does not match the labels");
    return labels_;
  }

 private:
  Array<std::int32_t> codes_;
  OptionalArray<double> weight_;
  Labels labels_;
  std::vector<double> totals_;
};

ClassMoments moments_view(Doubles columns, Doubles products) {
  require(columns.ndim() == 3 && columns.shape(0) == 3 && products.ndim() == 3,
          "the moments have the wrong shape");
  const Index classes = columns.shape(1), cols = columns.shape(2), matrices = products.shape(0);
  require(matrices <= 1 || matrices == classes, "the moments have the wrong shape");
  return {classes,
          cols,
          matrices,
          const_cast<double*>(columns.data()),
          const_cast<double*>(sized(products, matrices * cols * cols)),
          cols};
}

void add_moments(py::handle object, const LabelArrays& arrays, Doubles factor,
                 Array<double> columns, Array<double> products, Array<double> largest) {
  const Table x = table_view(object);
  const Labels& labels = arrays.of(x);
  const ClassMoments sums = moments_view(columns, products);
  require(sums.classes == labels.classes && sums.cols == x.cols && largest.size() == x.cols,
          "the moments do not match the table");
  run_released([&, by = sized(factor, x.cols), top = largest.mutable_data()] {
    add_rows(x, labels, by, sums, top);
  });
}

void merge_moments(Array<double> columns, Array<double> products, Doubles other_columns,
                   Doubles other_products) {
  const ClassMoments a = moments_view(columns, products),
                     b = moments_view(other_columns, other_products);
  require(a.classes == b.classes && a.cols == b.cols && a.matrices == b.matrices,
          "the moments differ in shape");
  run_released([&] { merge(a, b); });
}

// For each column, its values in rising order, and their counts: values x classes.
py::list category_counts(py::handle object, const LabelArrays& arrays) {
  const Table x = table_view(object);
  const Labels& labels = arrays.of(x);
  py::list result;
  for (const CategoryCounts& column : run_released([&] { return count_categories(x, labels); })) {
    const std::vector<Index> order = column.found();
    const Index size = std::ssize(order);
    Array<double> values(size), counts({size, labels.classes});
    for (Index v = 0; v < size; ++v) {
      values.mutable_data()[v] = column.value(order[v]);
      std::copy_n(column.counts(order[v]), labels.classes, counts.mutable_data(v));
    }
    result.append(py::make_tuple(values, counts));
  }
  return result;
}

py::tuple solve(Doubles products, Doubles weight, Doubles rows, Doubles factor,
                const Array<bool>& varies_within, std::optional<double> shrinkage) {
  const Index classes = weight.size(), d = factor.size();
  const Index matrices = products.size() == d * d ? 1 : classes;
  require(classes > 0 && d > 0, "there are no classes or no columns");
  const Scatter scatter{classes,       d,
                        matrices,      sized(products, matrices * d * d),
                        weight.data(), sized(rows, classes),
                        factor.data(), sized(varies_within, d)};
  Array<double> whiten({matrices, d, d}), shares(matrices);
  run_released([&, out = whiten.mutable_data(), found = shares.mutable_data()] {
    solve_covariances(scatter, shrinkage, out, found);
  });
  return py::make_tuple(whiten, shares);
}

using StepPointer = std::shared_ptr<BlockStep>;

StepPointer quadratic(Index inputs, Doubles bias, Doubles means, Doubles whiten) {
  const Index size = bias.size() * inputs;
  const double* const checked = sized(means, size);  // first, so that size * inputs is in range
  return std::make_shared<Quadratic>(inputs, bias.data(), bias.size(), checked,
                                     sized(whiten, size * inputs));
}

StepPointer independent(Index inputs, Doubles bias, const Array<std::int64_t>& normal,
                        Doubles means, Doubles spreads, const Array<std::int64_t>& categorical,
                        const std::vector<Array<double>>& values,
                        const std::vector<Array<double>>& tables) {
  const Index classes = bias.size(), size = classes * normal.size();
  const auto step = std::make_shared<Independent>(inputs, bias.data(), classes);
  step->set_normal(normal.data(), normal.size(), sized(means, size), sized(spreads, size));
  require(categorical.size() == std::ssize(values) && values.size() == tables.size(),
          "each categorical column needs its values and its table");
  for (Index j = 0; j < categorical.size(); ++j) {
    step->add_categorical(categorical.data()[j], values[j].data(), values[j].size(),
                          sized(tables[j], values[j].size() * classes));
  }
  return step;
}

StepPointer presence(Index inputs, Doubles bias, Doubles weights, double threshold) {
  return std::make_shared<Presence>(inputs, bias.data(), bias.size(),
                                    sized(weights, inputs * bias.size()), threshold);
}

}  // namespace

void bind_bayes(py::module_ module) {
  const auto array = [](const char* name) { return py::arg(name).noconvert(); };
  py::class_<LabelArrays>(module, "Labels")
      .def(py::init<Array<std::int32_t>, OptionalArray<double>, Index>(), array("codes"),
           array("weight"), "classes"_a)
      .def_property_readonly("totals", &LabelArrays::totals);
  module.def("add_moments", &add_moments, "x"_a, "labels"_a, array("factor"), array("columns"),
             array("products"), array("largest"));
  module.def("merge_moments", &merge_moments, array("columns"), array("products"),
             array("other_columns"), array("other_products"));
  module.def("category_counts", &category_counts, "x"_a, "labels"_a);
  module.def("solve_covariances", &solve, array("products"), array("weight"), array("rows"),
             array("factor"), array("varies_within"), "shrinkage"_a);
  // The steps copy their arrays, so any order will do.
  module.def("quadratic", &quadratic, "inputs"_a, "bias"_a, "means"_a, "whiten"_a);
  module.def("independent", &independent, "inputs"_a, "bias"_a, "normal"_a, "means"_a, "spreads"_a,
             "categorical"_a, "values"_a, "tables"_a);
  module.def("presence", &presence, "inputs"_a, "bias"_a, "weights"_a, "threshold"_a);
}

}  // namespace pyneuro
