// Log likelihoods, on blocks. A row's bits do not depend on its neighbours.
#pragma once

#include "kernels/bayes/api.hpp"
#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

// Calls f(Int<N>, i) for runs of N <= Max vectors that cover n columns.
template <int Max, class F>
PYNEURO_INLINE void for_each_run(Index n, F f) {
  Index i = 0;
  for (; i + Max * kLanes<double> <= n; i += Max * kLanes<double>) f(Int<Max>{}, i);
  for (; i < n; i += kLanes<double>) f(Int<1>{}, i);
}

PYNEURO_INLINE Vec<double> count_too_far(Vec<double> distance) {
  return keep(~(distance < kFarthest), constant<Vec<double>>(1));
}

// Adds to `out` the squares of rows `top` to `top + M` of W x + offset.
template <int M, int N>
PYNEURO_INLINE void triangle_tile(const double* w, const double* offset, Index inputs, Index top,
                                  const double* x, double* out, Index stride) {
  using V = Vec<double>;
  V acc[M][N];
  PYNEURO_UNROLL
  for (int r = 0; r < M; ++r) {
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) acc[r][v] = splat(offset[top + r]);
  }
  w += top * inputs;
  const auto add_column = [&](int first_row) PYNEURO_LAMBDA {
    V values[N];
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) values[v] = load(x + v * kLanes<double>);
    PYNEURO_UNROLL
    for (int r = 0; r < M; ++r) {
      if (r < first_row) continue;
      const V factor = splat(w[r * inputs]);
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) acc[r][v] = fma(factor, values[v], acc[r][v]);
    }
    ++w, x += stride;
  };
  for (Index p = 0; p < top; ++p) add_column(0);
  PYNEURO_UNROLL
  for (int r = 0; r < M; ++r) add_column(r);
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    V total = top ? load(out + v * kLanes<double>) : V{};
    PYNEURO_UNROLL
    for (int r = 0; r < M; ++r) total = fma(acc[r][v], acc[r][v], total);
    store(out + v * kLanes<double>, total);
  }
}

template <int M>
__attribute__((noinline)) void triangle_panel(const double* w, const double* offset, Index inputs,
                                              Index top, const double* in, double* out, Index n,
                                              Index stride) {
  for_each_run<kRegisters / 8>(n, [=](auto vectors, Index i) PYNEURO_LAMBDA {
    triangle_tile<M, decltype(vectors)::value>(w, offset, inputs, top, in + i, out + i, stride);
  });
}

bool quadratic_forms(const QuadraticForms& q, const double* in, double* out, Index n,
                     Index stride) {
  constexpr int kRows = 6;
  const Index d = q.inputs;
  Vec<double> too_far{};
  for (Index c = 0; c < q.classes; ++c, out += stride) {
    // The short panel comes first, where the rows are short too.
    for (Index top = 0, rows = (d - 1) % kRows + 1; top < d; top += rows, rows = kRows) {
      with_constant<kRows>(rows, [&](auto m) PYNEURO_LAMBDA {
        triangle_panel<decltype(m)::value>(q.whiten + c * d * d, q.offset + c * d, d, top, in, out,
                                           n, stride);
      });
    }
    for (Index i = 0; i < n; i += kLanes<double>) {
      too_far += count_too_far(load(out + i));
      store(out + i, q.bias[c] - 0.5 * load(out + i));
    }
  }
  return sum(too_far) == 0;
}

// Without Missing, this stores nothing if it meets a NaN.
template <int N, bool Missing>
PYNEURO_INLINE bool normal_tile(const NormalTerms& t, Index c, const double* in, double* out,
                                Index stride) {
  using V = Vec<double>;
  V distance[N] = {}, skipped[N] = {}, too_far{};
  for (Index j = 0, at = c * t.count; j < t.count; ++j, ++at) {
    const double* const row = in + t.source[j] * stride;
    const V mean = splat(t.mean[at]), slope = splat(t.slope[at]);
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) {
      const V x = load(row + v * kLanes<double>);
      V z = (x - mean) * slope;
      if constexpr (Missing) z = keep(x == x, z), skipped[v] += keep(x != x, splat(t.offset[at]));
      distance[v] = fma(z, z, distance[v]);
    }
  }
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) too_far += count_too_far(distance[v]);
  if (sum(too_far) > 0) return false;
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    double* const to = out + c * stride + v * kLanes<double>;
    store(to, load(to) + ((t.offset_sum[c] - skipped[v]) - distance[v]));
  }
  return true;
}

bool normal_terms(const NormalTerms& terms, const double* in, double* out, Index n, Index stride) {
  const NormalTerms t = terms;  // a copy that no store can alias
  bool fine = true, complete = true;
  for_each_run<4>(n, [&](auto vectors, Index i) PYNEURO_LAMBDA {
    constexpr int N = decltype(vectors)::value;
    for (Index c = 0; c < t.classes; ++c) {
      complete = complete && normal_tile<N, false>(t, c, in + i, out + i, stride);
      if (!complete) fine &= normal_tile<N, true>(t, c, in + i, out + i, stride);
    }
  });
  return fine;
}

// N vectors from column `first`, for as many samples as a vector has lanes.
template <int N>
PYNEURO_INLINE void table_tile(const TableSums& t, Index i, Index first, double* out,
                               Index stride) {
  constexpr int M = kLanes<double>;
  Vec<double> acc[M][N];
  const auto each = [&](auto f) PYNEURO_LAMBDA {
    PYNEURO_UNROLL
    for (int r = 0; r < M; ++r) {
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) f(acc[r][v], r, first + v * kLanes<double>);
    }
  };
  each([&](Vec<double>& x, int, Index c) PYNEURO_LAMBDA { x = load(t.bias + c); });
  for (Index j = 0; j < t.count; ++j) {
    const double* const table = t.tables[j];
    const std::int32_t* const rows = t.rows + j * stride + i;
    each([&](Vec<double>& x, int r, Index c)
             PYNEURO_LAMBDA { x += load(table + rows[r] * t.width + c); });
  }
  each([&](Vec<double>& x, int r, Index c)
           PYNEURO_LAMBDA { store(out + (i + r) * t.width + c, x); });
}

void table_sums(const TableSums& sums, double* out, Index n, Index stride) {
  const TableSums t = sums;
  for (Index i = 0; i < n; i += kLanes<double>) {
    for_each_run<2>(t.width, [&](auto vectors, Index first) PYNEURO_LAMBDA {
      table_tile<decltype(vectors)::value>(t, i, first, out, stride);
    });
  }
}

bool whole_numbers(const double* x, Index n, double low, double run, std::int32_t* out) {
  using V = Vec<double>;
  V lowest{};
  for (Index i = 0; i < n; i += kLanes<double>) {
    const V v = load(x + i), whole = (v + 0x1.8p52) - 0x1.8p52, level = whole - low;
    const V other = (whole == v) & (level >= 0) & (level < run) ? level : constant<V>(kOutsideRun);
    const V code = v == v ? other : constant<V>(-1);
    lowest = min(lowest, code);
    store(out + i, __builtin_convertvector(code, VecN<std::int32_t, kLanes<double>>));
  }
  return largest(-lowest) < -kOutsideRun;
}

bool binarise(double threshold, const double* in, double* out, Index units, Index n, Index stride) {
  Mask<Vec<double>> finite = Vec<double>{} == 0;
  for (Index row = 0; row < units * stride; row += stride) {
    for (Index at = row; at < row + n; at += kLanes<double>) {
      const Vec<double> x = load(in + at);
      finite &= x - x == 0;
      store(out + at, keep(x > threshold, constant<Vec<double>>(1)));
    }
  }
  return sum(keep(finite, constant<Vec<double>>(1))) == kLanes<double>;
}

}  // namespace
}  // namespace pyneuro
