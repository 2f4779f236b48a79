// The register-tiled matrix product. Each element is one chain of multiply-adds in the order of k,
// so its bits do not depend on the tile, or on the other samples of a block.
#pragma once

#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters == 32 ? 4 : 2;
constexpr Index kPanelDepth = 256;  // of k: a panel of A stays in L1, and its rows of B in L2

// Rows i to i + M of C, and N vectors from column j.
template <int M, int N, class T>
PYNEURO_INLINE void product_tile(const Product<T>& p, const T* a, Index i, Index j) {
  using V = Vec<T>;
  const Index c_stride = p.c_stride, corner = i * c_stride + j;
  V acc[M][N];
  const auto each = [&](auto f) PYNEURO_LAMBDA {
    PYNEURO_UNROLL
    for (int r = 0; r < M; ++r) {
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) f(acc[r][v], r, corner + r * c_stride + v * kLanes<T>);
    }
  };
  T* const c = p.c;
  if (p.start == Start::bias)
    each([&](V& x, int r, Index) PYNEURO_LAMBDA { x = splat(p.bias[i + r]); });
  else if (p.start == Start::add)
    each([&](V& x, int, Index at) PYNEURO_LAMBDA { x = load(c + at); });
  else each([](V& x, int, Index) PYNEURO_LAMBDA { x = V{}; });

  const T* b = p.b + j;
  const Index a_row = p.a_row, a_col = p.a_col, b_stride = p.b_stride;
  Index depth = p.k;
  do {
    V row[N];
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) row[v] = load(b + v * kLanes<T>);
    PYNEURO_UNROLL
    for (int r = 0; r < M; ++r) {
      const V factor = splat(a[r * a_row]);
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) acc[r][v] = fma(factor, row[v], acc[r][v]);
    }
    a += a_col, b += b_stride;
  } while (--depth);

  const T* const gate = p.gate;
  const auto finish = [&](auto f) PYNEURO_LAMBDA {
    each([&](V& x, int, Index at) PYNEURO_LAMBDA { store(c + at, f(x, at)); });
  };
  switch (p.finish) {
    case Finish::none:
      return finish([](V x, Index) PYNEURO_LAMBDA { return x; });
    case Finish::relu:
      return finish([](V x, Index) PYNEURO_LAMBDA { return max(V{}, x); });
    case Finish::times:
      return finish([=](V x, Index at) PYNEURO_LAMBDA { return x * load(gate + at); });
    case Finish::positive:
      return finish([=](V x, Index at) PYNEURO_LAMBDA { return keep(load(gate + at) > 0, x); });
  }
}

// Rows i to i + M of C, whose rows of A start at `a`.
template <int M, class T>
__attribute__((noinline)) void product_panel(const Product<T>& p, const T* a, Index i) {
  // Few rows need more vectors at once, to hide the latency of a multiply-add.
  constexpr int wide = M <= 2 ? 4 : kTileVectors;
  // A last lone vector would leave the multipliers half idle, so it joins the tile before it.
  constexpr Index step = wide * kLanes<T>;
  const bool joined = M > 4 && p.n > step && p.n % step == kLanes<T>;
  Index j = 0;
  for (; j + (joined ? 2 : 1) * step <= p.n; j += step) product_tile<M, wide>(p, a, i, j);
  if (j == p.n) return;
  if constexpr (M > 4) {
    if (joined) {
      product_tile<3, wide + 1>(p, a, i, j);
      return product_tile<M - 3, wide + 1>(p, a + 3 * p.a_row, i + 3, j);
    }
  }
  with_constant<wide - 1>((p.n - j) / kLanes<T>, [&](auto n) PYNEURO_LAMBDA {
    product_tile<M, decltype(n)::value>(p, a, i, j);
  });
}

template <class T>
void product_slab(const Product<T>& p) {
  // Far-apart columns of A would share a few cache sets, so each panel of them is copied together.
  const Index step = p.a_col * Index{sizeof(T)};
  const bool pack = p.a_row == 1 && (step == 256 || step >= 512) && p.k * p.a_col > 4096 &&
                    p.n > 2 * kTileVectors * kLanes<T>;
  for (Index i = 0; i < p.m;) {
    const Index left = p.m - i;
    const Index rows = left <= kTileRows ? left : least(kTileRows, (left + 1) / 2);
    with_constant<kTileRows>(rows, [&](auto m) PYNEURO_LAMBDA {
      constexpr int M = decltype(m)::value;
      const T* a = p.a + i * p.a_row;
      if (!pack) return product_panel<M>(p, a, i);
      T panel[kPanelDepth * M];
      for (Index k = 0; k < p.k; ++k)
        __builtin_memcpy(panel + k * M, a + k * p.a_col, M * sizeof(T));
      Product<T> packed = p;
      packed.a_col = M;
      product_panel<M>(packed, panel, i);
    });
    i += rows;
  }
}

template <class T>
void product(const Product<T>& whole) {
  if (whole.k <= kPanelDepth) return product_slab(whole);
  const Index slabs = (whole.k + kPanelDepth - 1) / kPanelDepth;
  Product<T> p = whole;
  for (Index slab = 0; slab < slabs; ++slab) {
    p.k = whole.k * (slab + 1) / slabs - whole.k * slab / slabs;
    p.finish = slab == slabs - 1 ? whole.finish : Finish::none;
    product_slab(p);
    p.a += p.k * p.a_col, p.b += p.k * p.b_stride, p.start = Start::add;
  }
}

// N vectors of `out` from column j. One that would pass the end is moved back to overlap.
template <int N, class T>
PYNEURO_INLINE void combine_tile(const T* x, const std::int32_t* rows, Index count, const T* w,
                                 Index n, const T* bias, T* out, Index j) {
  Vec<T> acc[N];
  const Index last = least(j + (N - 1) * kLanes<T>, n - kLanes<T>);
  const auto column = [=](int v) PYNEURO_LAMBDA { return v == N - 1 ? last : j + v * kLanes<T>; };
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) acc[v] = load(bias + column(v));
  for (Index p = 0; p < count; ++p) {
    const T* row = w + (rows ? rows[p] : p) * n;
    const Vec<T> factor = splat(x[p]);
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) acc[v] = fma(factor, load(row + column(v)), acc[v]);
  }
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) store(out + column(v), acc[v]);
}

template <class T>
void combine_rows(const T* x, const std::int32_t* rows, Index count, const T* w, Index n,
                  const T* bias, T* out) {
  if (n < kLanes<T>) {
    return for_each_vector<T>(n, [=](Index, auto read, auto write) PYNEURO_LAMBDA {
      Vec<T> acc = read(bias);
      for (Index p = 0; p < count; ++p)
        acc = fma(splat(x[p]), read(w + (rows ? rows[p] : p) * n), acc);
      write(out, acc);
    });
  }
  for (Index j = 0; j < n; j += 8 * kLanes<T>) {
    with_constant<8>((n - j + kLanes<T> - 1) / kLanes<T>, [=](auto vectors) PYNEURO_LAMBDA {
      combine_tile<decltype(vectors)::value>(x, rows, count, w, n, bias, out, j);
    });
  }
}

template <class T>
void spread_rows(const T* x, const std::int32_t* rows, Index count, const T* delta, Index n, T* w) {
  for (Index p = 0; p < count; ++p) {
    T* row = w + rows[p] * n;
    const Vec<T> factor = splat(x[p]);
    for_each_vector<T>(n, [=](Index j, auto read, auto write) PYNEURO_LAMBDA {
      write(row + j, fma(factor, read(delta + j), read(row + j)));
    });
  }
}

}  // namespace
}  // namespace pyneuro
