// The vector kernels of the swarm. Points are held as a block: a row for each variable, and a
// column for each point.
#pragma once

#include "kernels/api.hpp"

namespace pyneuro {

enum class TestFunction { sphere, rosenbrock, rastrigin, griewank, ackley };

struct Particles {
  Index dims, stride;
  double *x, *velocity, *best;           // blocks
  double *best_cost, *best_violation;    // for each particle
  const double *inertia, *c1, *c2;       // likewise
  const double *low, *high, *top_speed;  // for each variable
};

struct SwarmKernels {
  // v = w v + c1 r1 (own best - x) + c2 r2 (guide's best - x), then x += v, with both clamped. With
  // null `guides` all follow `leader`. r1 and r2 are a hash of the key, variable and particle.
  void (*move)(const Particles&, Index first, Index count, const Index* guides, Index leader,
               std::uint64_t key);
  // Each particle that is no worse than its best, with violations up to `slack` forgiven, takes its
  // place. `cost` and `violation` are indexed by particle.
  void (*remember)(const Particles&, Index first, Index count, const double* cost,
                   const double* violation, double slack);
  // The numbers of the points from best to worst, in time that grows with the square of `count`.
  void (*rank)(const double* cost, const double* violation, Index count, double slack,
               Index* order);
  // n standard normal numbers, where n is a multiple of kBlockAlign.
  void (*normals)(double* out, Index n, std::uint64_t key);
  // `frequency` is for Griewank's function: 1 / (2 pi sqrt(j + 1)) for each variable j.
  void (*test_function)(TestFunction, const double* x, Index dims, Index count, Index stride,
                        const double* frequency, double* cost);
  // For each column of a block: the row of its first maximum, that maximum, and the next largest.
  void (*top_two)(const double* block, Index rows, Index n, Index stride, double* which,
                  double* first, double* second);
  // Row c of `out` is each column's distance to row c of the row-major `centers`.
  void (*distances)(const double* block, Index cols, Index n, Index stride, const double* centers,
                    Index count, double* out);
};

}  // namespace pyneuro
