// A swarm whose w, c1 and c2 are tuned by a genetic algorithm while it flies.
//
// Each particle flies with its own three numbers, so the tuning costs no evaluations. Their fitness
// is the squared length of the steps by which the particle bettered its own best. Counting the
// gains themselves would breed timid particles, whose short steps seldom fail.
//
// A swarm that has settled is scattered again, at a random scale around the best point.
#pragma once

#include <array>

#include "swarm/genetic.hpp"

namespace pyneuro::swarm {

class CompositeSwarm final : public ParticleSwarm {
 public:
  CompositeSwarm(Run& run, const SwarmOptions& options, const std::vector<Point>& starts);

  bool advance(const Scores& scores) override;
  void keep(Archive& archive) override;

  // The swarm's mean w, c1 and c2 when it last improved on the best point.
  std::array<double, 3> coefficients() const { return reported_; }

 private:
  void draw_genes();
  void express_genes();
  void credit(const Scores& scores);
  bool has_settled() const;
  void restart();

  const Box ranges_;
  PointBlock genes_, spare_;
  Scores fitness_;
  Index steps_ = 0;
  std::array<double, 3> mean_{}, reported_{};
  Score record_, earlier_;  // the search's best when last reported; the swarm's, a while ago
  Point earlier_point_;
  bool finished_ = false;
};

}  // namespace pyneuro::swarm
