// The textbook objectives. They are written in terms of 1 - cos and exp - 1, so that each is
// exactly 0 at its minimum, and loses no digits near it.
#pragma once

#include "kernels/swarm/api.hpp"
#include "kernels/swarm/normals.hpp"

namespace pyneuro {
namespace {

constexpr int kAbreast = kWidth == 8 ? 2 : 4;  // vectors that are worked on together

// 1 - exp(-x), for x >= 0
PYNEURO_INLINE Doubles decay(Doubles x) {
  const auto [power, rest] = exp_parts(-min(constant<Doubles>(kExpLimit<Doubles>), x));
  return (1 - power) - power * rest;
}

// What is known of a point after some of its variables.
struct Running {
  Doubles a, b;
};

// Calls add(running values, address, wave) for each variable of each vector of points, and stores
// end(running values). With Waves, wave is 1 - cos(2 pi x frequency[j]) = 2 sin^2(pi x
// frequency[j]).
template <bool Waves, class Add, class End>
PYNEURO_INLINE void reduce(const double* x, Index rows, Index count, Index stride,
                           const double* frequency, double* cost, Add add, End end) {
  constexpr Index kVectors = 64, kStep = kAbreast * kWidth;
  for (Index first = 0; first < count; first += kVectors * kWidth) {
    const Index vectors = least(kVectors, (count - first + kStep - 1) / kStep * kAbreast);
    Running running[kVectors];
    for (Index v = 0; v < vectors; ++v) running[v].a = running[v].b = Doubles{};
    for (Index j = 0; j < rows; ++j) {
      const Doubles scale = splat(frequency ? frequency[j] : 1.0);
      for (Index v = 0; v < vectors; v += kAbreast) {
        const double* const at = x + j * stride + first + v * kWidth;
        Doubles sine[kAbreast] = {};
        if constexpr (Waves) {
          PYNEURO_UNROLL
          for (int k = 0; k < kAbreast; ++k) {  // from 2^52 on, all numbers are whole
            const Doubles turns =
                min(constant<Doubles>(0x1p52), abs(load(at + k * kWidth) * scale));
            sine[k] = in_register(turns - ((turns + 0x1p52) - 0x1p52));
          }
          sin_pi(sine);
        }
        PYNEURO_UNROLL
        for (int k = 0; k < kAbreast; ++k)
          add(running[v + k], at + k * kWidth, (sine[k] + sine[k]) * sine[k]);
      }
    }
    for (Index v = 0; v < vectors; ++v) store(cost + first + v * kWidth, end(running[v]));
  }
}

void test_function(TestFunction function, const double* x, Index dims, Index count, Index stride,
                   const double* frequency, double* cost) {
  const auto squares_and_waves = [](Running& r, const double* at, Doubles wave) PYNEURO_LAMBDA {
    r = {fma(load(at), load(at), r.a), r.b + wave};
  };
  const auto total = [](Running r) PYNEURO_LAMBDA { return r.a; };
  switch (function) {
    case TestFunction::sphere:
      return reduce<false>(x, dims, count, stride, nullptr, cost, squares_and_waves, total);
    case TestFunction::rosenbrock:
      return reduce<false>(
          x, dims - 1, count, stride, nullptr, cost,
          [=](Running& r, const double* at, Doubles) PYNEURO_LAMBDA {
            const Doubles v = load(at), valley = fma(-v, v, load(at + stride)), way = 1 - v;
            r.a += fma(100 * valley, valley, way * way);
          },
          total);
    case TestFunction::rastrigin:
      return reduce<true>(x, dims, count, stride, nullptr, cost, squares_and_waves,
                          [](Running r) PYNEURO_LAMBDA { return r.a + 10 * r.b; });
    case TestFunction::griewank:  // b is 1 - the product of the cosines so far
      return reduce<true>(
          x, dims, count, stride, frequency, cost,
          [](Running& r, const double* at, Doubles wave)
              PYNEURO_LAMBDA { r = {fma(load(at), load(at), r.a), fma(wave, 1 - r.b, r.b)}; },
          [](Running r) PYNEURO_LAMBDA { return r.a / 4000 + r.b; });
    case TestFunction::ackley:
      return reduce<true>(x, dims, count, stride, nullptr, cost, squares_and_waves,
                          [n = static_cast<double>(dims)](Running r) PYNEURO_LAMBDA {
                            return 20 * decay(0.2 * sqrt(r.a / n)) +
                                   2.718281828459045 * decay(r.b / n);
                          });
  }
}

}  // namespace
}  // namespace pyneuro
