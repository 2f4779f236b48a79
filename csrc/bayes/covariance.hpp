// Shrunken covariances and their inverse Cholesky factors.
#pragma once

#include <optional>

#include "kernels/api.hpp"

namespace pyneuro {

struct Scatter {
  Index classes, cols;
  Index matrices;          // 1 that all classes share, or one for each
  const double* products;  // matrices x cols x cols: weighted sums of (x - mean) (x - mean)'
  const double* weight;    // of each class
  const double* rows;      // how many rows each class's weight stands for
  // Brings a column's pooled variance to 1, so that its unit cannot matter. 0 drops it.
  const double* factor;
  const bool* varies_within;  // if not, `factor` goes by the variance between the classes
};

// Writes inv(L) for each covariance L L' of x * factor, and the shrinkage that it got.
//
// A given shrinkage is the share of the identity. Otherwise the pooled covariance is drawn toward
// the identity, and each class's toward that, as far as their rows are too few.
void solve_covariances(const Scatter& scatter, std::optional<double> shrinkage, double* whiten,
                       double* shares);

}  // namespace pyneuro
