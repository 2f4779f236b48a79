// The steps of Gaussian elimination that are not matrix products. Columns are contiguous.
#pragma once

#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

// Set in the lanes from `first` on. Written as a comparison of constants, it crashes GCC 12 at -O1.
template <class T>
PYNEURO_INLINE Mask<Vec<T>> lanes_from(Index first) {
  Mask<Vec<T>> mask{};
  PYNEURO_UNROLL
  for (int l = 0; l < kLanes<T>; ++l) mask[l] = l >= first ? -1 : 0;
  return mask;
}

// The first row from `first` on that holds the column's largest magnitude.
template <class T>
PYNEURO_INLINE Index largest_row(const T* column, Index first, Index rows) {
  const Index start = first / kLanes<T> * kLanes<T>;
  Vec<T> row = lane_numbers<T>() + static_cast<T>(start), where = row;
  const auto candidates = lanes_from<T>(first - start);
  Vec<T> best = keep(candidates, abs(load(column + start))) - keep(~candidates, splat(T{1}));
  for (Index i = start + kLanes<T>; i < rows; i += kLanes<T>) {
    const Vec<T> size = abs(load(column + i));
    row += kLanes<T>;
    where = max(where, keep(size > best, row));
    best = max(size, best);
  }
  const T found = -largest(best == largest(best) ? -where : splat(static_cast<T>(-rows)));
  return found >= first && found < rows ? static_cast<Index>(found) : first;  // NaN has no row
}

// Column J of the panel: pivots, scales, and updates the columns to its right.
template <int J, class T>
PYNEURO_INLINE void pivot_column(T* a, Index rows, Index stride, Index* pivots) {
  T* const column = a + J * stride;
  const Index p = pivots[J] = largest_row(column, J, rows);
  Vec<T> top[kPivotColumns];  // the pivot's row
  PYNEURO_UNROLL
  for (int c = 0; c < kPivotColumns; ++c) {
    const T value = a[c * stride + p];
    a[c * stride + p] = a[c * stride + J], a[c * stride + J] = value;
    top[c] = splat(value);
  }
  // A reciprocal would overflow for a denormal pivot, and leave a residue where rows are equal.
  const Vec<T> divisor = top[J][0] != 0 ? -top[J] : splat(T{1});
  const auto update = [&](Index i, Vec<T> multiplier) PYNEURO_LAMBDA {
    PYNEURO_UNROLL
    for (int c = J + 1; c < kPivotColumns; ++c) {
      store(a + c * stride + i, fma(multiplier, top[c], load(a + c * stride + i)));
    }
  };
  constexpr Index start = J / kLanes<T> * kLanes<T>;
  const auto below = lanes_from<T>(J + 1 - start);
  const Vec<T> head = load(column + start), multiplier = keep(below, head / divisor);
  store(column + start, multiplier + keep(~below, head));
  update(start, multiplier);
  for (Index i = start + kLanes<T>; i < rows; i += kLanes<T>) {
    const Vec<T> quotient = load(column + i) / divisor;
    store(column + i, quotient);
    update(i, quotient);
  }
  if constexpr (J + 1 < kPivotColumns) pivot_column<J + 1>(a, rows, stride, pivots);
}

template <class T>
void pivot_columns(T* a, Index rows, Index stride, Index* pivots) {
  if constexpr (kLanes<T> <= kPivotColumns) pivot_column<0>(a, rows, stride, pivots);
}

template <class T>
void eliminate_top(const T* multipliers, T* columns, Index count, Index stride) {
  constexpr int lanes = kLanes<T>, vectors = kPivotColumns / lanes;
  if constexpr (vectors > 0) {
    Vec<T> below[kPivotColumns][vectors];
    PYNEURO_UNROLL
    for (int k = 0; k < kPivotColumns; ++k) {
      PYNEURO_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const auto under = lanes_from<T>(k + 1 - v * lanes);
        below[k][v] = keep(under, load(multipliers + k * stride + v * lanes));
      }
    }
    for (T* column = columns; column != columns + count * stride; column += stride) {
      Vec<T> x[vectors];
      PYNEURO_UNROLL
      for (int v = 0; v < vectors; ++v) x[v] = load(column + v * lanes);
      PYNEURO_UNROLL
      for (int k = 0; k + 1 < kPivotColumns; ++k) {
        const Vec<T> known = splat(T{x[k / lanes][k % lanes]});
        PYNEURO_UNROLL
        for (int v = (k + 1) / lanes; v < vectors; ++v) x[v] = fma(below[k][v], known, x[v]);
      }
      PYNEURO_UNROLL
      for (int v = 0; v < vectors; ++v) store(column + v * lanes, x[v]);
    }
  }
}

}  // namespace
}  // namespace pyneuro
