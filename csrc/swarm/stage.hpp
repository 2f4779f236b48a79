// A search is a series of stages. Each proposes points, and is told how they fared.
#pragma once

#include <limits>
#include <numeric>
#include <vector>

#include "core/dispatch.hpp"
#include "core/random.hpp"
#include "kernels/swarm/api.hpp"
#include "swarm/archive.hpp"

namespace pyneuro::swarm {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline const SwarmKernels& swarm_kernels() { return kernel_table<SwarmKernels>(); }

using Point = std::vector<double>;

// A view of points in a block. Kernels may read a vector's width past its end.
struct Points {
  const double* data;
  Index dims, count, stride;

  double operator()(Index variable, Index i) const { return data[variable * stride + i]; }
  void copy(Index i, double* out) const {
    for (Index j = 0; j < dims; ++j) out[j] = (*this)(j, i);
  }
};

class PointBlock {
 public:
  PointBlock(Index dims, Index capacity)
      : dims_(dims),
        stride_(block_stride<double>(capacity)),
        values_(dims * stride_ + kBlockAlign) {}

  double* data() const { return values_.data(); }
  Index size() const { return dims_ * stride_; }
  Index stride() const { return stride_; }
  double& operator()(Index variable, Index i) const { return values_[variable * stride_ + i]; }
  Points first(Index count) const { return {data(), dims_, count, stride_}; }
  void set(Index i, const double* point) const {
    for (Index j = 0; j < dims_; ++j) (*this)(j, i) = point[j];
  }
  void set(Index i, const PointBlock& from, Index source) const {
    for (Index j = 0; j < dims_; ++j) (*this)(j, i) = from(j, source);
  }

 private:
  Index dims_, stride_;
  Buffer<double> values_;
};

// The variables that are free to vary. An integer one has half a unit added at each end, and is
// rounded only on its way to the objective.
struct Box {
  Point low, high;
  std::vector<bool> integer;

  Index dims() const { return std::ssize(low); }
  double width(Index j) const { return high[j] - low[j]; }
  double clamp(Index j, double x) const { return x > low[j] ? std::min(x, high[j]) : low[j]; }
  double draw(Index j, Random& random) const {
    return clamp(j, low[j] + width(j) * random.uniform());
  }
  double rounded(Index j, double x) const {
    return integer[j] ? std::clamp(std::floor(x + 0.5), low[j] + 0.5, high[j] - 0.5) : x;
  }
};

// Neither is NaN. The violation is 0 where all constraints hold.
struct Score {
  static constexpr double kLargestViolation = 1e100, kLost = 1e101;
  double cost = kInfinity, violation = kInfinity;

  // A cost that is not finite ranks below every finite one. Among such points, the violation still
  // leads the way to the feasible region.
  static Score of(double cost, double violation) {
    violation = violation < kLargestViolation ? std::max(violation, 0.0) : kLargestViolation;
    return std::isfinite(cost) ? Score{cost, violation} : Score{kInfinity, kLost * (1 + violation)};
  }
  bool is_blind() const { return violation == kLost; }  // nothing says which way to go

  // The smaller violation wins, and then the lower cost. Violations up to `slack` are forgiven.
  bool beats(Score other, double slack = 0) const {
    const double mine = std::max(violation, slack), theirs = std::max(other.violation, slack);
    return mine < theirs || (mine == theirs && cost < other.cost);
  }
  // One number that ranks the points near `base`: their cost if it is feasible, or else their
  // violation.
  double merit(Score base) const {
    return base.violation > 0 ? violation : violation > 0 ? kInfinity : cost;
  }
  void keep(Archive& archive) { archive(cost, violation); }
};

struct Scores {
  explicit Scores(Index count) : cost(count + kBlockAlign), violation(count + kBlockAlign) {}

  Score operator[](Index i) const { return {cost[i], violation[i]}; }
  void set(Index i, Score score) const { cost[i] = score.cost, violation[i] = score.violation; }
  Index best(Index count, double slack) const {
    Index found = 0;
    Score top = (*this)[0];
    for (Index i = 1; i < count; ++i) {
      if ((*this)[i].beats(top, slack)) found = i, top = (*this)[i];
    }
    return found;
  }
  // Fills `order` with the numbers of that many points, the best first.
  void rank(std::vector<Index>& order, double slack) const;
  void keep(Archive& archive) { archive.ordered(cost), archive.ordered(violation); }

  Buffer<double> cost, violation;
};

// What the stages of one search share.
struct Run {
  Box box;
  Random random;
  Index planned;  // the evaluations over which schedules run
  Index evaluations = 0;
  Score best{};
  Point best_point = box.low;

  double progress() const { return std::min(1.0, 1.0 * evaluations / planned); }
};

class Stage {
 public:
  virtual ~Stage() = default;
  virtual Points points() const = 0;  // to be evaluated next
  // Takes their scores, and prepares the next points. False if the stage has nothing more to try.
  virtual bool advance(const Scores& scores) = 0;
  virtual void keep(Archive& archive) = 0;
};

// How much violation a population is forgiven. Without it, the first points to meet an equality
// would hold the rest in place. It shrinks whenever most points are within it, and ends at 0.
class Slack {
 public:
  operator double() const { return level_; }
  void update(const Scores& scores, Index count, double progress);
  void withdraw() { level_ = 0; }
  void keep(Archive& archive) { archive(started_, first_, level_); }

 private:
  bool started_ = false;
  double first_ = 0, level_ = 0;
};

// A Latin hypercube: in each variable, one point falls into each of `count` equal parts. The first
// points are then replaced by `starts`.
void spread_points(Run& run, const PointBlock& block, Index count,
                   const std::vector<Point>& starts);

}  // namespace pyneuro::swarm
