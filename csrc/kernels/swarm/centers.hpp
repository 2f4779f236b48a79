// Rows of a block against the centres of clusters.
#pragma once

#include "kernels/swarm/normals.hpp"

namespace pyneuro {
namespace {

// N vectors from column i. Several at once hide the latency of the running maxima.
template <int N>
PYNEURO_INLINE void top_two_of(const double* block, Index rows, Index stride, double* which,
                               double* first, double* second) {
  Doubles at[N], top[N], next[N], row{};
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    at[v] = Doubles{}, top[v] = load(block + v * kWidth);
    next[v] = constant<Doubles>(-__builtin_inf());
  }
  for (Index j = 1; j < rows; ++j) {
    row += 1;
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) {
      const Doubles z = load(block + j * stride + v * kWidth);
      at[v] = max(at[v], keep(z > top[v], row));
      next[v] = max(next[v], min(top[v], z));
      top[v] = max(top[v], z);
    }
  }
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    store(which + v * kWidth, at[v]), store(first + v * kWidth, top[v]);
    store(second + v * kWidth, next[v]);
  }
}

void top_two(const double* block, Index rows, Index n, Index stride, double* which, double* first,
             double* second) {
  for (Index i = 0; i < n; i += 2 * kWidth) {
    top_two_of<2>(block + i, rows, stride, which + i, first + i, second + i);
  }
}

// M centres against two vectors of rows.
template <int M>
PYNEURO_INLINE void distance_tile(const double* x, Index cols, Index stride, const double* centers,
                                  double* out) {
  Doubles squares[M][2] = {};
  for (Index j = 0; j < cols; ++j) {
    const Doubles left = load(x + j * stride), right = load(x + j * stride + kWidth);
    PYNEURO_UNROLL
    for (int c = 0; c < M; ++c) {
      const Doubles a = left - centers[c * cols + j], b = right - centers[c * cols + j];
      squares[c][0] = fma(a, a, squares[c][0]), squares[c][1] = fma(b, b, squares[c][1]);
    }
  }
  PYNEURO_UNROLL
  for (int c = 0; c < M; ++c) {
    store(out + c * stride, sqrt(squares[c][0])),
        store(out + c * stride + kWidth, sqrt(squares[c][1]));
  }
}

void distances(const double* block, Index cols, Index n, Index stride, const double* centers,
               Index count, double* out) {
  for (Index c = 0; c < count; c += 4) {
    with_constant<4>(count - c, [=](auto m) PYNEURO_LAMBDA {
      for (Index i = 0; i < n; i += 2 * kWidth) {
        distance_tile<decltype(m)::value>(block + i, cols, stride, centers + c * cols,
                                          out + c * stride + i);
      }
    });
  }
}

}  // namespace
}  // namespace pyneuro
