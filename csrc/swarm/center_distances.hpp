// The prediction step that gives a row's Euclidean distance to each centre, or to the nearest.
#pragma once

#include "core/block_step.hpp"
#include "swarm/stage.hpp"

namespace pyneuro::swarm {

class CenterDistances final : public BlockStep {
 public:
  // `centers` is row-major, with `cols` columns.
  CenterDistances(Point centers, Index cols, bool nearest)
      : centers_(std::move(centers)), cols_(cols), nearest_(nearest) {
    require(cols > 0 && count() > 0 && count() * cols == std::ssize(centers_),
            "the centres do not match the columns");
  }

  Index inputs() const override { return cols_; }
  Index outputs() const override { return nearest_ ? 1 : count(); }
  Index scratch_rows() const override { return nearest_ ? count() : 0; }
  Index cost() const override { return std::ssize(centers_) + 8 * count(); }
  bool apply(const double* in, double* out, double* scratch, Index n, Index stride) const override {
    double* const all = nearest_ ? scratch : out;
    swarm_kernels().distances(in, cols_, n, stride, centers_.data(), count(), all);
    if (nearest_) std::copy_n(all, n, out);
    for (Index c = 1; nearest_ && c < count(); ++c) {
      for (Index i = 0; i < n; ++i) out[i] = std::min(out[i], all[c * stride + i]);
    }
    return std::all_of(all, all + n, [](double distance) { return distance < kInfinity; });
  }

 private:
  Index count() const { return std::ssize(centers_) / cols_; }

  const Point centers_;
  const Index cols_;
  const bool nearest_;
};

}  // namespace pyneuro::swarm
