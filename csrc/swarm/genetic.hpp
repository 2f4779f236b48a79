// The simple genetic algorithm on real numbers.
#pragma once

#include "swarm/particle_swarm.hpp"

namespace pyneuro::swarm {

struct Breeding {
  double crossover;  // the chance that a child has two parents
  double mutation;   // the chance for each gene
  int octaves;       // a mutation spans the gene's range, halved up to this many times
};

// Fills `children` from parents chosen by tournaments of two. None is a plain copy.
void breed_generation(const PointBlock& parents, const Scores& scores, double slack, Index count,
                      const Box& box, const Breeding& breeding, Random& random,
                      const PointBlock& children);

// Each generation replaces the last, but for its best member.
class GeneticAlgorithm final : public Stage {
 public:
  GeneticAlgorithm(Run& run, const SwarmOptions& options, const std::vector<Point>& starts);

  Points points() const override { return genes_.first(count_); }
  bool advance(const Scores& scores) override;
  void keep(Archive& archive) override { archive(genes_, elite_, elite_score_, slack_); }

 private:
  Run& run_;
  const Index count_;
  const Breeding breeding_;
  PointBlock genes_, spare_;
  Scores scores_;
  Point elite_;
  Score elite_score_;
  Slack slack_;
};

}  // namespace pyneuro::swarm
