// Products between the rows of two blocks: weight gradients, Gram matrices and tables of pairs.
#pragma once

#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

constexpr int kDotRows = kRegisters == 32 ? 6 : 3;
constexpr int kDotCols = 4;

template <int M, int N, class T>
PYNEURO_INLINE void dots_tile(const T* a, Index a_stride, const T* b, Index b_stride, Index k, T* c,
                              Index c_stride, bool add) {
  Vec<T> acc[M][kDotCols] = {};
  const T* const end = a + k;
  do {
    Vec<T> left[M];
    PYNEURO_UNROLL
    for (int r = 0; r < M; ++r) left[r] = load(a + r * a_stride);
    PYNEURO_UNROLL
    for (int s = 0; s < N; ++s) {
      const Vec<T> right = in_register(load(b + s * b_stride));
      PYNEURO_UNROLL
      for (int r = 0; r < M; ++r) acc[r][s] = fma(left[r], right, acc[r][s]);
    }
    a += kLanes<T>, b += kLanes<T>;
  } while (a != end);
  PYNEURO_UNROLL
  for (int r = 0; r < M; ++r, c += c_stride) {
    PYNEURO_UNROLL
    for (int s = 0; s < N; s += kGroup<T>) {
      const Group<T> sums = sum_each(acc[r] + s);
      if (s + kGroup<T> <= N) {
        store(c + s, add ? sums + load_as<Group<T>>(c + s) : sums);
      } else {
        PYNEURO_UNROLL
        for (int l = 0; l < N - s; ++l) c[s + l] = add ? sums[l] + c[s + l] : sums[l];
      }
    }
  }
}

// Rows i to i + M of C, and its columns from `first` to `last`.
template <int M, class T>
__attribute__((noinline)) void dots_panel(const Dots<T> d, Index i, Index first, Index last) {
  const auto tile = [&](auto n, Index j) PYNEURO_LAMBDA {
    dots_tile<M, decltype(n)::value>(d.a + i * d.a_stride, d.a_stride, d.b + j * d.b_stride,
                                     d.b_stride, d.k, d.c + i * d.c_stride + j, d.c_stride, d.add);
  };
  Index j = first;
  for (; j + kDotCols <= last; j += kDotCols) tile(Int<kDotCols>{}, j);
  if (j < last) with_constant<kDotCols - 1>(last - j, [&](auto n) PYNEURO_LAMBDA { tile(n, j); });
}

template <class T>
void dots(const Dots<T>& d) {
  if (d.n == 1 && d.m > 1 && d.c_stride == 1) {  // a column of C is summed faster as a row
    return dots(Dots<T>{1, d.m, d.k, d.b, d.b_stride, d.a, d.a_stride, d.c, d.m, d.add});
  }
  // About 16 kB of B's rows stay in L1 while all of A passes.
  const Index row_bytes = d.k * static_cast<Index>(sizeof(T));
  const Index chunk = d.n * row_bytes <= 20480 ? d.n : (1024 / row_bytes + 1) * 16;
  for (Index j = 0; j < d.n; j += chunk) {
    for (Index i = 0; i < d.m; i += kDotRows) {
      with_constant<kDotRows>(d.m - i, [&](auto m) PYNEURO_LAMBDA {
        dots_panel<decltype(m)::value>(d, i, j, least(d.n, j + chunk));
      });
    }
  }
}

template <int N, class T>
PYNEURO_INLINE void multiply_rows_tile(const RowProducts<T>& p, Index i) {
  Vec<T> first[N];
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) first[v] = load(p.left + i + v * kLanes<T>);
  for (Index at = i; at < p.count * p.stride; at += p.stride) {
    Vec<T> acc[N];
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) acc[v] = first[v] * load(p.right + at + v * kLanes<T>);
    for (Index t = 1; t < p.terms; ++t) {
      const T *left = p.left + t * p.left_term + i, *right = p.right + t * p.right_term + at;
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v)
        acc[v] = fma(load(left + v * kLanes<T>), load(right + v * kLanes<T>), acc[v]);
    }
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) store(p.out + at + v * kLanes<T>, acc[v]);
  }
}

template <class T>
void multiply_rows(const RowProducts<T>& products) {
  const RowProducts<T> p = products;  // a copy that no store can alias
  Index i = 0;
  for (; i + 4 * kLanes<T> <= p.n; i += 4 * kLanes<T>) multiply_rows_tile<4>(p, i);
  for (; i < p.n; i += kLanes<T>) multiply_rows_tile<1>(p, i);
}

}  // namespace
}  // namespace pyneuro
