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
// cancels their digits. The second pass finds the rows in cache. The Plain form gives the same bits
// with half the work, or false if it meets a NaN.
template <int N, bool Plain, class S>
PYNEURO_INLINE bool segment_strip(const Segment& s, Index first, const char*& upcoming,
                                  Index step) {
  using V = Vec<double>;
  const S* const data = static_cast<const S*>(s.data);
  const Index last = least(first + (N - 1) * kLanes<double>, s.cols - kLanes<double>);
  const auto each = [=](auto f) PYNEURO_LAMBDA {
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) f(v, v == N - 1 ? last : first + v * kLanes<double>);
  };
  const auto each_row = [&](auto f) PYNEURO_LAMBDA {
    for (Index i = 0; i < s.count; ++i, upcoming += step) {
      __builtin_prefetch(upcoming, 0, 2);
      if constexpr (N * kVectorBytes > 128) __builtin_prefetch(upcoming + 64, 0, 2);
      const S* const row = data + s.starts[i];
      each([&](int v, Index col) PYNEURO_LAMBDA { f(i, v, col, load_wide(row + col)); });
    }
  };
  V factor[N], shift[N], weight[N] = {}, total[N] = {}, largest[N];  // shift: minus the centre
  const auto centre = [&](int v, V x) PYNEURO_LAMBDA {
    return Plain ? x + shift[v] : fma(x, factor[v], shift[v]);
  };
  each([&](int v, Index col) PYNEURO_LAMBDA {
    V x = load_wide(data + s.starts[0] + col);
    for (Index i = 1; !Plain && i < s.count && __builtin_isnan(sum(x)); ++i) {
      x = x == x ? x : load_wide(data + s.starts[i] + col);
    }
    factor[v] = load(s.factor + col), shift[v] = -x * factor[v];
    largest[v] = load(s.largest + col);
  });
  each_row([&](Index i, int v, Index, V x) PYNEURO_LAMBDA {
    if constexpr (Plain) {
      total[v] += centre(v, x);
    } else {
      weight[v] += keep(x == x, splat(s.weight[i]));
      total[v] = fma(splat(s.weight[i]), keep(x == x, centre(v, x)), total[v]);
    }
    largest[v] = max(abs(x), largest[v]);
  });
  V probe{};
  each([&](int v, Index col) PYNEURO_LAMBDA {
    if constexpr (Plain) weight[v] = constant<V>(s.count), probe += total[v];
    shift[v] = keep(weight[v] > 0, shift[v] - total[v] / weight[v]);
    store(s.largest + col, largest[v]);
    store(s.out.weight + col, weight[v]);
    store(s.out.mean + col, 0 - shift[v]);
    total[v] = V{};
  });
  if (Plain && __builtin_isnan(sum(probe))) return false;
  const auto add_squares = [&](auto emit) PYNEURO_LAMBDA {
    each_row([&](Index i, int v, Index col, V x) PYNEURO_LAMBDA {
      const V u = Plain ? centre(v, x) : s.root_weight[i] * centre(v, x);
      const V counted = Plain ? u : keep(u == u, u);
      total[v] = fma(counted, counted, total[v]);
      emit(i * s.centred_stride + col, u);
    });
  };
  if (s.centred) add_squares([&](Index at, V u) PYNEURO_LAMBDA { store(s.centred + at, u); });
  else add_squares([](Index, V) PYNEURO_LAMBDA {});
  each([&](int v, Index col) PYNEURO_LAMBDA { store(s.out.squares + col, total[v]); });
  return true;
}

template <bool Plain, class S>
__attribute__((noinline)) bool segment_strips(const Segment s) {
  constexpr int wide = Plain || kRegisters == 32 ? 4 : 2;
  const Index vectors = (s.cols + kLanes<double> - 1) / kLanes<double>,
              strips = (vectors + wide - 1) / wide;
  const Index step = s.upcoming_bytes / (2 * s.count * strips) + 1;
  const char* upcoming = s.upcoming;
  bool fine = true;
  for (Index done = 0; fine && done < vectors;) {
    const Index left = vectors - done, count = left <= wide ? left : least(wide, (left + 1) / 2);
    with_constant<wide>(count, [&](auto n) PYNEURO_LAMBDA {
      fine = segment_strip<decltype(n)::value, Plain, S>(s, done * kLanes<double>, upcoming, step);
    });
    done += count;
  }
  return fine;
}

bool segment_moments(const Segment& s) {
  if (s.plain && (s.is_double ? segment_strips<true, double>(s) : segment_strips<true, float>(s)))
    return true;
  s.is_double ? segment_strips<false, double>(s) : segment_strips<false, float>(s);
  return false;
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
