// The steps of a particle swarm.
#pragma once

#include "kernels/swarm/api.hpp"
#include "kernels/swarm/normals.hpp"

namespace pyneuro {
namespace {

constexpr double kBounce = -0.5;  // of the velocity, at a wall

template <bool OneLeader>
void move_with(const Particles& swarm, Index first, Index count, const Index* guides, Index leader,
               std::uint64_t key) {
  const Particles p = swarm;  // a copy, which no store can alias
  for (Index j = 0; j < p.dims; ++j) {
    double *const x = p.x + j * p.stride, *const velocity = p.velocity + j * p.stride;
    const double* const best = p.best + j * p.stride;
    const Doubles low = splat(p.low[j]), high = splat(p.high[j]), top = splat(p.top_speed[j]);
    const Doubles lead = splat(best[leader]);
    Draws draws(key, 2 * (j * p.stride + first));
    Words words = draws.next();  // drawn a turn ahead, which shortens each turn's chain of results
    for (Index i = first; i < first + count; i += kWidth) {
      Doubles guide = OneLeader ? lead : Doubles{};
      if constexpr (!OneLeader) {
        PYNEURO_UNROLL
        for (int l = 0; l < kWidth; ++l) guide[l] = best[guides[i + l]];
      }
      const auto [r1, r2] = uniforms(words);
      words = draws.next();
      const Doubles here = load(x + i), c1 = load(p.c1 + i), c2 = load(p.c2 + i);
      Doubles v = load(p.inertia + i) * load(velocity + i);
      v = fma(fma(c1, r1, -c1), load(best + i) - here, v);
      v = fma(fma(c2, r2, -c2), guide - here, v);
      v = min(max(v, -top), top);
      const Doubles wanted = here + v, there = min(max(wanted, low), high);
      store(x + i, there);
      store(velocity + i, there == wanted ? v : v * kBounce);
    }
  }
}

void move(const Particles& swarm, Index first, Index count, const Index* guides, Index leader,
          std::uint64_t key) {
  (guides ? move_with<false> : move_with<true>)(swarm, first, count, guides, leader, key);
}

void remember(const Particles& swarm, Index first, Index count, const double* cost,
              const double* violation, double slack) {
  constexpr Index kVectors = 64;
  const Particles p = swarm;
  for (const Index end = first + count; first < end; first += kVectors * kWidth) {
    // Only the vectors in which some particle gained are copied.
    Mask<Doubles> gained[kVectors];
    Index at[kVectors], found = 0;
    for (Index i = first; i < least(end, first + kVectors * kWidth); i += kWidth) {
      const Doubles new_cost = load(cost + i), old_cost = load(p.best_cost + i);
      const Doubles new_excess = load(violation + i), old_excess = load(p.best_violation + i);
      const Doubles now = max(new_excess, splat(slack)), before = max(old_excess, splat(slack));
      const Mask<Doubles> takes = (now < before) | ((now == before) & (new_cost <= old_cost));
      store(p.best_cost + i, takes ? new_cost : old_cost);
      store(p.best_violation + i, takes ? new_excess : old_excess);
      gained[found] = takes, at[found] = i;
      found += sum(keep(takes, constant<Doubles>(1))) > 0;
    }
    for (Index row = 0; row < p.dims * p.stride; row += p.stride) {
      for (Index k = 0; k < found; ++k) {
        double* const best = p.best + row + at[k];
        store(best, gained[k] ? load(p.x + row + at[k]) : load(best));
      }
    }
  }
}

void rank(const double* cost, const double* violation, Index count, double slack, Index* order) {
  Mask<Doubles> lanes{};
  for (int l = 0; l < kWidth; ++l) lanes[l] = l;
  for (Index i = 0; i < count; i += kWidth) {
    const Doubles my_cost = load(cost + i), my_excess = max(load(violation + i), splat(slack));
    Mask<Doubles> ahead{};  // a true comparison is -1
    const auto tally = [&](Index from, Index to, auto cheaper) PYNEURO_LAMBDA {
      for (Index k = from; k < to; ++k) {
        const Doubles excess = max(splat(violation[k]), splat(slack));
        ahead -= (excess < my_excess) | ((excess == my_excess) & cheaper(splat(cost[k]), k));
      }
    };
    const Index end = least(i + kWidth, count);
    tally(0, i, [&](Doubles other, Index) PYNEURO_LAMBDA { return other <= my_cost; });
    tally(i, end, [&](Doubles other, Index k) PYNEURO_LAMBDA {
      return (other < my_cost) | ((other == my_cost) & (lanes > k - i));
    });
    tally(end, count, [&](Doubles other, Index) PYNEURO_LAMBDA { return other < my_cost; });
    for (Index k = i; k < end; ++k) order[ahead[k - i]] = k;
  }
}

}  // namespace
}  // namespace pyneuro
