// Numbers the values of a categorical column.
#pragma once

#include <bit>
#include <cmath>

#include "core/dispatch.hpp"
#include "core/key_index.hpp"
#include "kernels/bayes/api.hpp"

namespace pyneuro {

// A run of whole numbers, as codes are, comes first and needs no search. Other values are hashed.
class Levels {
 public:
  // The run covers these values if they lie less than `span` apart.
  Levels(const double* sample, Index n, Index span) {
    double low = 0x1p30, high = -0x1p30;
    for (const double* x = sample; x < sample + n; ++x) {
      if (std::abs(*x) < 0x1p30) low = std::min(low, *x), high = std::max(high, *x);
    }
    if (low <= high && high - low < span) {
      low_ = static_cast<std::int32_t>(low), run_ = static_cast<std::int32_t>(high - low_) + 1;
    }
  }

  Index size() const { return run_ + others_.size(); }
  double value(Index level) const {
    return level < run_ ? low_ + level : std::bit_cast<double>(others_.key(level - run_));
  }

  // The value's level, which is new if it had none.
  std::int32_t insert(double x) {
    if (x >= low_ && x < low_ + run_ && x == std::trunc(x))
      return static_cast<std::int32_t>(x - low_);
    const std::int32_t found = others_.find(key_of(x));
    return run_ + (found >= 0 ? found : others_.add(key_of(x)));
  }

  // The levels of n values, a whole number of vectors. One that has none gets -1, unless it is not
  // NaN and unknown(i) gives another.
  template <class Unknown>
  void find(const double* x, Index n, std::int32_t* out, Unknown unknown) const {
    if (kernel_table<BayesKernels>().whole_numbers(x, n, low_, run_, out)) return;
    for (Index i = 0; i < n; ++i) {
      if (out[i] != kOutsideRun) continue;
      const std::int32_t found = others_.find(key_of(x[i]));
      out[i] = found >= 0 ? run_ + found : unknown(i);
    }
  }

 private:
  static std::uint64_t key_of(double x) {
    return std::bit_cast<std::uint64_t>(x + 0.0);
  }  // -0 is 0

  std::int32_t low_ = 0, run_ = 0;
  KeyIndex others_;
};

}  // namespace pyneuro
