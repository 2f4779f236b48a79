// Seeded random numbers that are the same on every platform, which <random>'s distributions are
// not.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

#include "kernels/api.hpp"

namespace pyneuro {

// SplitMix64: a hash of a counter. One seed gives many independent streams.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : counter_(mix(mix(seed + kStep) + stream)) {}

  std::uint64_t next() { return mix(counter_ += kStep); }
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }  // in [0, 1)
  double symmetric() { return 2 * uniform() - 1; }

  double normal() {  // Box-Muller
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  // From 0 to n - 1, with a bias below n / 2^64.
  Index below(Index n) {
    return static_cast<Index>(static_cast<__uint128_t>(next()) * static_cast<std::uint64_t>(n) >>
                              64);
  }

  template <class T>
  void shuffle(T* items, Index n) {
    Random local = *this;  // so that stores to `items` cannot alias the counter
    for (Index i = n - 1; i > 0; --i) std::swap(items[i], items[local.below(i + 1)]);
    *this = local;
  }

  template <class Archive>
  void keep(Archive& archive) {
    archive(counter_);
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;
  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  std::uint64_t counter_;
};

}  // namespace pyneuro
