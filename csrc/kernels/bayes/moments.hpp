// Means and sums of squares, with vectors along the columns.
#pragma once

#include "kernels/bayes/api.hpp"
#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

template <class S>
PYNEURO_INLINE Vec<double> load_wide(const S* from) {
  if constexpr (sizeof(S) == 8) return load(from);
#if defined(PYNEURO_X86) && PYNEURO_VECTOR_BYTES == 64
  else return _mm512_cvtps_pd(load_as<__m256>(from));
#elif defined(PYNEURO_X86) && PYNEURO_VECTOR_BYTES == 32
  else return _mm256_cvtps_pd(load_as<__m128>(from));
#else
  else return __builtin_convertvector(load_as<VecN<float, kLanes<double> > >(from), Vec<double>);
#endif
}

// N vectors of columns from `first`. One that would pass the end is moved back to overlap.
//
// The mean is summed about one of the values, and the squares about the mean, so that no offset
// cancels their digits. The second pass finds the rows in cache.
template <int N, class S>
PYNEURO_INLINE void segment_strip(const Segment& s, Index first) {
  using V = Vec<double>;
  const S* const data = static_cast<const S*>(s.data);
  const Index last = least(first + (N - 1) * kLanes<double>, s.cols - kLanes<double>);
  const auto each = [=](auto f) PYNEURO_LAMBDA {
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) f(v, v == N - 1 ? last : first + v * kLanes<double>);
  };
  V factor[N], shift[N], weight[N] = {}, total[N] = {}, largest[N];  // shift: minus the centre
  each([&](int v, Index col) PYNEURO_LAMBDA {
    V x = load_wide(data + s.starts[0] + col);
    for (Index i = 1; i < s.count && __builtin_isnan(sum(x)); ++i) {
      x = x == x ? x : load_wide(data + s.starts[i] + col);
    }
    factor[v] = load(s.factor + col), shift[v] = -x * factor[v];
    largest[v] = load(s.largest + col);
  });
  for (Index i = 0; i < s.count; ++i) {
    const S* const row = data + s.starts[i];
    const V w = splat(s.weight[i]);
    each([&](int v, Index col) PYNEURO_LAMBDA {
      if (v * kLanes<double> * sizeof(S) % 64 == 0) __builtin_prefetch(row + col + s.ahead, 0, 2);
      const V x = load_wide(row + col);
      const auto present = x == x;
      weight[v] += keep(present, w);
      total[v] = fma(w, keep(present, fma(x, factor[v], shift[v])), total[v]);
      largest[v] = max(abs(x), largest[v]);
    });
  }
  each([&](int v, Index col) PYNEURO_LAMBDA {
    shift[v] = keep(weight[v] > 0, shift[v] - total[v] / weight[v]);
    store(s.largest + col, largest[v]);
    store(s.out.weight + col, weight[v]);
    store(s.out.mean + col, 0 - shift[v]);
    total[v] = V{};
  });
  for (Index i = 0; i < s.count; ++i) {
    const S* const row = data + s.starts[i];
    const V root = splat(s.root_weight[i]);
    each([&](int v, Index col) PYNEURO_LAMBDA {
      const V u = root * fma(load_wide(row + col), factor[v], shift[v]), counted = keep(u == u, u);
      total[v] = fma(counted, counted, total[v]);
      if (s.centred) store(s.centred + i * s.centred_stride + col, u);
    });
  }
  each([&](int v, Index col) PYNEURO_LAMBDA { store(s.out.squares + col, total[v]); });
}

template <class S>
void segment_moments_of(const Segment s) {
  constexpr int wide = kRegisters == 32 ? 4 : 2;
  for (Index col = 0; col < s.cols; col += wide * kLanes<double>) {
    with_constant<wide>((s.cols - col + kLanes<double> - 1) / kLanes<double>,
                        [&](auto n)
                            PYNEURO_LAMBDA { segment_strip<decltype(n)::value, S>(s, col); });
  }
}

void segment_moments(const Segment& s) {
  s.is_double ? segment_moments_of<double>(s) : segment_moments_of<float>(s);
}

// squares = those of a + those of b + (mean_b - mean_a)^2 w_a w_b / (w_a + w_b)
void merge_moments(ColumnMoments a, ColumnMoments b, Index cols, double* gap) {
  using V = Vec<double>;
  for_each_vector<double>(cols, [=](Index j, auto read, auto write) PYNEURO_LAMBDA {
    const V before = read(a.weight + j), added = read(b.weight + j), after = before + added;
    const V share = keep(after > 0, added / after), shift = read(b.mean + j) - read(a.mean + j);
    const V g = shift * sqrt(before * share);
    write(a.weight + j, after);
    write(a.mean + j, fma(shift, share, read(a.mean + j)));
    write(a.squares + j, fma(g, g, read(a.squares + j) + read(b.squares + j)));
    write(gap + j, g);
  });
}

}  // namespace
}  // namespace pyneuro
