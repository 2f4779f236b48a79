#include "swarm/genetic.hpp"

#include "core/watch.hpp"

namespace pyneuro::swarm {

void breed_generation(const PointBlock& parents, const Scores& scores, double slack, Index count,
                      const Box& box, const Breeding& breeding, Random& random,
                      const PointBlock& children) {
  const Index dims = box.dims();
  const auto tournament = [&] {
    const Index a = random.below(count), b = random.below(count);
    return scores[b].beats(scores[a], slack) ? b : a;
  };
  // The genes passed over before the next mutation, which is geometrically distributed.
  const double rarity = 1 / std::log1p(-breeding.mutation);
  const auto gap = [&] {
    const double genes = std::log(1 - random.uniform()) * rarity;
    return genes < dims ? static_cast<Index>(genes) : dims;
  };
  for (Index i = 0; i < count; ++i) {
    const auto mutate = [&](Index j) {
      double span = box.width(j) / (Index{1} << random.below(breeding.octaves + 1));
      if (box.integer[j]) span = std::max(span, 1.0);
      children(j, i) = box.clamp(j, children(j, i) + span * random.symmetric());
    };
    const Index mother = tournament();
    children.set(i, parents, mother);
    const bool crossed = random.uniform() < breeding.crossover;
    if (crossed) {  // each gene is drawn between the parents', or up to half their distance beyond
      const Index father = tournament();
      for (Index j = 0; j < dims; ++j) {
        const double way = parents(j, father) - parents(j, mother);
        children(j, i) = box.clamp(j, parents(j, mother) + (0.5 + random.symmetric()) * way);
      }
    }
    Index j = gap();
    if (j == dims && !crossed) mutate(random.below(dims));
    for (; j < dims; j += 1 + gap()) mutate(j);
    checkpoint(64 + 8 * dims);
  }
}

GeneticAlgorithm::GeneticAlgorithm(Run& run, const SwarmOptions& options,
                                   const std::vector<Point>& starts)
    : run_(run),
      count_(options.particles),
      breeding_{options.crossover, options.mutation, 20},
      genes_(run.box.dims(), count_),
      spare_(run.box.dims(), count_),
      scores_(count_),
      elite_(run.box.low) {
  spread_points(run, genes_, count_, starts);
}

bool GeneticAlgorithm::advance(const Scores& scores) {
  slack_.update(scores, count_, run_.progress());
  Index worst = 0;
  for (Index i = 0; i < count_; ++i) {
    scores_.set(i, scores[i]);
    if (scores[worst].beats(scores[i], slack_)) worst = i;
  }
  const Index best = scores.best(count_, slack_);
  if (elite_score_.beats(scores[best], slack_)) {
    genes_.set(worst, elite_.data()), scores_.set(worst, elite_score_);
  } else {
    points().copy(best, elite_.data()), elite_score_ = scores[best];
  }
  if (elite_score_.is_blind()) spread_points(run_, spare_, count_, {});
  else breed_generation(genes_, scores_, slack_, count_, run_.box, breeding_, run_.random, spare_);
  std::swap(genes_, spare_);
  return true;
}

}  // namespace pyneuro::swarm
