// Training on rows that lie elsewhere, of which only sums arrive.
#pragma once

#include <functional>

#include "nets/train.hpp"

namespace pyneuro {

// Sums over all rows, each times its sample weight.
struct RowSums {
  Index rows;
  double weight;
  // out: the loss, and then its gradient.
  std::function<void(const double* weights, double* out)> loss_and_gradient;
  // out: the upper triangle of the Gauss-Newton matrix, row by row.
  std::function<void(const double* weights, double* out)> curvature;
};

// For the solvers that see all rows in each step.
History train_on_sums(const Network& network, double* weights, const RowSums& sums,
                      const TrainOptions& options);

}  // namespace pyneuro
