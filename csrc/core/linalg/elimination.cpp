#include "core/linalg/elimination.hpp"

#include <cmath>
#include <limits>

#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kNarrow = kPivotColumns;
constexpr Index kWide = 64;    // columns of a large matrix's panel
constexpr Index kLarge = 160;  // rows
constexpr Index kColumnsPerTask = 48;
constexpr Index kRowsPerProduct = 256;  // of the panel, which then stay in L2

// Works on [A B] stored by columns, with A padded by an identity matrix to whole narrow panels.
// Multipliers are stored negated, so that the product kernel's additions subtract.
class Elimination {
 public:
  Elimination(const Table& a, const Table& b)
      : n_(a.rows),
        padded_(round_up(n_, kNarrow)),
        columns_(padded_ + b.cols),
        stride_(block_stride<double>(padded_)),
        m_(columns_ * stride_),
        pivots_(padded_) {
    for (Index row = 0; row < n_; row += 64) {
      const Rows rows{nullptr, row, std::min<Index>(64, n_ - row)};
      load_block(a, rows, {}, column(0) + row, stride_);
      load_block(b, rows, {}, column(padded_) + row, stride_);
    }
    if (n_ == padded_) return;
    for (Index j = 0; j < columns_; ++j) std::fill(column(j) + n_, column(j) + padded_, 0.0);
    for (Index j = n_; j < padded_; ++j) column(j)[j] = 1;
  }

  double solve(double* x) {
    if (n_ > kLarge) factor_in_parallel();
    else factor(0, padded_, padded_, true);
    double low = std::numeric_limits<double>::infinity(), high = 0, check = 0;
    for (Index j = 0; j < n_; ++j) {
      const double pivot = std::abs(column(j)[j]);
      low = std::min(low, pivot), high = std::max(high, pivot), check += 0 * pivot;
    }
    if (low == 0) return 0;

    const Index count = columns_ - padded_;
    const Index tasks = n_ * n_ * count < 1 << 20 ? 1 : ceil_div(count, kColumnsPerTask);
    parallel_for(tasks, [&](Index task, Index) {
      const Range range = part_of(count, tasks, task);
      const Index first = padded_ + range.first, end = first + range.count;
      if (n_ <= kLarge && columns_ > kSides + padded_) {
        for (Index k = 0; k < padded_; k += kNarrow) apply(k, k + kNarrow, first, end);
      }
      substitute_back(first, end);
    });
    k_.scatter(column(padded_), stride_, n_, count, x, count);
    for (Index i = 0; i < n_ * count; ++i) x[i] = -x[i];
    const bool finite = std::all_of(x, x + n_ * count, [](double v) { return std::isfinite(v); });
    return finite ? low / high + check : std::numeric_limits<double>::quiet_NaN();
  }

 private:
  static constexpr Index kSides = 8;  // so few right-hand sides are eliminated along with A

  double* column(Index j) const { return m_.data() + j * stride_; }

  void swap_rows(Index from, Index to, Index first, Index end) {
    for (Index k = from; k < to; ++k) {
      const Index other = pivots_[k];
      if (other == k) continue;
      for (double* c = column(first); c != column(end); c += stride_) std::swap(c[k], c[other]);
    }
  }

  // Rows `top` to `bottom` of columns `first` to `end` gain the columns `from` to `to` of the
  // factors, each times the entry in the row of its number.
  void add_product(Index from, Index to, Index top, Index bottom, Index first, Index end) {
    for (Index row = top; row < bottom; row += kRowsPerProduct) {
      k_.product({end - first, std::min(kRowsPerProduct, bottom - row), to - from,
                  column(first) + from, stride_, 1, column(from) + row, stride_,
                  column(first) + row, stride_, Start::add});
    }
    checkpoint((end - first) * (bottom - top) * (to - from));
  }

  // Carries the elimination steps `from` to `to` over to the columns `first` to `end`.
  void apply(Index from, Index to, Index first, Index end) {
    if (first == end) return;
    swap_rows(from, to, first, end);
    for (Index k = from; k < to; k += kNarrow) {
      k_.eliminate_top(column(k) + k, column(first) + k, end - first, stride_);
      add_product(k, k + kNarrow, k + kNarrow, to, first, end);
    }
    add_product(from, to, to, padded_, first, end);
  }

  // Factors the columns `from` to `to`. A panel keeps its multipliers in step with later swaps, to
  // be applied as one. A whole matrix needs no such thing.
  void factor(Index from, Index to, Index end, bool whole) {
    if (whole && columns_ <= kSides + padded_) end = columns_;
    for (Index k = from; k < to; k += kNarrow) {
      k_.pivot_columns(column(k) + k, padded_ - k, stride_, &pivots_[k]);
      for (Index i = k; i < k + kNarrow; ++i) pivots_[i] += k;
      if (!whole) swap_rows(k, k + kNarrow, from, k);
      apply(k, k + kNarrow, k + kNarrow, end);
    }
  }

  void factor_in_parallel() {
    factor(0, kWide, kWide, false);
    for (Index from = 0; from < padded_; from += kWide) {
      // Task 0 updates and factors the next panel, while the others update the rest.
      const Index to = std::min(from + kWide, padded_), next = std::min(to + kWide, padded_);
      parallel_for(1 + ceil_div(columns_ - next, kColumnsPerTask), [&](Index task, Index) {
        if (task == 0) return apply(from, to, to, next), factor(to, next, next, false);
        const Index first = next + (task - 1) * kColumnsPerTask;
        apply(from, to, first, std::min(first + kColumnsPerTask, columns_));
      });
    }
  }

  // Leaves -X in the columns.
  void substitute_back(Index first, Index end) {
    for (Index to = padded_; to > 0; to -= kWide) {
      const Index from = std::max<Index>(to - kWide, 0);
      for (Index k = to - kNarrow; k >= from; k -= kNarrow) {
        for (Index j = k + kNarrow - 1; j >= k; --j) {
          const double* const u = column(j);
          for (double* y = column(first); y != column(end); y += stride_) {
            const double solved = y[j] = -y[j] / u[j];
            for (Index i = k; i < j; ++i) y[i] += solved * u[i];
          }
        }
        add_product(k, k + kNarrow, from, k, first, end);
      }
      add_product(from, to, 0, from, first, end);
    }
  }

  const Kernels<double>& k_ = kernels<double>();
  const Index n_, padded_, columns_, stride_;
  Buffer<double> m_;
  Buffer<Index> pivots_;
};

}  // namespace

double solve_by_elimination(const Table& a, const Table& b, double* x) {
  require(a.rows > 0 && a.rows == a.cols && b.rows == a.rows && b.cols > 0 && !a.sparse() &&
              !b.sparse(),
          "A must be square, and B must have as many rows");
  return Elimination(a, b).solve(x);
}

}  // namespace pyneuro
