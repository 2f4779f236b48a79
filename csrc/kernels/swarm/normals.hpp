// Sines, and normal random numbers.
#pragma once

#include "kernels/draws.hpp"
#include "kernels/math.hpp"

namespace pyneuro {
namespace {

// Replaces each x, within +-1/2, by sin(pi x), to 4 ulp. Several vectors at once hide the latency
// of the polynomial.
template <class V, int N>
PYNEURO_INLINE void sin_pi(V (&x)[N]) {
  constexpr double kTerms[] = {
      7.697826768224191e-07, -2.1903497074626018e-05, 0.0004662998161898394,
      -0.007370430505916944, 0.0821458865731029,      -0.5992645293189447,
      2.5501640398773007,    -5.167712780049969,      3.141592653589793};
  constexpr int first = kSingle<V> ? 3 : 0;
  V square[N], value[N];
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) square[v] = x[v] * x[v], value[v] = constant<V>(kTerms[first]);
  PYNEURO_UNROLL
  for (int term = first + 1; term < 9; ++term) {
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) value[v] = fma(value[v], square[v], constant<V>(kTerms[term]));
  }
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) x[v] *= value[v];
}

// Box-Muller, in float32. sin(pi u) for u uniform within +-1/2 is distributed as the sine of any
// angle.
void normals(double* out, Index n, std::uint64_t key) {
  using Floats = Vec<float>;
  const auto uniform = [](Draws& draws)
                           PYNEURO_LAMBDA { return (Floats)(draws.next() >> 9 | 0x3f800000u); };
  Draws for_radius(key, 0), for_angle(key * 0x9e3779b97f4a7c15, n);
  for (Index i = 0; i < n; i += kLanes<float>) {
    Floats sine[] = {uniform(for_angle) - 1.5f};
    sin_pi(sine);
    const Floats z = sqrt(abs(2 * log(2 - uniform(for_radius)))) * sine[0];
    store(out + i, widen<0>(z)), store(out + i + kWidth, widen<1>(z));
  }
}

}  // namespace
}  // namespace pyneuro
