#include "swarm/composite.hpp"

namespace pyneuro::swarm {
namespace {

constexpr Index kStepsPerGeneration = 10;
constexpr Breeding kBreeding{.crossover = 0.8, .mutation = 0.1, .octaves = 3};
constexpr double kStill = 1e-4;   // a move of the best point, as a share of a range, that is none
constexpr double kDecades = 2.3;  // by which a restart may shrink the box
constexpr double kFinish = 0.85;  // of the budget; the rest is for refining the best point

}  // namespace

CompositeSwarm::CompositeSwarm(Run& run, const SwarmOptions& options,
                               const std::vector<Point>& starts)
    : ParticleSwarm(run, options, starts),
      ranges_{{0.2, 0.5, 0.5}, {1, 3, 3}, {false, false, false}},
      genes_(3, count_),
      spare_(3, count_),
      fitness_(count_),
      earlier_point_(run.box.low) {
  draw_genes();
  reported_ = mean_;
}

void CompositeSwarm::draw_genes() {
  for (Index i = 0; i < count_; ++i) {
    for (Index j = 0; j < 3; ++j) genes_(j, i) = ranges_.draw(j, run_.random);
  }
  express_genes();
}

void CompositeSwarm::express_genes() {
  double* const traits[] = {inertia_.data(), c1_.data(), c2_.data()};
  for (Index j = 0; j < 3; ++j) {
    std::copy_n(&genes_(j, 0), count_, traits[j]);
    mean_[j] = std::accumulate(traits[j], traits[j] + count_, 0.0) / count_;
  }
  std::fill_n(fitness_.cost.data(), count_, 0.0);
}

void CompositeSwarm::credit(const Scores& scores) {
  const Box& box = run_.box;
  for (Index i = 0; i < count_; ++i) {
    if (best_scores_.cost[i] == kInfinity || !scores[i].beats(best_scores_[i], slack_)) continue;
    double length = 0;
    for (Index j = 0; j < box.dims(); ++j) {
      const double step = (x_(j, i) - best_(j, i)) / box.width(j);
      length += step * step;
    }
    fitness_.cost[i] -= length;
  }
}

// It is far from closing the gap to the best point, or has that point and no longer moves it.
bool CompositeSwarm::has_settled() const {
  const Score now = best_score();
  if (slack_ > 0 || now.violation < earlier_.violation) return false;
  const double gain = earlier_.cost - now.cost;
  if (run_.best.beats(now)) return !(gain > now.cost - run_.best.cost);
  if (run_.progress() > kFinish) return !(gain > 0);
  const Point point = best_point();
  for (Index j = 0; j < run_.box.dims(); ++j) {
    if (std::abs(point[j] - earlier_point_[j]) > kStill * run_.box.width(j)) return false;
  }
  return true;
}

void CompositeSwarm::restart() {
  const bool finishing = run_.progress() > kFinish && !finished_;
  finished_ |= finishing;
  scatter(finishing ? std::vector<Point>{run_.best_point} : std::vector<Point>{});
  const double scale = finishing ? kStill : std::pow(10, -kDecades * run_.random.uniform());
  for (Index j = 0; j < run_.box.dims(); ++j) {
    const double center = run_.best_point[j];
    for (Index i = 0; i < count_; ++i) {
      x_(j, i) = run_.box.clamp(j, center + scale * (x_(j, i) - center));
      velocity_(j, i) *= scale;
    }
  }
  draw_genes();
  steps_ = 0, earlier_ = {};
}

bool CompositeSwarm::advance(const Scores& scores) {
  credit(scores);
  remember(scores);
  if (run_.best.beats(record_)) record_ = run_.best, reported_ = mean_;
  if (++steps_ % kStepsPerGeneration == 0) {
    if (steps_ % (kStepsPerGeneration * (1 + run_.box.dims() / 10)) == 0) {
      if (run_.best.cost < kInfinity && has_settled()) return restart(), true;
      earlier_ = best_score(), earlier_point_ = best_point();
    }
    breed_generation(genes_, fitness_, 0, count_, ranges_, kBreeding, run_.random, spare_);
    std::swap(genes_, spare_);
    express_genes();
  }
  move();
  return true;
}

void CompositeSwarm::keep(Archive& archive) {
  ParticleSwarm::keep(archive);
  archive(genes_, fitness_, steps_, mean_, reported_, record_, earlier_, earlier_point_, finished_);
}

}  // namespace pyneuro::swarm
