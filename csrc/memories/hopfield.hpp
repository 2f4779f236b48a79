// Asynchronous recall in a Hopfield network whose weights are A A' with the diagonal removed.
//
// A unit's field is A[i] . m - |A[i]|^2 s[i], where m = A' s is kept up to date. A has no more
// columns than there are patterns, so the square matrix is never formed.
#pragma once

#include "core/block_step.hpp"
#include "core/buffer.hpp"

namespace pyneuro {

// Visits the units in order, setting each to the sign of its field, until a sweep changes none. A
// unit whose field is 0 stays.
class Settle : public BlockStep {
 public:
  Settle(const double* factors, Index units, Index rank, Index max_sweeps);  // A: units x rank

  Index inputs() const override { return units_; }
  Index outputs() const override { return units_; }
  Index cost() const override { return 8 * units_ * (rank_ + 32); }
  Index scratch_rows() const override { return rank_ + ceil_div(rank_, kBlockAlign); }
  bool apply(const double* in, double* out, double* scratch, Index n, Index stride) const override;

 private:
  void settle(double* state, Index stride, double* overlaps) const;

  Index units_, rank_, max_sweeps_;
  Buffer<double> factors_, diagonal_;
};

}  // namespace pyneuro
