// The table of vector kernels, and the plain structs that they take.
//
// Two layouts are used throughout:
//  - A matrix is row-major, and its stride is the distance between rows, in elements.
//  - A block is a batch of samples stored transposed: one row per feature or unit, one column per
//    sample. Its stride is a multiple of kBlockAlign, and kernels may touch every column up to the
//    next whole vector. Layer widths therefore need no padding, and a softmax no shuffles.
//
// This header is compiled once per instruction set, so it must define no functions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pyneuro {

using Index = std::ptrdiff_t;

constexpr Index kBlockAlign = 16;  // elements in the widest vector

constexpr int kPivotColumns = 8;

enum class Activation { identity, logistic, tanh, relu, silu, exp, log_logistic };

// Each loss takes the last layer's sums z and the targets t.
enum class LossKind {
  softmax,           // -sum t log softmax(z)
  logistic,          // cross-entropy of sigmoid(z), for each output alone
  squared,           // (z - t)^2 / 2
  squared_logistic,  // (sigmoid(z) - t)^2 / 2
  huber,             // squared up to `parameter`, linear beyond
  quantile,          // pinball loss at level `parameter`
  poisson,           // half the deviance of exp(z)
  // The delta rule reports (f(z) - t)^2 / 2, and moves by f(z) - t without the factor f'(z).
  delta_logistic,
  delta_tanh,  // targets 0 and 1 stand for -1 and 1
  delta_step,
};

struct Loss {
  LossKind kind = LossKind::squared;
  double parameter = 0;
};

enum class Start { zero, bias, add };               // C starts as 0, bias[i], or what it holds
enum class Finish { none, relu, times, positive };  // C = C, max(C, 0), C * G, C where G > 0

// C (m x n) = A (m x k) B (k x n). A has any layout; n is a whole number of vectors.
template <class T>
struct Product {
  Index m, n, k;
  const T* a;
  Index a_row, a_col;  // A[i, p] = a[i * a_row + p * a_col]
  const T* b;
  Index b_stride;
  T* c;
  Index c_stride;
  Start start = Start::zero;
  const T* bias = nullptr;
  Finish finish = Finish::none;
  const T* gate = nullptr;  // G, laid out as C
};

// C (m x n) = A (m x k) B' (n x k), or that added to C. k is a whole number of vectors.
template <class T>
struct Dots {
  Index m, n, k;
  const T* a;
  Index a_stride;
  const T* b;
  Index b_stride;
  T* c;
  Index c_stride;
  bool add = false;
};

// out[j] = sum over the terms t of left[t] * right[t][j], column by column, for `count` rows j.
template <class T>
struct RowProducts {
  const T* left;
  Index left_term;  // the distance between terms
  const T* right;
  Index right_term;
  Index terms, count, n, stride;
  T* out;
};

// Copies rows of a table into a block as (x - center) * factor + offset; each may be null.
// Spare columns of the block repeat the last row.
template <class T>
struct Gather {
  const void* data;
  bool is_double;
  Index row_stride, col_stride;
  const std::int64_t* index;  // the rows to take, or null for 0 to rows - 1
  Index rows, cols;
  T* block;
  Index stride;
  const double* center = nullptr;
  const double* factor = nullptr;
  const double* offset = nullptr;
};

struct SoftStep {
  Index source;
  double slope, offset, gain, shift;
};

// Of one column, over the rows of positive weight.
struct Summary {
  double weight, low, high, mean, spread;  // spread: the standard deviation
};

// One step over `count` weights. The gradient is scale * (sum of the parts) + penalty * w.
template <class T>
struct Update {
  Index count;
  T* weights;
  const T* gradient;
  Index parts, part_stride;
  T scale, penalty;
  T shrink;  // decoupled decay: w is multiplied by this first
  T rate;
  T* first;    // velocity, or Adam's mean
  T* second;   // Adam's mean square
  T momentum;  // or Adam's beta_1
  bool nesterov;
  T beta_2, epsilon;
};

// A layer of the online rule, with rows of `stride` elements: `outputs`, padded with zeros to
// whole vectors. Row `inputs` of the weights is the bias, and two spare rows follow it.
template <class T>
struct OnlineLayer {
  Index inputs, outputs, stride;
  T* weights;
  T* velocity;
  T* values[2];  // outputs for the present and the previous sample
  T* slope;
  T* delta;
};

// Updates the weights after each sample of a block.
template <class T>
struct Online {
  const OnlineLayer<T>* layers;
  Index n_layers;
  Activation activation;
  Loss loss;
  const T* x;
  const T* y;
  const T* sample_weight;
  Index rows, stride;
  T* scratch;  // two rows of the last layer
  T rate, momentum;
  bool nesterov;
  T penalty;
  // Addresses to prefetch, a few after each sample: a burst would outrun the memory's queue.
  const void* const* upcoming;
  Index n_upcoming;
};

template <class T>
struct Kernels {
  Index lanes;

  void (*product)(const Product<T>&);
  void (*dots)(const Dots<T>&);
  void (*multiply_rows)(const RowProducts<T>&);
  // out (n) = bias + sum over p of x[p] * w[rows[p], :]; null `rows` means 0 to count - 1.
  // It gives the bits that `product` gives.
  void (*combine_rows)(const T* x, const std::int32_t* rows, Index count, const T* w, Index n,
                       const T* bias, T* out);
  // w[rows[p], :] += x[p] * delta (n)
  void (*spread_rows)(const T* x, const std::int32_t* rows, Index count, const T* delta, Index n,
                      T* w);

  // False if a result is NaN, or so large that its square overflows.
  bool (*gather)(const Gather<T>&);
  // The first `rows` columns of a block, written as a row-major matrix.
  void (*scatter)(const T* block, Index stride, Index rows, Index cols, T* out, Index out_stride);
  // Column j of the table is row j of the block. Weights are 0 in the block's spare columns.
  void (*summarise)(const T* block, Index stride, Index n, Index cols, const T* weight,
                    Summary* out);

  // These take `units` rows of a block, and n columns: a whole number of vectors.
  // In place; also gives f'(z) unless `slope` is null.
  void (*activate)(Activation, T* block, T* slope, Index units, Index n, Index stride);
  void (*softmax)(T* block, Index units, Index n, Index stride);
  // Row j of `out` is gain * tanh(slope * (row `source` of `in`) + offset) + shift.
  void (*soft_steps)(const SoftStep*, Index units, const T* in, T* out, Index n, Index stride);
  // The row of each column's first maximum.
  void (*argmax)(const T* block, Index units, Index n, Index stride, T* out);
  // Zeroes a share of the values and their slopes, and scales the rest up. The choice is a hash of
  // key, unit and first + column.
  void (*dropout)(T* block, T* slope, Index units, Index n, Index stride, double share,
                  std::uint64_t key, Index first);
  // Returns the weighted sum of the losses, and replaces z by its derivative.
  double (*loss)(Loss, T* z, const T* targets, const T* weight, Index units, Index n, Index stride);

  // These take flat vectors of any length.
  double (*dot)(const T* x, const T* y, Index n);
  void (*blend)(T a, const T* x, T b, const T* y, T* out, Index n);  // out = a x + b y
  void (*momentum_step)(const Update<T>&);
  void (*adam_step)(const Update<T>&);

  // For float64 only. Factors kPivotColumns contiguous columns with partial pivoting, leaving the
  // multipliers negated. `rows` is a multiple of kPivotColumns.
  void (*pivot_columns)(T* a, Index rows, Index stride, Index* pivots);
  // Applies the top square of those multipliers to as many rows of further columns.
  void (*eliminate_top)(const T* multipliers, T* columns, Index count, Index stride);

  double (*online)(const Online<T>&);  // returns the weighted sum of the losses
};

enum class Level { baseline, avx2, avx512, emulated512 };

// Each kernels/*.cpp specialises this for its own table of function pointers, at each level.
template <class Table, Level>
const Table& table_at();

struct KernelSet {
  Kernels<float> f32;
  Kernels<double> f64;
};

}  // namespace pyneuro
