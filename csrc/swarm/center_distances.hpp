// The prediction step that gives a row's Euclidean distance to each centre.
#pragma once

#include "core/block_step.hpp"
#include "swarm/stage.hpp"

namespace pyneuro::swarm {

class CenterDistances final : public BlockStep {
 public:
  // `centers` is row-major, with `cols` columns.
  CenterDistances(Point centers, Index cols) : centers_(std::move(centers)), cols_(cols) {
    require(cols > 0 && cost() > 0 && cost() % cols == 0, "the centres do not match the columns");
  }

  Index inputs() const override { return cols_; }
  Index outputs() const override { return cost() / cols_; }
  Index cost() const override { return std::ssize(centers_); }
  bool apply(const double* in, double* out, double*, Index n, Index stride) const override {
    swarm_kernels().distances(in, cols_, n, stride, centers_.data(), outputs(), out);
    return std::all_of(out, out + n, [](double distance) { return distance < kInfinity; });
  }

 private:
  const Point centers_;
  const Index cols_;
};

}  // namespace pyneuro::swarm
