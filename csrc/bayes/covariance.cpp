#include "bayes/covariance.hpp"

#include <cmath>
#include <numeric>

#include "core/dispatch.hpp"
#include "core/linalg/cholesky.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr double kSingular = 1e-12;  // of a column's variance, left unexplained by those before it
constexpr double kRidge = 1e-9;
constexpr double kNoVariance = 1e-6;

// Rows are padded with zeros to whole vectors.
struct Square {
  explicit Square(Index order) : n(order), stride(block_stride<double>(n)), values(n * stride) {}
  double& operator()(Index i, Index j) const { return values[i * stride + j]; }

  template <class F>
  void each(F f) const {
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) f((*this)(i, j), i, j);
    }
    checkpoint(4 * n * n);
  }
  double trace() const {
    double sum = 0;
    for (Index i = 0; i < n; ++i) sum += (*this)(i, i);
    return sum;
  }
  double trace_of_square() const {
    double sum = 0;
    each([&](double x, Index i, Index j) {
      sum += j < i ? 2 * x * (*this)(j, i) : j == i ? x * x : 0;
    });
    return sum;
  }

  Index n, stride;
  Buffer<double> values;
};

// a' b, in strips of b that stay in cache.
Square transposed_times(const Square& a, const Square& b) {
  constexpr Index kStrip = 96;
  const Index n = a.n, width = round_up(n, kernels<double>().lanes);
  Square c(n);
  parallel_for(ceil_div(width, kStrip), [&](Index strip, Index) {
    const Index left = strip * kStrip, columns = std::min(kStrip, width - left);
    kernels<double>().product(
        {n, columns, n, &a(0, 0), 1, a.stride, &b(0, left), b.stride, &c(0, left), c.stride});
    checkpoint(n * n * columns);
  });
  return c;
}

// A matrix that is singular to working precision gets a tiny ridge first.
void whiten_into(const Square& matrix, double* out, Index stride) {
  Cholesky cholesky(matrix.n);
  for (double ridge = kRidge;; ridge *= 1000) {
    bool sound = cholesky.factor(&matrix(0, 0), matrix.stride, 0);
    if (sound) cholesky.inverse_factor(out, stride);
    for (Index i = 0; i < matrix.n && sound; ++i) {
      sound = out[i * stride + i] * out[i * stride + i] * matrix(i, i) < 1 / kSingular;
    }
    if (sound) return;
    require(ridge < 1, "the sums of products are not those of any rows");
    for (Index i = 0; i < matrix.n; ++i) matrix(i, i) += ridge * std::max(matrix(i, i), 1.0);
  }
}

Square whitener(const Square& matrix) {
  Square result(matrix.n);
  whiten_into(matrix, &result(0, 0), result.stride);
  return result;
}

// (e inv(S + e I))^2 for a small e: the projection on the null space of S, if it has one.
std::optional<Square> null_projector(const Square& s) {
  const Square ridged(s.n);
  ridged.each([&](double& x, Index i, Index j) { x = s(i, j) / kNoVariance + (i == j); });
  const Square root = whitener(ridged);
  double largest = 0;
  for (Index i = 0; i < s.n; ++i) largest = std::max(largest, root(i, i));
  if (largest < 0.1) return std::nullopt;
  const Square once = transposed_times(root, root);
  return transposed_times(once, once);
}

// How far to draw S toward the identity of that order: its expected squared error,
// (tr(S^2) + tr(S)^2) / rows, over its squared distance from the identity, as in oracle
// approximating shrinkage. That needs no moments beyond the second, so batches can merge. A class
// of equal rows has no error to go by, and gets one row's worth.
double oracle_share(const Square& s, double order, double rows) {
  const double trace = s.trace(), squares = s.trace_of_square();
  const double error = (trace > 1e-20 ? squares + trace * trace : order) / std::max(rows, 1.0);
  const double distance = squares - 2 * trace + order;
  return distance > error && error > 0 ? error / distance : 1;
}

// The covariance of x * factor, from so many matrices of products.
Square covariance(const Scatter& s, Index first, Index count, double weight) {
  Square result(s.cols);
  for (Index m = first; m < first + count && weight > 0; ++m) {
    const double* const products = s.products + m * s.cols * s.cols;
    result.each([&](double& x, Index i, Index j) {
      x += products[i * s.cols + j] * s.factor[i] * s.factor[j] / weight;
    });
  }
  return result;
}

template <class Task>
void for_each_matrix(const Scatter& s, Task task) {
  const Index tasks = std::clamp<Index>(s.matrices * s.cols * s.cols * s.cols >> 17, 1, s.matrices);
  parallel_for(tasks, [&](Index i, Index) {
    const auto [first, count] = part_of(s.matrices, tasks, i);
    for (Index m = first; m < first + count; ++m) task(m);
  });
}

}  // namespace

void solve_covariances(const Scatter& s, std::optional<double> shrinkage, double* whiten,
                       double* shares) {
  const Index d = s.cols;
  const bool tied = s.matrices == 1;
  const double weight = std::accumulate(s.weight, s.weight + s.classes, 0.0);
  if (shrinkage) {
    return for_each_matrix(s, [&](Index m) {
      const Square own = covariance(s, m, 1, tied ? weight : s.weight[m]);
      const double share = shares[m] = *shrinkage;
      own.each([&](double& x, Index i, Index j) {
        x = (1 - share) * x + (i != j ? 0 : s.factor[i] > 0 ? share : 1);
      });
      whiten_into(own, whiten + m * d * d, d);
    });
  }

  const Square pooled = covariance(s, 0, s.matrices, weight);
  const double rows = std::accumulate(s.rows, s.rows + s.classes, 0.0);
  const Index means = s.classes - std::count(s.rows, s.rows + s.classes, 0.0);
  const double common = shares[0] = oracle_share(
      pooled, std::count(s.varies_within, s.varies_within + d, true), rows - means + 1);
  const std::optional<Square> unseen = tied ? std::nullopt : null_projector(pooled);
  pooled.each([&](double& x, Index i, Index j) {
    // A column that only tells the classes apart gets the variance that one stray row would add.
    x = i != j ? (1 - common) * x : s.factor[i] > 0 && !s.varies_within[i] ? 1 / rows : 1;
  });
  if (tied) return whiten_into(pooled, whiten, d);

  // Where no class varies, as along the difference of two equal columns, all get the pooled
  // variance. Their own shares of it would favour the larger classes, once for each direction.
  const double rank = d - (unseen ? unseen->trace() : 0);
  const auto level = [&](Index i) { return std::sqrt(s.varies_within[i] ? common : pooled(i, i)); };
  if (unseen) unseen->each([&](double& x, Index i, Index j) { x *= level(i) * level(j); });
  const Square root = whitener(pooled), inverse = transposed_times(root, root);
  for_each_matrix(s, [&](Index c) {
    const Square own = covariance(s, c, 1, s.weight[c]);
    const double share = shares[c] = oracle_share(transposed_times(own, inverse), rank, s.rows[c]);
    own.each([&](double& x, Index i, Index j) {
      x = (1 - share) * (x + (unseen ? (*unseen)(i, j) : 0)) + share * pooled(i, j);
    });
    whiten_into(own, whiten + c * d * d, d);
  });
}

}  // namespace pyneuro
