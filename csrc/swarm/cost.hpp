// The objectives that a search can run without Python.
#pragma once

#include <functional>

#include "swarm/stage.hpp"

namespace pyneuro::swarm {

class Cost {
 public:
  virtual ~Cost() = default;
  // Fills `cost` for each point. It has room for kBlockAlign more entries.
  virtual void evaluate(const Points& points, double* cost) = 0;
};

class TestCost final : public Cost {
 public:
  TestCost(TestFunction function, Index dims);
  void evaluate(const Points& points, double* cost) override;

 private:
  const TestFunction function_;
  Point frequency_;
};

// A function of one point at a time, which it is free to overwrite.
class PointCost final : public Cost {
 public:
  using Function = std::function<double(double* x, Index dims)>;

  // Up to `threads` calls run at once.
  PointCost(Function function, Index threads);
  void evaluate(const Points& points, double* cost) override;

 private:
  const Function function_;
  std::vector<Point> rows_;  // for each thread
  Index nanoseconds_;        // that a call took lately
};

}  // namespace pyneuro::swarm
