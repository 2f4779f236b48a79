// The online rule of a map. For most of the training the radius is small, so few units move.
#pragma once

#include "kernels/maps/api.hpp"
#include "kernels/maps/lanes.hpp"

namespace pyneuro {
namespace {

template <class T>
UnitRange pull(const Pull<T>& p, Index row, Index col) {
  const Index cols = p.cols, shifted = p.hexagonal & row & 1;
  const Index first = row - least(row, p.reach), end = least(row + p.reach + 1, p.rows);
  const T* const centre = p.table + cols - col;
  T* out = p.out + first * cols;
  store(p.out + first * cols / kLanes<T> * kLanes<T>, Vec<T>{});
  for (Index r = first; r < end; ++r, out += cols) {
    const Index apart = r < row ? row - r : r - row;
    const T* const from = centre + apart * 2 * cols - (shifted & apart);
    // The next row overwrites what a last vector spills.
    for (Index c = 0; c < cols; c += kLanes<T>) store(out + c, load(from + c));
  }
  store(out, Vec<T>{});
  return {first * cols, end * cols};
}

template <bool Missing, class V>
PYNEURO_INLINE V towards(V x, V w) {
  return Missing ? keep(x == x, x - w) : x - w;
}

template <class T>
PYNEURO_INLINE T* first_column(const OnlineStep<T>& s, Index vector) {
  const auto v = static_cast<std::size_t>(vector);
  return s.weights + (v / kPanelVectors * kPanelVectors * s.cols + v % kPanelVectors) * kLanes<T>;
}

template <bool Missing, class T>
PYNEURO_INLINE void move_units(const OnlineStep<T>& s, Index first, Index end) {
  constexpr Index kListed = 64, step = kPanelVectors * kLanes<T>;
  while (first < end) {
    Index pulled[kListed], count = 0;
    for (; first < end && count < kListed; ++first) {
      pulled[count] = first;
      count += lane_bits(load(s.pull + first * kLanes<T>) > 0) != 0;
    }
    for (Index i = 0; i < count; i += 4) {
      with_constant<4>(count - i, [&](auto n) PYNEURO_LAMBDA {
        constexpr int N = decltype(n)::value;
        Vec<T> pulls[N];
        T* at[N];
        PYNEURO_UNROLL
        for (int v = 0; v < N; ++v) {
          pulls[v] = load(s.pull + pulled[i + v] * kLanes<T>);
          at[v] = first_column(s, pulled[i + v]);
        }
        for (Index j = 0; j < s.cols; ++j) {
          const Vec<T> x = splat(s.previous[j]);
          PYNEURO_UNROLL
          for (int v = 0; v < N; ++v) {
            const Vec<T> w = in_register(load(at[v] + j * step));
            store(at[v] + j * step, fma(pulls[v], towards<Missing>(x, w), w));
          }
        }
      });
    }
  }
}

template <bool Missing, class T>
PYNEURO_INLINE Winner find_winner(const OnlineStep<T>& s, Index first, Index end) {
  using V = Vec<T>;
  V best = constant<V>(__builtin_inf()), winner{};
  V units = lane_numbers<T>() + static_cast<T>(first * kLanes<T>);
  for (; first < end; first += kPanelVectors) {
    with_constant<kPanelVectors>(end - first, [&](auto n) PYNEURO_LAMBDA {
      constexpr int N = decltype(n)::value;
      V distance[N] = {};
      const T* at = first_column(s, first);
      Index j = 0;
      do {
        const V x = splat(s.next[j]);
        PYNEURO_UNROLL
        for (int v = 0; v < N; ++v) {
          const V d = towards<Missing>(x, load(at + v * kLanes<T>));
          distance[v] = fma(d, d, distance[v]);
        }
        at += kPanelVectors * kLanes<T>;
      } while (++j < s.cols);
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v, units += T{kLanes<T>}) {
        winner = max(winner, keep(distance[v] < best, units));
        best = min(distance[v], best);
      }
    });
  }
  const V least = smallest(best);
  return {least[0], static_cast<Index>(smallest(best == least ? winner : units)[0])};
}

template <class T>
Winner online_step(const OnlineStep<T>& job, Index first, Index count) {
  const OnlineStep<T> s = job;
  const Index end = first + count, low = s.pulled.first / kLanes<T>;
  const Index high = least((s.pulled.end + kLanes<T> - 1) / kLanes<T>, end);
  if (s.missing) {
    move_units<true>(s, low < first ? first : low, high);
    return find_winner<true>(s, first, end);
  }
  move_units<false>(s, low < first ? first : low, high);
  return find_winner<false>(s, first, end);
}

}  // namespace
}  // namespace pyneuro
