// Moves data between tables and blocks, scaling it on the way, and summarises columns.
#pragma once

#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

// (x - center) * factor + offset for one column, from S to T, without losing digits to the centre.
template <class S, class T>
struct Rescale {
  using Work = decltype(S{} + T{});  // the wider type
  Work center, factor, offset;

  PYNEURO_INLINE Rescale(const Gather<T>& g, Index col) {
    const double c = g.center ? g.center[col] : 0, f = g.factor ? g.factor[col] : 1;
    center = static_cast<Work>(c);
    factor = static_cast<Work>(f);
    // In float32, what rounding took from the centre is put back after the subtraction.
    offset = static_cast<Work>((g.offset ? g.offset[col] : 0) + (center - c) * f);
  }

  // Stores the lanes of x, and adds their squares to `squares`.
  PYNEURO_INLINE void write(Vec<S> x, T* to, Vec<Work>& squares) const {
    const auto put = [&](Vec<Work> part, T* at) PYNEURO_LAMBDA {
      const Vec<Work> y = fma(part - center, splat(factor), splat(offset));
      store(at, __builtin_convertvector(y, VecN<T, kLanes<Work>>));
      squares = fma(y, y, squares);
    };
    if constexpr (sizeof(S) == sizeof(Work)) put(x, to);
    else put(widen<0>(x), to), put(widen<1>(x), to + kLanes<Work>);
  }
};

template <class S, class T>
bool gather_from(const Gather<T> g) {
  constexpr int lanes = kLanes<S>, G = kGroup<S>;
  const S* const data = static_cast<const S*>(g.data);
  const Index padded = (g.rows + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
  Vec<typename Rescale<S, T>::Work> squares[G] = {};

  constexpr Index kChunk = 256;  // rows whose addresses are worked out at once
  for (Index first = 0; first < padded; first += kChunk) {
    const Index count = least(kChunk, padded - first);
    // Columns that lie together in memory are read as they are.
    const Index direct =
        g.row_stride == 1 && !g.index ? least(count, g.rows - first) / lanes * lanes : 0;
    const S* rows[kChunk];
    const Index real = least(count, g.rows - first);
    if (g.index) {
      for (Index i = 0; i < real; ++i) rows[i] = data + g.index[first + i] * g.row_stride;
    } else {
      for (Index i = direct; i < real; ++i) rows[i] = data + (first + i) * g.row_stride;
    }
    for (Index i = real; i % lanes || i < count; ++i) {
      rows[i] = data + (g.index ? g.index[g.rows - 1] : g.rows - 1) * g.row_stride;
    }

    if (g.col_stride == 1 && g.cols >= G && !direct) {
      for (Index next = 0; next < g.cols; next += G) {
        const Index col = least(next, g.cols - G);  // the last group may overlap the one before
        const Rescale<S, T> rescale[4] = {
            {g, col}, {g, col + 1}, {g, col + G - 2}, {g, col + G - 1}};
        if (g.row_stride > 64 && next * sizeof(S) % 64 == 0 &&
            g.cols - next > 64 / Index{sizeof(S)}) {
          for (Index i = 0; i < count; ++i) __builtin_prefetch(rows[i] + next + 64 / sizeof(S));
        }
        T* const to = g.block + col * g.stride + first;
        for (Index i = 0; i < count; i += lanes) {
          Vec<S> v[G];
          PYNEURO_UNROLL
          for (int r = 0; r < G; ++r) {
            v[r] = load_groups<S>([&](int group)
                                      PYNEURO_LAMBDA { return rows[i + group * G + r] + col; });
          }
          transpose_groups(v);
          PYNEURO_UNROLL
          for (int c = 0; c < G; ++c) rescale[c].write(v[c], to + c * g.stride + i, squares[c]);
        }
      }
      continue;
    }
    for (Index col = 0; col < g.cols; ++col) {
      const Rescale<S, T> rescale(g, col);
      const Index offset = col * g.col_stride;
      T* const to = g.block + col * g.stride + first;
      Vec<typename Rescale<S, T>::Work> column_squares{};
      for (Index i = 0; i < direct; i += lanes) {
        rescale.write(load(data + offset + first + i), to + i, column_squares);
      }
      for (Index i = direct; i < count; i += lanes) {
        Vec<S> v{};
        PYNEURO_UNROLL
        for (int l = 0; l < lanes; ++l) v[l] = rows[i + l][offset];
        rescale.write(v, to + i, column_squares);
      }
      squares[0] += column_squares;
    }
  }
  for (int c = 1; c < G; ++c) squares[0] += squares[c];
  return sum(squares[0]) < (sizeof(T) == 4 ? 3e38 : 1e308);
}

template <class T>
bool gather(const Gather<T>& g) {
  return g.is_double ? gather_from<double>(g) : gather_from<float>(g);
}

template <class T>
void scatter(const T* block, Index stride, Index rows, Index cols, T* out, Index out_stride) {
  constexpr int G = kGroup<T>;
  if (cols == 1 && out_stride == 1) {
    __builtin_memcpy(out, block, static_cast<std::size_t>(rows) * sizeof(T));
    return;
  }
  Index i = 0;
  for (; cols >= G && i + kLanes<T> <= rows; i += kLanes<T>) {
    for (Index next = 0; next < cols; next += G) {
      const Index col = least(next, cols - G);
      Vec<T> v[G];
      PYNEURO_UNROLL
      for (int c = 0; c < G; ++c) v[c] = load(block + (col + c) * stride + i);
      transpose_groups(v);
      PYNEURO_UNROLL
      for (int r = 0; r < kLanes<T>; ++r) {
        store(out + (i + r) * out_stride + col, group_of(v[r % G], r / G));
      }
    }
  }
  for (Index col = 0; col < cols; ++col) {
    for (Index r = i; r < rows; ++r) out[r * out_stride + col] = block[col * stride + r];
  }
}

// The moments are taken of x mapped onto [-1, 1], so no offset or unit can cancel or overflow them.
template <class T>
void summarise(const T* block, Index stride, Index n, Index cols, const T* weight, Summary* out) {
  using V = Vec<T>;
  const V infinity = constant<V>(__builtin_inf());
  V weights{};
  for (Index i = 0; i < n; i += kLanes<T>) weights += load(weight + i);
  const double total = sum(weights);
  for (const T* x = block; x < block + cols * stride; x += stride) {
    V lows = infinity, highs = -infinity;
    for (Index i = 0; i < n; i += kLanes<T>) {
      const V v = load(x + i);
      const auto counts = load(weight + i) > 0;
      lows = min(lows, counts ? v : infinity);
      highs = max(highs, counts ? v : -infinity);
    }
    const T low = -largest(-lows), high = largest(highs);
    const T half = high / 2 - low / 2, middle = low + half;
    const V inverse = constant<V>(half > 1e-300 ? 1 / half : 0);
    V first{}, second{};
    for (Index i = 0; i < n; i += kLanes<T>) {
      const V w = load(weight + i), v = load(x + i);
      const V u = keep(w > 0, (v - middle) * inverse) + v * 0;  // v * 0 carries NaN and infinity
      first = fma(w, u, first);
      second = fma(w * u, u, second);
    }
    const double mean = sum(first) / total, variance = sum(second) / total - mean * mean;
    const double spread = variance > 0 ? sqrt(splat(variance))[0] * half : 0;
    *out++ = {total, low, high, middle + mean * half, spread};
  }
}

}  // namespace
}  // namespace pyneuro
