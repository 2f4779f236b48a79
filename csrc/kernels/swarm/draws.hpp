// Random numbers in vectors. Each is a hash of a key and a counter, so none depends on the width
// of a vector, or on the thread that draws it.
#pragma once

#include "kernels/math.hpp"

namespace pyneuro {
namespace {

using Doubles = Vec<double>;
using Words = VecN<std::uint32_t, kLanes<float>>;
constexpr int kWidth = kLanes<double>;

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

// Random words, numbered from `first`. Their high bits are the best.
class Draws {
 public:
  PYNEURO_INLINE Draws(std::uint64_t key, Index first)
      : salt_(Words{} + static_cast<std::uint32_t>(key >> 32)) {
    Words lanes{};
    PYNEURO_UNROLL
    for (int l = 0; l < kLanes<float>; ++l) lanes[l] = static_cast<std::uint32_t>(l) * kStep;
    counter_ = lanes + static_cast<std::uint32_t>(key + kStep * static_cast<std::uint64_t>(first));
  }

  PYNEURO_INLINE Words next() {
    const Words h = (counter_ ^ (counter_ >> 16)) * 0x21f0aaadu;
    counter_ += kLanes<float> * kStep;
    return (h ^ (h >> 15) ^ salt_) * 0x735a2d97u;
  }

 private:
  static constexpr std::uint32_t kStep = 0x9e3779b9u;
  Words salt_, counter_;
};

struct Uniforms {
  Doubles a, b;  // in [1, 2), each from one word
};

PYNEURO_INLINE Uniforms uniforms(Words words) {
  using Bits = VecN<std::uint64_t, kWidth>;
  const Bits one = (Bits)constant<Doubles>(1);
  return {(Doubles)((Bits)words >> 12 | one), (Doubles)((Bits)words << 32 >> 12 | one)};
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
