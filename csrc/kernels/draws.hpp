// Random numbers in vectors. Each is a hash of a key and a counter, so none depends on the width
// of a vector, or on the thread that draws it.
#pragma once

#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

using Doubles = Vec<double>;
using Words = VecN<std::uint32_t, kLanes<float>>;
constexpr int kWidth = kLanes<double>;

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

}  // namespace
}  // namespace pyneuro
