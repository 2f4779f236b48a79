// What happens to a layer's sums: activation, dropout, softmax and argmax.
#pragma once

#include "kernels/math.hpp"

namespace pyneuro {
namespace {

template <class V>
struct Unit {
  V value, slope;
};

// Calls body(f), where f(z) gives the activation's Unit. The switch thus stays out of the loop.
template <class V, class Body>
PYNEURO_INLINE void with_activation(Activation kind, Body body) {
  const V one = constant<V>(1);
  switch (kind) {
    case Activation::identity:
      return body([=](V z) PYNEURO_LAMBDA { return Unit<V>{z, one}; });
    case Activation::logistic:
      return body([](V z) PYNEURO_LAMBDA {
        const V s = sigmoid(z);
        return Unit<V>{s, fma(-s, s, s)};
      });
    case Activation::tanh:
      return body([=](V z) PYNEURO_LAMBDA {
        const V t = tanh(z);
        return Unit<V>{t, fma(-t, t, one)};
      });
    case Activation::relu:
      return body([=](V z) PYNEURO_LAMBDA { return Unit<V>{max(V{}, z), keep(z > 0, one)}; });
    case Activation::silu:
      return body([](V z) PYNEURO_LAMBDA {
        const V s = sigmoid(z), h = z * s;
        return Unit<V>{h, fma(h, 1 - s, s)};
      });
    case Activation::exp:
      return body([](V z) PYNEURO_LAMBDA { return Unit<V>{exp(z), exp(z)}; });
    case Activation::log_logistic:
      return body([](V z) PYNEURO_LAMBDA {
        return Unit<V>{min(V{}, z) - log(1 + exp_of_small(-abs(z))), sigmoid(-z)};
      });
  }
}

// Applies f to N vectors side by side. One exponential is a long chain of dependent steps, and
// several in a row fill the processor's queues before they overlap.
template <int N, bool WithSlope, class T, class F>
PYNEURO_INLINE void activate_vectors(F f, T* block, T* slope, Index at, Index step) {
  Unit<Vec<T>> unit[N];
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) unit[v] = f(load(block + at + v * step));
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    store(block + at + v * step, unit[v].value);
    if constexpr (WithSlope) store(slope + at + v * step, unit[v].slope);
  }
}

template <bool WithSlope, class T, class F>
PYNEURO_INLINE void activate_block(F f, T* block, T* slope, Index units, Index n, Index stride) {
  if (n == stride) n *= units, units = 1;
  for (Index j = 0; j < units; ++j) {
    Index at = j * stride;
    const Index end = at + n;
    for (; at + 4 * kLanes<T> <= end; at += 4 * kLanes<T>) {
      activate_vectors<4, WithSlope>(f, block, slope, at, kLanes<T>);
    }
    for (; at < end; at += kLanes<T>) activate_vectors<1, WithSlope>(f, block, slope, at, 0);
  }
}

template <class T>
void activate(Activation kind, T* block, T* slope, Index units, Index n, Index stride) {
  with_activation<Vec<T>>(kind, [=](auto f) PYNEURO_LAMBDA {
    if (slope) activate_block<true>(f, block, slope, units, n, stride);
    else activate_block<false>(f, block, slope, units, n, stride);
  });
}

template <class T>
void soft_steps(const SoftStep* steps, Index units, const T* in, T* out, Index n, Index stride) {
  using V = Vec<T>;
  for (const SoftStep* step = steps; step < steps + units; ++step, out += stride) {
    const V slope = constant<V>(step->slope), offset = constant<V>(step->offset);
    const V gain = constant<V>(step->gain), shift = constant<V>(step->shift);
    const T* const x = in + step->source * stride;
    for (Index i = 0; i < n; i += kLanes<T>) {
      store(out + i, fma(gain, tanh(fma(slope, load(x + i), offset)), shift));
    }
  }
}

template <class T>
PYNEURO_INLINE Vec<T> column_maximum(const T* z, Index units, Index stride) {
  Vec<T> top = load(z);
  for (Index j = 1; j < units; ++j) top = max(top, load(z + j * stride));
  return top;
}

// Replaces z by exp(z - top), and returns the sum.
template <class T>
PYNEURO_INLINE Vec<T> exponentiate_column(T* z, Vec<T> top, Index units, Index stride) {
  Vec<T> total{};
  for (Index j = 0; j < units; ++j) {
    const Vec<T> e = exp_of_small(load(z + j * stride) - top);
    store(z + j * stride, e);
    total += e;
  }
  return total;
}

template <class T>
void softmax(T* block, Index units, Index n, Index stride) {
  for (T* z = block; z < block + n; z += kLanes<T>) {
    const Vec<T> share =
        1 / exponentiate_column(z, column_maximum(z, units, stride), units, stride);
    for (Index j = 0; j < units; ++j) store(z + j * stride, load(z + j * stride) * share);
  }
}

template <class T>
void argmax(const T* block, Index units, Index n, Index stride, T* out) {
  for (Index i = 0; i < n; i += kLanes<T>) {
    Vec<T> top = load(block + i), best{}, unit{};
    for (Index j = 1; j < units; ++j) {
      const Vec<T> z = load(block + j * stride + i);
      unit += 1;
      best = max(best, keep(z > top, unit));
      top = max(top, z);
    }
    store(out + i, best);
  }
}

template <class T>
void dropout(T* block, T* slope, Index units, Index n, Index stride, double share,
             std::uint64_t key, Index first) {
  using Bits = VecN<std::uint32_t, kLanes<T>>;
  using Draws = VecN<std::int32_t, kLanes<T>>;
  const auto threshold = static_cast<std::int32_t>(share * 0x1p31);
  const Vec<T> boost = constant<Vec<T>>(1 / (1 - share));
  Bits columns;
  for (int l = 0; l < kLanes<T>; ++l) columns[l] = static_cast<std::uint32_t>(first + l);
  for (Index j = 0; j < units; ++j) {
    key = key * 6364136223846793005u + 1442695040888963407u;  // a new stream for each unit
    Bits counter = columns * 0x9e3779b9u + static_cast<std::uint32_t>(key >> 32);
    for (Index at = j * stride; at < j * stride + n; at += kLanes<T>) {
      Bits h = (counter ^ (counter >> 16)) * 0x85ebca6bu;
      h = (h ^ (h >> 13)) * 0xc2b2ae35u;
      counter += 0x9e3779b9u * kLanes<T>;
      const auto kept = __builtin_convertvector((Draws)(h >> 1) >= threshold, Mask<Vec<T>>);
      store(block + at, keep(kept, load(block + at) * boost));
      store(slope + at, keep(kept, load(slope + at) * boost));
    }
  }
}

}  // namespace
}  // namespace pyneuro
