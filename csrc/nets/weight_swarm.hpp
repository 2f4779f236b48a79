// Searches a network's flat weight vector with a particle swarm, which needs no gradient.
#pragma once

#include "nets/objective.hpp"

namespace pyneuro {

struct WeightSwarmOptions {
  Index particles = 30;
  Index steps = 0;  // 0 for no swarm
  std::uint64_t seed = 0;
};

// Replaces `weights` by the best that the swarm finds around them, and returns its lowest loss
// after each step. It stops early at `goal`. A weight that is exactly 0 stays so.
template <class T>
std::vector<double> search_weights(const Network& network, T* weights, const Dataset& data,
                                   const LossOptions& loss, double goal,
                                   const WeightSwarmOptions& options);

}  // namespace pyneuro
