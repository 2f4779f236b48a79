#include <cmath>

#include "capi/guard.hpp"
#include "swarm/search.hpp"

using namespace pyneuro;
using namespace pyneuro::capi;

pyneuro_status pyneuro_minimize(pyneuro_cost cost, void* context, size_t dims, const double* low,
                                const double* high, size_t evaluations, uint64_t seed, double* best,
                                double* best_cost) {
  return guarded([&] {
    require(cost && low && high && best, "cost, low, high and best must not be NULL");
    const Index n = checked_size(dims, "dims");
    swarm::SearchOptions options;
    options.planned = checked_size(evaluations, "evaluations"), options.seed = seed;
    require(n * options.swarm.particles <= swarm::kMostSwarmValues, "there are too many variables");
    swarm::Search search({low, low + n}, {high, high + n}, std::vector<bool>(n), {}, options);
    swarm::PointCost objective([&](double* x, Index) { return cost(x, dims, context); }, 1);
    search.run(objective, [] { return false; });
    std::ranges::copy(search.best_point(), best);
    if (best_cost) *best_cost = search.best_cost();
    if (!std::isfinite(search.best_cost())) {
      throw Failure(PYNEURO_NOT_FINITE, "the cost was not finite at any point that was tried");
    }
  });
}
