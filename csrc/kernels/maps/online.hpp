// The online rule of a map. Each row's update is put off until the next row's search, so that a
// weight is loaded and stored once for each row.
#pragma once

#include "kernels/maps/api.hpp"
#include "kernels/maps/lanes.hpp"

namespace pyneuro {
namespace {

template <class T>
void pull(const Pull<T>& p, Index row, Index col) {
  const Index rows = p.rows, cols = p.cols, shifted = p.hexagonal & row & 1;
  const T* const centre = p.table + cols - col;
  T* out = p.out;
  for (Index r = 0; r < rows; ++r, out += cols) {
    const Index apart = r < row ? row - r : r - row;
    const T* const from = centre + apart * 2 * cols - (shifted & apart);
    // The next row overwrites what a last vector spills.
    for (Index c = 0; c < cols; c += kLanes<T>) store(out + c, load(from + c));
  }
  store(out, Vec<T>{});
}

// The squared distances from `next` of N vectors of units, after their move.
template <int N, bool Missing, class T>
PYNEURO_INLINE void step_panel(const OnlineStep<T>& s, Index first, Vec<T> (&distance)[N]) {
  using V = Vec<T>;
  V pulls[N], any{};
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    pulls[v] = load(s.pull + (first + v) * kLanes<T>);
    any += pulls[v], distance[v] = V{};
  }
  const auto sweep = [&](auto moves) PYNEURO_LAMBDA {
    T* at = s.weights + first * kLanes<T> * s.cols;
    for (Index j = 0; j < s.cols; ++j, at += kPanelVectors * kLanes<T>) {
      const V previous = splat(s.previous[j]), next = splat(s.next[j]);
      const auto towards = [](V x, V w)
                               PYNEURO_LAMBDA { return Missing ? keep(x == x, x - w) : x - w; };
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) {
        V w = in_register(load(at + v * kLanes<T>));
        if constexpr (decltype(moves)::value) {
          w = fma(pulls[v], towards(previous, w), w);
          store(at + v * kLanes<T>, w);
        }
        const V d = towards(next, w);
        distance[v] = fma(d, d, distance[v]);
      }
    }
  };
  lane_bits(any > 0) ? sweep(Int<1>{}) : sweep(Int<0>{});
}

template <bool Missing, class T>
Winner step_panels(const OnlineStep<T> s, Index first, Index count) {
  using V = Vec<T>;
  V best = constant<V>(__builtin_inf()), winner{};
  V units = lane_numbers<T>() + static_cast<T>(first * kLanes<T>);
  for (Index at = first; at < first + count; at += kPanelVectors) {
    with_constant<kPanelVectors>(first + count - at, [&](auto n) PYNEURO_LAMBDA {
      constexpr int N = decltype(n)::value;
      V distance[N];
      step_panel<N, Missing>(s, at, distance);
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
Winner online_step(const OnlineStep<T>& s, Index first, Index count) {
  return s.missing ? step_panels<true>(s, first, count) : step_panels<false>(s, first, count);
}

}  // namespace
}  // namespace pyneuro
