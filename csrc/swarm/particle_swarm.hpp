// The particle swarm, with its rules for inertia and neighbours, and selection and breeding.
#pragma once

#include "swarm/stage.hpp"

namespace pyneuro::swarm {

enum class Topology { global, ring, random };

struct SwarmOptions {
  Index particles = 30;
  // The inertia runs from the first to the second over the run, or if it is adaptive, from the
  // worst particle to the best.
  double inertia_start = 0.7298, inertia_end = 0.7298;
  bool adaptive = false;
  double c1 = 1.49618, c2 = 1.49618;  // the pulls to a particle's own best, and to its guide's
  Topology topology = Topology::global;
  double max_velocity = 0.5;  // as a share of each variable's range
  double selection = 0;       // the share of the worst particles that take the best ones' places
  double crossover = 0;       // each particle's chance of breeding in a step
  double mutation = 0;        // of the genetic algorithm: each gene's chance
};

class ParticleSwarm : public Stage {
 public:
  ParticleSwarm(Run& run, const SwarmOptions& options, const std::vector<Point>& starts);

  Points points() const override { return x_.first(count_); }
  bool advance(const Scores& scores) override;
  void keep(Archive& archive) override;

  // The caller may move the particles, as to a nearby minimum, before it gives their scores.
  const PointBlock& positions() const { return x_; }
  Score best_score() const { return best_scores_[leader_]; }
  Point best_point() const;

 protected:
  void remember(const Scores& scores);
  void move();
  void scatter(const std::vector<Point>& starts);  // starts afresh

  Run& run_;
  SwarmOptions options_;
  const Index count_;
  PointBlock x_, velocity_, best_;
  Scores best_scores_;
  Buffer<double> inertia_, c1_, c2_;  // for each particle
  Slack slack_;

 private:
  template <class Job>
  void in_parts(Job job) const;
  void set_inertia();
  void select();
  void breed();
  void choose_guides();

  bool may_flush_ = true;  // denormal numbers, which a denormal bound rules out
  Point top_speed_;
  const Particles particles_;
  std::vector<Index> guides_, order_;
  Index leader_ = 0;
  std::uint64_t links_;  // the seed of the random topology
};

}  // namespace pyneuro::swarm
