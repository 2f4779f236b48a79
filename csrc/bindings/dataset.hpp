// A Dataset that keeps its Python arrays alive.
#pragma once

#include <numeric>
#include <tuple>

#include "bindings/common.hpp"
#include "core/dataset.hpp"

namespace pyneuro {

using ScalingArrays = std::optional<std::pair<Array<double>, Array<double>>>;  // center, factor

inline Affine affine_view(const ScalingArrays& scaling, Index cols) {
  return scaling ? Affine{sized(scaling->first, cols), sized(scaling->second, cols)} : Affine{};
}

class OwnedDataset : public Dataset {
 public:
  // `y` is a table, int32 class numbers, or a table and its heads' widths. `selection` lists the
  // set's rows; None means all.
  OwnedDataset(py::object inputs, const ScalingArrays& input_scaling, py::object targets,
               const ScalingArrays& target_scaling, Index n_outputs,
               const OptionalArray<double>& weights, const OptionalArray<std::int64_t>& selection,
               const py::object& input_features)
      : owned_(py::make_tuple(inputs, input_scaling, targets, target_scaling, weights, selection,
                              input_features)) {
    x = table_view(inputs);
    x_scaling = affine_view(input_scaling, x.cols);
    features = input_features.cast<const Features*>();
    require(!features || features->inputs() == x.cols, "the features are for another table");
    outputs = n_outputs;
    if (py::isinstance<py::tuple>(targets)) {
      std::tie(targets, heads) = targets.cast<std::pair<py::object, std::vector<Index>>>();
      require(
          std::all_of(heads.begin(), heads.end(), [&](Index w) { return w > 0 && w <= outputs; }) &&
              std::reduce(heads.begin(), heads.end()) == outputs,
          "the heads do not match the outputs");
    }
    if (py::isinstance<Array<std::int32_t>>(targets)) {
      labels = sized(targets.cast<Array<std::int32_t>>(), x.rows);
      require(all_below(labels, x.rows, std::max<Index>(outputs, 2)), "a class is out of range");
    } else {
      y = table_view(targets);
      require(y.rows == x.rows && y.cols == outputs && !y.sparse(), "y has the wrong shape");
    }
    y_scaling = affine_view(target_scaling, outputs);
    rows = selection ? Rows{selection->data(), 0, selection->size()} : Rows{nullptr, 0, x.rows};
    require(!rows.index || all_below(rows.index, rows.count, x.rows), "a row is out of range");
    if ((weight = sized(weights, x.rows))) {
      mean_weight = 0;
      for (Index i = 0; i < rows.count; ++i) mean_weight += weight[rows[i]] / rows.count;
    }
  }

 private:
  template <class T>
  static bool all_below(const T* values, Index count, Index limit) {
    return std::all_of(values, values + count, [=](T v) { return v >= 0 && v < limit; });
  }

  py::tuple owned_;
};

}  // namespace pyneuro
