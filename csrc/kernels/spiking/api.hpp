// The kernels of spiking networks. Like kernels/api.hpp, this header must define no functions.
#pragma once

#include "kernels/api.hpp"

namespace pyneuro {

// pyneuro/spiking/neurons.py derives each model's coefficients. A scripted source has no kernel.
enum class Neuron { current, conductance, delta, izhikevich, poisson, scripted };
constexpr int kNeuronKernels = 5;
constexpr int kCoefficients[kNeuronKernels + 1] = {6, 6, 2, 4, 1, 0};

// Neurons first to first + count - 1 of the network, all of one model.
//
// v is the height above the threshold, where float32 is finest. It is NaN from a spike until the
// neuron is released, so a refractory neuron needs no counter, cannot fire, and ignores jumps.
struct NeuronBlock {
  float *v, *excitation, *inhibition;  // of the whole network, aligned to a cache line
  Index first, count;
  const float* coefficients;  // [coefficient][neuron from `first`], or one for all if stride is 0
  Index stride;
  std::uint64_t key;  // of this step's random numbers
};

// A count is `least`, and one more for each of the ascending `bounds` that a random word exceeds.
struct PoissonCounts {
  const std::int32_t* bounds;
  Index n_bounds, least;
};

struct SpikingKernels {
  // One step. Lists the neurons that fire in ascending order, and returns their number.
  Index (*advance[kNeuronKernels])(const NeuronBlock&, std::uint32_t* fired);
  // to[i] += weight * a Poisson count, for `count` values from `first`.
  void (*add_counts)(float* to, Index first, Index count, const PoissonCounts&, float weight,
                     std::uint64_t key);
  // n values of scale * log(uniform), for n a multiple of 16.
  void (*scaled_logs)(double* out, Index n, double scale, std::uint64_t key);
};

}  // namespace pyneuro
