// Turns a table's values, with NaN for a blank, into a network's inputs.
#pragma once

#include <vector>

#include "core/block_step.hpp"

namespace pyneuro {

class Expand final : public BlockStep {
 public:
  enum class Kind {
    line,  // (x - a) * b
    ramp,  // the same, held between 0 and 1
    peak,  // 1 at a, falling to 0 with the slope b to its left and c to its right
    wave,  // sin(2 pi (x / a + b))
    slot,  // 1 where the fraction of x / a is from b up to c, else 0
    code,  // NaN where x is a, else x
  };

  // Each output is a function of one input x, or `blank` where x is NaN. The four rows of
  // `constants` are a, b, c and blank.
  Expand(const std::int64_t* kinds, const std::int64_t* sources, const double* constants,
         Index outputs, Index inputs);

  Index inputs() const override { return inputs_; }
  Index outputs() const override { return static_cast<Index>(units_.size()); }
  Index cost() const override { return 16 * outputs(); }
  bool takes_missing() const override { return true; }
  bool apply(const double* in, double* out, double*, Index n, Index stride) const override;

 private:
  struct Unit {
    Kind kind;
    Index source;
    double a, b, c, blank;
  };
  std::vector<Unit> units_;
  Index inputs_;
};

}  // namespace pyneuro
