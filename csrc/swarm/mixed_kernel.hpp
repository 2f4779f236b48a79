// The prediction step that compares a row with landmarks z under a mixed kernel:
// mix (slope x.z + 1/2)^degree + (1 - mix) exp(-gamma |x - z|^2).
#pragma once

#include <vector>

#include "core/block_step.hpp"

namespace pyneuro::swarm {

class MixedKernel final : public BlockStep {
 public:
  static constexpr Index kHighestDegree = 10;

  // `landmarks` is row-major, with `cols` columns.
  MixedKernel(std::vector<double> landmarks, Index cols, double mix, double slope, Index degree,
              double gamma);

  Index inputs() const override { return cols_; }
  Index outputs() const override { return std::ssize(half_squares_); }
  Index cost() const override { return outputs() * (cols_ + 32); }
  Index scratch_rows() const override { return 3; }
  bool apply(const double* in, double* out, double* scratch, Index n, Index stride) const override;

 private:
  const std::vector<double> landmarks_;
  std::vector<double> half_squares_;
  const Index cols_, degree_;
  const double mix_, slope_, gamma_;
};

}  // namespace pyneuro::swarm
