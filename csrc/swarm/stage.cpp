#include "swarm/stage.hpp"

#include "core/watch.hpp"

namespace pyneuro::swarm {

void Scores::rank(std::vector<Index>& order, double slack) const {
  const Index count = std::ssize(order);
  if (count <= 160) {  // counting makes no wrong guess at a branch
    return swarm_kernels().rank(cost.data(), violation.data(), count, slack, order.data());
  }
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    const Score first = (*this)[a], second = (*this)[b];
    return first.beats(second, slack) || (a < b && !second.beats(first, slack));
  });
}

void Slack::update(const Scores& scores, Index count, double progress) {
  if (started_ && level_ == 0) return;
  std::vector<double> violations;
  for (Index i = 0; i < count; ++i) {
    if (scores.cost[i] < kInfinity) violations.push_back(scores.violation[i]);
  }
  if (violations.empty()) return;
  const auto middle = violations.begin() + violations.size() / 2;
  std::nth_element(violations.begin(), middle, violations.end());
  if (!started_) first_ = level_ = *middle, started_ = true;
  if (*middle <= level_) level_ *= 0.85;
  level_ = std::min(level_, first_ * std::pow(std::max(0.0, 1 - progress / 0.9), 10));
  if (level_ < 1e-12 * first_) level_ = 0;
}

void spread_points(Run& run, const PointBlock& block, Index count,
                   const std::vector<Point>& starts) {
  const Box& box = run.box;
  for (Index j = 0; j < box.dims(); ++j) {
    for (Index i = 0; i < count; ++i) {
      block(j, i) = box.clamp(j, box.low[j] + box.width(j) * ((i + run.random.uniform()) / count));
    }
    run.random.shuffle(&block(j, 0), count);
    checkpoint(16 * count);
  }
  for (Index i = 0; i < std::ssize(starts); ++i) block.set(i, starts[i].data());
}

}  // namespace pyneuro::swarm
