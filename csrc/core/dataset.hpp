// Rows with targets and weights, scaled as they are read.
#pragma once

#include <vector>

#include "core/features.hpp"
#include "core/table.hpp"

namespace pyneuro {

struct Dataset {
  Table x;
  Affine x_scaling;
  const Features* features = nullptr;  // of the scaled inputs, if the model sees those instead
  // The targets are the table y, or else class numbers: one-hot, or 0 and 1 for a single output.
  // Scaling those is label smoothing.
  Table y;
  Affine y_scaling;
  const std::int32_t* labels = nullptr;
  Index outputs = 0;
  std::vector<Index> heads;  // if any, they set the loss: see joint_loss. For first-order solvers.
  const double* weight = nullptr;  // for each row of x, or null
  Rows rows;                       // those that belong to the set
  double mean_weight = 1;          // over `rows`

  // Unscaled sparse rows go straight into the first layer. All else is loaded as a block.
  bool stays_sparse() const { return x.sparse() && x_scaling.identity() && !features; }
  Index inputs() const { return features ? features->size() : x.cols; }

  // Weights are divided by their mean, and are 0 in the spare columns, up to n.
  template <class T>
  void load_targets(Rows some, Index n, T* targets, T* weights, Index stride) const {
    if (!labels) {
      load_block(y, some, y_scaling, targets, stride);
    } else if (outputs == 1) {
      for (Index i = 0; i < some.count; ++i) targets[i] = static_cast<T>(labels[some[i]]);
    } else {
      std::fill_n(targets, outputs * stride, T{0});
      for (Index i = 0; i < some.count; ++i) targets[labels[some[i]] * stride + i] = 1;
    }
    if (labels && !y_scaling.identity()) {
      load_block(block_view(targets, n, outputs, stride), {nullptr, 0, n}, y_scaling, targets,
                 stride);
    }
    if (weight) {
      for (Index i = 0; i < some.count; ++i)
        weights[i] = static_cast<T>(weight[some[i]] / mean_weight);
    } else {
      std::fill_n(weights, some.count, T{1});
    }
    std::fill(weights + some.count, weights + n, T{0});
  }

  // Calls f(address) for the first few cache lines of each row, and for its targets, if they are
  // worth prefetching. Shuffled rows defeat the hardware's prefetcher.
  static constexpr Index kLinesPerRow = 8;
  template <class F>
  void for_each_line(Rows some, F f) const {
    if (!some.index || x.sparse() || x.rows * x.cols < 1 << 16) return;
    const Index line = x.is_double ? 8 : 16, last = std::min(x.cols, 4 * line) - 1;
    for (Index i = 0; i < some.count; ++i) {
      const Index row = some[i];
      for (Index j = 0; j < last; j += line) f(x.address(row * x.row_stride + j));
      f(x.address(row * x.row_stride + last));
      f(labels ? labels + row : y.address(row * y.row_stride));
      if (!labels) f(y.address(row * y.row_stride + (y.cols - 1) * y.col_stride));
      if (weight) f(weight + row);
    }
  }
};

}  // namespace pyneuro
