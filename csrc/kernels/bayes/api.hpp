// The kernels of the Bayes classifiers. All sums are in float64.
#pragma once

#include "kernels/api.hpp"

namespace pyneuro {

// For each column, over the values that are not NaN.
struct ColumnMoments {
  double *weight, *mean, *squares;  // squares: the weighted sum of (x - mean)^2
};

// Some rows of one class, in a table whose rows are contiguous and at least one vector wide.
struct Segment {
  const void* data;
  bool is_double;
  bool plain;  // weights and factors are all 1, and no NaN is expected
  Index cols;
  const Index* starts;  // of each row, in elements
  const double* weight;
  const double* root_weight;
  Index count;
  // Each pass over the rows prefetches its share of these bytes, in order.
  const char* upcoming;
  Index upcoming_bytes;
  const double* factor;  // the moments are those of x * factor
  ColumnMoments out;
  double* largest;  // rises to the largest |x|
  double* centred;  // if not null, gets each row's root_weight * (x * factor - mean)
  Index centred_stride;
};

// Row c of `out` is bias[c] - |W[c] x + offset[c]|^2 / 2, where W[c] is lower triangular.
struct QuadraticForms {
  Index classes, inputs;
  const double *whiten, *offset, *bias;
};

// Row c of `out` gains offset[c, j] - ((x - mean[c, j]) * slope[c, j])^2 for each j whose x, row
// source[j] of the block, is not NaN.
struct NormalTerms {
  Index classes, count;
  const std::int64_t* source;
  const double *mean, *slope, *offset;
  const double* offset_sum;  // over j
};

// Row i of `out` is bias + the sum over j of tables[j][rows[j, i]]. `rows` is a block, and all
// other rows are `width` long, a whole number of vectors.
struct TableSums {
  Index count, width;
  const double* const* tables;
  const std::int32_t* rows;
  const double* bias;
};

constexpr std::int32_t kOutsideRun = -2;

struct BayesKernels {
  // Returns whether the next segment may be `plain`, as this one was.
  bool (*segment_moments)(const Segment&);
  // Merges `other` into `sums`. `gap` gets g, where g g' is what the sums of products gain beyond
  // the sum of both.
  void (*merge_moments)(ColumnMoments sums, ColumnMoments other, Index cols, double* gap);

  // These take blocks, and return false if a distance is NaN or beyond kFarthest.
  bool (*quadratic_forms)(const QuadraticForms&, const double* in, double* out, Index n,
                          Index stride);
  bool (*normal_terms)(const NormalTerms&, const double* in, double* out, Index n, Index stride);
  void (*table_sums)(const TableSums&, double* out, Index n, Index stride);
  // x - low for a whole number from `low` to below low + run, -1 for NaN, and else kOutsideRun.
  // False if any is that.
  bool (*whole_numbers)(const double* x, Index n, double low, double run, std::int32_t* out);
  // 1 where x > threshold, and else 0. False if a value is not finite.
  bool (*binarise)(double threshold, const double* in, double* out, Index units, Index n,
                   Index stride);
};

// Far less than the penalty of 1e150 that marks a class as impossible.
constexpr double kFarthest = 1e140;

}  // namespace pyneuro
