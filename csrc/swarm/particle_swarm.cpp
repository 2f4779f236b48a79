#include "swarm/particle_swarm.hpp"

#include "core/float_mode.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro::swarm {
namespace {

constexpr Index kValuesPerThread = 4096;
constexpr int kInformed = 3;  // by each particle, in the random topology

}  // namespace

ParticleSwarm::ParticleSwarm(Run& run, const SwarmOptions& options,
                             const std::vector<Point>& starts)
    : run_(run),
      options_(options),
      count_(options.particles),
      x_(run.box.dims(), count_),
      velocity_(run.box.dims(), count_),
      best_(run.box.dims(), count_),
      best_scores_(count_),
      inertia_(x_.stride()),
      c1_(x_.stride()),
      c2_(x_.stride()),
      top_speed_(run.box.dims()),
      particles_{run.box.dims(),
                 x_.stride(),
                 x_.data(),
                 velocity_.data(),
                 best_.data(),
                 best_scores_.cost.data(),
                 best_scores_.violation.data(),
                 inertia_.data(),
                 c1_.data(),
                 c2_.data(),
                 run.box.low.data(),
                 run.box.high.data(),
                 top_speed_.data()},
      guides_(x_.stride()),
      order_(count_),
      links_(run.random.next()) {
  for (Index j = 0; j < run.box.dims(); ++j) {
    top_speed_[j] = options.max_velocity * run.box.width(j);
    for (const double bound : {run.box.low[j], run.box.high[j]}) {
      may_flush_ &= std::fpclassify(bound) != FP_SUBNORMAL;
    }
  }
  std::fill_n(inertia_.data(), count_, options.inertia_start);
  std::fill_n(c1_.data(), count_, options.c1);
  std::fill_n(c2_.data(), count_, options.c2);
  scatter(starts);
}

// Each particle sets out towards a random point, at half the distance a step.
void ParticleSwarm::scatter(const std::vector<Point>& starts) {
  spread_points(run_, x_, count_, starts);
  for (Index j = 0; j < run_.box.dims(); ++j) {
    for (Index i = 0; i < count_; ++i) {
      velocity_(j, i) = (run_.box.draw(j, run_.random) - x_(j, i)) / 2;
    }
    checkpoint(8 * count_);
  }
  for (Index i = 0; i < count_; ++i) best_scores_.set(i, {});
  slack_ = {};
}

// No sum runs across particles, so the cut changes no bit.
template <class Job>
void ParticleSwarm::in_parts(Job job) const {
  const Index most = std::min(x_.size() / kValuesPerThread, ceil_div(count_, kBlockAlign));
  const Index parts = most > 1 ? std::min<Index>(most, num_threads()) : 1;
  parallel_for(parts, [&](Index part, Index) { job(part_of(count_, parts, part, kBlockAlign)); });
}

bool ParticleSwarm::advance(const Scores& scores) {
  remember(scores);
  if (options_.adaptive || options_.selection > 0) scores.rank(order_, slack_);
  set_inertia();
  select();
  breed();
  move();
  return true;
}

void ParticleSwarm::remember(const Scores& scores) {
  const Score before = best_score();
  in_parts([&](Range part) {
    swarm_kernels().remember(particles_, part.first, part.count, scores.cost.data(),
                             scores.violation.data(), slack_);
  });
  slack_.update(best_scores_, count_, run_.progress());
  leader_ = best_scores_.best(count_, slack_);
  if (options_.topology == Topology::random && !best_score().beats(before, slack_)) {
    links_ = run_.random.next();
  }
}

void ParticleSwarm::set_inertia() {
  const double start = options_.inertia_start, change = options_.inertia_end - start;
  if (options_.adaptive) {
    for (Index rank = 0; rank < count_; ++rank) {
      inertia_[order_[rank]] = start + change * (count_ - 1 - rank) / (count_ - 1);
    }
  } else if (change != 0) {
    std::fill_n(inertia_.data(), count_, start + change * run_.progress());
  }
}

// Angeline's selection. Those that are replaced keep their own best points.
void ParticleSwarm::select() {
  const auto replaced = static_cast<Index>(options_.selection * count_);
  for (Index rank = 0; rank < replaced; ++rank) {
    const Index good = order_[rank], bad = order_[count_ - replaced + rank];
    x_.set(bad, x_, good), velocity_.set(bad, velocity_, good);
  }
}

// The breeding of Lovbjerg, Rasmussen and Krink. Children lie between their parents, and replace
// them. Each flies along the sum of the parents' velocities, at its own parent's speed.
void ParticleSwarm::breed() {
  if (options_.crossover == 0) return;
  const Box& box = run_.box;
  Index pool = 0;
  for (Index i = 0; i < count_; ++i) {
    order_[pool] = i;
    pool += run_.random.uniform() < options_.crossover;
  }
  run_.random.shuffle(order_.data(), pool);
  for (Index k = 0; k + 1 < pool; k += 2) {
    const Index a = order_[k], b = order_[k + 1];
    double speed_a = 0, speed_b = 0, speed_sum = 0;  // squared, and in shares of the ranges
    for (Index j = 0; j < box.dims(); ++j) {
      const double shift = run_.random.uniform() * (x_(j, b) - x_(j, a));
      x_(j, a) += shift, x_(j, b) -= shift;
      const double u = velocity_(j, a) / box.width(j), v = velocity_(j, b) / box.width(j);
      speed_a += u * u, speed_b += v * v, speed_sum += (u + v) * (u + v);
    }
    if (!(speed_sum > 1e-200)) continue;
    const double share_a = std::sqrt(speed_a / speed_sum), share_b = std::sqrt(speed_b / speed_sum);
    for (Index j = 0; j < box.dims(); ++j) {
      const double sum = velocity_(j, a) + velocity_(j, b);
      velocity_(j, a) = share_a * sum, velocity_(j, b) = share_b * sum;
    }
  }
}

void ParticleSwarm::choose_guides() {
  const auto inform = [&](Index listener, Index speaker) {
    Index& guide = guides_[listener];
    guide = best_scores_[speaker].beats(best_scores_[guide], slack_) ? speaker : guide;
  };
  std::iota(guides_.begin(), guides_.begin() + count_, 0);
  Random links(links_);
  for (Index i = 0; i < count_; ++i) {
    if (options_.topology == Topology::ring) {
      inform(i, i == 0 ? count_ - 1 : i - 1), inform(i, i + 1 == count_ ? 0 : i + 1);
    } else {
      for (int k = 0; k < kInformed; ++k) inform(links.below(count_), i);
    }
  }
}

void ParticleSwarm::move() {
  if (best_score().is_blind()) return scatter({});
  const bool global = options_.topology == Topology::global;
  if (!global) choose_guides();
  const std::uint64_t key = run_.random.next();
  // A resting particle's velocity decays through the denormal range.
  const FloatMode mode(may_flush_ ? FloatMode::flushing_denormals() : FloatMode::current());
  in_parts([&](Range part) {
    swarm_kernels().move(particles_, part.first, part.count, global ? nullptr : guides_.data(),
                         leader_, key);
  });
  checkpoint(8 * x_.size());
}

Point ParticleSwarm::best_point() const {
  Point point(run_.box.dims());
  best_.first(count_).copy(leader_, point.data());
  return point;
}

void ParticleSwarm::keep(Archive& archive) {
  archive(x_, velocity_, best_, best_scores_, inertia_, c1_, c2_, slack_, links_);
  archive.within(leader_, 0, count_ - 1);
}

}  // namespace pyneuro::swarm
