#include "core/linalg/cholesky.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "core/dispatch.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kSerialPanels = 4;  // a smaller matrix is not worth a second thread

template <class Task>
void for_each_panel(Index count, Index panels, const Task& task) {
  if (panels > kSerialPanels) return parallel_for(count, [&](Index i, Index) { task(i); });
  for (Index i = 0; i < count; ++i) task(i);
}

}  // namespace

Cholesky::Cholesky(Index n)
    : n_(n),
      padded_(round_up(n, 8)),
      panels_(ceil_div(n, kWidth)),
      u_(kWidth * kWidth * panels_ * (panels_ + 1) / 2) {}

// The matrix is loaded negated, so that the product kernel's additions subtract from it. The
// padding is an identity matrix.
void Cholesky::load_panel(Index j, const double* a, Index stride, double shift) {
  const Index left = j * kWidth;
  for (Index i = 0; i < left + width(j); ++i) {
    double* const row = panel(j) + i * kWidth;
    const Index from = std::max<Index>(i - left, 0),
                to = std::max(from, std::min(kWidth, n_ - left));
    std::fill(row, row + from, 0.0);
    for (Index c = from; c < to; ++c) row[c] = -a[i * stride + left + c];
    std::fill(row + to, row + kWidth, 0.0);
    if (i >= left) row[from] -= i < n_ ? shift : 1;
  }
}

// One block row of the forward substitution U'X = B, for a panel x that holds -B there and X above.
// Its rows above `first_row` are 0. If x is the block's own panel, this finds the pivots too.
bool Cholesky::substitute(Index block, double* x, Index columns, Index first_row) const {
  const Kernels<double>& k = kernels<double>();
  const double* const u = panel(block);
  const Index top = block * kWidth, end = top + width(block);
  const auto add_rows = [&](Index row, Index count, Index from) {
    if (from == row) return;
    k.product({count, columns, row - from, u + from * kWidth + row - top, 1, kWidth,
               x + from * kWidth, kWidth, x + row * kWidth, kWidth, Start::add});
  };
  add_rows(top, end - top, first_row);
  for (Index group = top; group < end; group += 6) {
    add_rows(group, std::min<Index>(6, end - group), top);
    for (Index row = group; row < std::min(group + 6, end); ++row) {
      add_rows(row, 1, group);
      const double entry = u[row * kWidth + row - top], pivot = x == u ? std::sqrt(-entry) : entry;
      if (!(pivot > 0)) return false;
      k.blend(-1 / pivot, x + row * kWidth, 0, x + row * kWidth, x + row * kWidth, columns);
    }
  }
  checkpoint((end - first_row) * kWidth * columns);
  return true;
}

bool Cholesky::factor(const double* a, Index stride, double shift) {
  for_each_panel(panels_, panels_, [&](Index j) { load_panel(j, a, stride, shift); });
  bool positive = substitute(0, panel(0), width(0), 0);
  for (Index block = 0; positive && block + 1 < panels_; ++block) {
    for_each_panel(panels_ - block - 1, panels_, [&](Index task) {
      const Index j = block + 1 + task;
      substitute(block, panel(j), width(j), 0);
      // The next diagonal block is ready now, and is factored while the other panels catch up.
      if (task == 0) positive = substitute(j, panel(j), width(j), 0);
    });
  }
  return positive;
}

void Cholesky::solve(double* b) const {
  const Kernels<double>& k = kernels<double>();
  const Buffer<double> x(panels_ * kWidth), sums(kWidth), zeros(kWidth);
  std::copy_n(b, n_, x.data());
  for (Index j = 0; j < panels_; ++j) {  // U'y = b
    const Index top = j * kWidth, count = width(j);
    k.combine_rows(x.data(), nullptr, top, panel(j), kWidth, zeros.data(), sums.data());
    for (Index r = 0; r < count; ++r) {
      const double* const row = panel(j) + (top + r) * kWidth;
      const double y = x[top + r] = (x[top + r] - sums[r]) / row[r];
      for (Index c = r + 1; c < count; ++c) sums[c] += y * row[c];
    }
  }
  for (Index j = panels_ - 1; j >= 0; --j) {  // U x = y, with `sums` holding -x
    const Index top = j * kWidth, count = width(j);
    const double* const block = panel(j) + top * kWidth;
    for (Index c = count - 1; c >= 0; --c) {
      sums[c] = -(x[top + c] /= block[c * kWidth + c]);
      for (Index r = 0; r < c; ++r) x[top + r] += sums[c] * block[r * kWidth + c];
    }
    if (top) k.dots({top, 1, count, panel(j), kWidth, sums.data(), 0, x.data(), 1, true});
  }
  std::copy_n(x.data(), n_, b);
}

// Panel j of the columns of inv(U'), which is lower triangular.
Buffer<double> Cholesky::inverse_panel(Index j) const {
  const Index top = j * kWidth;
  Buffer<double> x(padded_ * kWidth);
  for (Index i = top; i < std::min(top + kWidth, n_); ++i) x[i * kWidth + i - top] = -1;
  for (Index block = j; block < panels_; ++block) substitute(block, x.data(), width(j), top);
  return x;
}

void Cholesky::inverse_factor(double* out, Index stride) const {
  for_each_panel(panels_, panels_, [&](Index j) {
    const Buffer<double> x = inverse_panel(j);
    for (Index i = 0; i < n_; ++i) {
      std::copy_n(&x[i * kWidth], std::min(kWidth, n_ - j * kWidth), out + i * stride + j * kWidth);
    }
  });
}

// The sum of the squares of inv(U').
double Cholesky::inverse_trace() const {
  std::vector<double> sums(panels_);
  for_each_panel(panels_, panels_, [&](Index j) {
    const Index top = j * kWidth;
    const Buffer<double> x = inverse_panel(j);
    sums[j] = kernels<double>().dot(&x[top * kWidth], &x[top * kWidth], (padded_ - top) * kWidth);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double Cholesky::smallest_pivot_share() const {
  double low = diagonal(0), high = low;
  for (Index i = 1; i < n_; ++i)
    low = std::min(low, diagonal(i)), high = std::max(high, diagonal(i));
  return low / high * low / high;
}

}  // namespace pyneuro
