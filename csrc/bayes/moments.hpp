// The means and covariances of each class, as sums that merge.
#pragma once

#include "core/labels.hpp"
#include "core/table.hpp"
#include "kernels/bayes/api.hpp"

namespace pyneuro {

// A view of the statistics of some rows.
struct ClassMoments {
  Index classes, cols;
  Index matrices;    // 0, 1 that all classes share, or one for each
  double* columns;   // 3 x classes x cols: the weights, means and squares of ColumnMoments
  double* products;  // matrices x cols x stride: weighted sums of (x - mean) (x - mean)'
  Index stride;

  ColumnMoments of(Index c) const {
    return {columns + c * cols, columns + (classes + c) * cols, columns + (2 * classes + c) * cols};
  }
  double* matrix(Index c) const { return products + (matrices > 1 ? c : 0) * cols * stride; }
};

// Adds `other` to `sums`. It reads the upper triangles, and leaves symmetric matrices.
void merge(const ClassMoments& sums, const ClassMoments& other);

// Adds the rows of x * factor to `sums`, and raises `largest` to each column's largest |x|. Rows of
// weight 0 are not read. A NaN is skipped in its column's moments, and spoils the products.
void add_rows(const Table& x, const Labels& labels, const double* factor, const ClassMoments& sums,
              double* largest);

}  // namespace pyneuro
