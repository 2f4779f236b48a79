#include "memories/hopfield.hpp"

#include <cmath>

#include "core/dispatch.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

// Hebbian fields are multiples of 1 / units. Anything below this is what rounding left of a 0.
constexpr double kLeastField = 1e-10;

}  // namespace

Settle::Settle(const double* factors, Index units, Index rank, Index max_sweeps)
    : units_(units),
      rank_(rank),
      max_sweeps_(max_sweeps),
      factors_(factors, units * rank),
      diagonal_(units) {
  require(units > 0 && rank > 0, "a Hopfield network needs a unit, and a pattern");
  for (Index i = 0; i < units; ++i) {
    diagonal_[i] = kernels<double>().dot(factors + i * rank, factors + i * rank, rank);
    require(diagonal_[i] < 1e12, "a weight is not finite, or too large");
  }
}

void Settle::settle(double* state, Index stride, double* overlaps) const {
  const Kernels<double>& k = kernels<double>();
  bool changed = true;
  for (Index sweep = 0; changed && sweep < max_sweeps_; ++sweep) {
    changed = false;
    for (Index i = 0; i < units_; ++i) {
      const double* const factors = &factors_[i * rank_];
      double& s = state[i * stride];
      const double field = k.dot(factors, overlaps, rank_) - diagonal_[i] * s;
      const double sign = std::copysign(1.0, field);
      if (sign == s || std::abs(field) <= kLeastField * (1 + diagonal_[i])) continue;
      k.blend(sign - s, factors, 1, overlaps, overlaps, rank_);
      s = sign, changed = true;
    }
    checkpoint(units_ * rank_);
  }
}

bool Settle::apply(const double* in, double* out, double* scratch, Index n, Index stride) const {
  kernels<double>().product(
      {rank_, n, units_, factors_.data(), 1, rank_, in, stride, scratch, stride});
  std::copy_n(in, units_ * stride, out);
  double* const overlaps = scratch + rank_ * stride;
  for (Index i = 0; i < n; ++i) {
    for (Index p = 0; p < rank_; ++p) overlaps[p] = scratch[p * stride + i];
    if (std::isnan(overlaps[0])) return false;
    settle(out + i, stride, overlaps);
  }
  return true;
}

}  // namespace pyneuro
