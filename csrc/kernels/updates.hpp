// Arithmetic on flat weight vectors.
#pragma once

#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

template <class T>
double dot(const T* x, const T* y, Index n) {
  constexpr Index kRun = 4 * kLanes<T>, kChunk = 64 * kRun;  // short sums keep float32 accurate
  double total = 0;
  for (; n > 0; n -= kChunk, x += kChunk, y += kChunk) {
    const Index count = least(n, kChunk), whole = count / kRun * kRun;
    Vec<T> acc[4] = {};
    for (Index i = 0; i < whole; i += kRun) {
      PYNEURO_UNROLL
      for (int v = 0; v < 4; ++v) {
        acc[v] = fma(load(x + i + v * kLanes<T>), load(y + i + v * kLanes<T>), acc[v]);
      }
    }
    for_each_vector<T>(count - whole, [&](Index i, auto read, auto) PYNEURO_LAMBDA {
      acc[0] = fma(read(x + whole + i), read(y + whole + i), acc[0]);
    });
    total += sum((acc[0] + acc[1]) + (acc[2] + acc[3]));
  }
  return total;
}

template <class T>
void blend(T a, const T* x, T b, const T* y, T* out, Index n) {
  for_each_vector<T>(n, [=](Index i, auto read, auto write) PYNEURO_LAMBDA {
    write(out + i, fma(splat(a), read(x + i), b * read(y + i)));
  });
}

// Adds move(i, gradient, read, write) to each weight.
template <class T, class Move>
PYNEURO_INLINE void update_weights(const Update<T>& u, Move move) {
  for_each_vector<T>(u.count, [&](Index i, auto read, auto write) PYNEURO_LAMBDA {
    Vec<T> g = read(u.gradient + i);
    for (Index part = 1; part < u.parts; ++part) g += read(u.gradient + part * u.part_stride + i);
    const Vec<T> w = read(u.weights + i);
    g = fma(splat(u.scale), g, u.penalty * w);
    write(u.weights + i, fma(splat(u.shrink), w, move(i, g, read, write)));
  });
}

// v = momentum v - rate g; w += v, or with Nesterov's look ahead, w += momentum v - rate g.
template <class T>
void momentum_step(const Update<T>& update) {
  const Update<T> u = update;  // a copy that no store can alias
  update_weights(u, [&](Index i, Vec<T> g, auto read, auto write) PYNEURO_LAMBDA {
    const Vec<T> step = -u.rate * g, velocity = fma(splat(u.momentum), read(u.first + i), step);
    write(u.first + i, velocity);
    return u.nesterov ? fma(splat(u.momentum), velocity, step) : velocity;
  });
}

// The caller folds Adam's bias corrections into the rate.
template <class T>
void adam_step(const Update<T>& update) {
  const Update<T> u = update;
  update_weights(u, [&](Index i, Vec<T> g, auto read, auto write) PYNEURO_LAMBDA {
    const Vec<T> mean = fma(splat(u.momentum), read(u.first + i) - g, g);
    const Vec<T> square = fma(splat(u.beta_2), read(u.second + i), (1 - u.beta_2) * g * g);
    write(u.first + i, mean);
    write(u.second + i, square);
    return -u.rate * mean / (sqrt(square) + u.epsilon);
  });
}

}  // namespace
}  // namespace pyneuro
