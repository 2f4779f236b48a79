#include "nets/network.hpp"

#include <cmath>

#include "core/buffer.hpp"
#include "core/random.hpp"

namespace pyneuro {
namespace {

// Gives each unit a random direction of the same length, and spreads the biases so that the units'
// steep regions tile inputs in [-1, 1].
void nguyen_widrow(const Layer& layer, Activation activation, Random& random, double* weights) {
  const double active_range = activation == Activation::logistic ? 4
                              : activation == Activation::tanh   ? 2
                                                                 : 1;
  const double length = 0.7 * active_range * std::pow(layer.outputs, 1.0 / layer.inputs);
  for (Index j = 0; j < layer.outputs; ++j) {
    double* const column = weights + layer.matrix + j;
    double norm_2 = 0;
    for (Index i = 0; i < layer.inputs; ++i) {
      column[i * layer.outputs] = random.normal();
      norm_2 += column[i * layer.outputs] * column[i * layer.outputs];
    }
    for (Index i = 0; i < layer.inputs; ++i)
      column[i * layer.outputs] *= length / std::sqrt(norm_2);
    const double position = layer.outputs > 1 ? 2.0 * j / (layer.outputs - 1) - 1 : 0;
    weights[layer.bias + j] = std::copysign(length, column[0]) * position;
  }
}

}  // namespace

Network::Network(const std::vector<Index>& sizes, Activation hidden_activation)
    : activation(hidden_activation) {
  require(sizes.size() >= 2, "a network needs inputs and outputs");
  Index offset = 0;
  for (std::size_t l = 0; l + 1 < sizes.size(); ++l) {
    require(sizes[l] > 0 && sizes[l + 1] > 0, "a layer needs at least one unit");
    require(1.0 * sizes[l] * sizes[l + 1] < 1e12, "the network is too large");
    layers.push_back({sizes[l], sizes[l + 1], offset, 0});
    offset += sizes[l] * sizes[l + 1];
  }
  for (Layer& layer : layers) layer.bias = offset, offset += layer.outputs;
}

std::vector<double> initial_weights(const Network& network, Init init, double range,
                                    std::uint64_t seed) {
  std::vector<double> weights(network.size());
  Random random(seed);
  for (const Layer& layer : network.layers) {
    if (init == Init::nguyen_widrow && &layer != &network.layers.back()) {
      nguyen_widrow(layer, network.activation, random, weights.data());
      continue;
    }
    // Uniform in +-bound, whose variance is bound^2 / 3.
    const double glorot = network.activation == Activation::logistic ? 2 : 6;
    const double bound = init == Init::uniform ? range
                         : init == Init::he    ? std::sqrt(6.0 / layer.inputs)
                         : init == Init::lecun ? std::sqrt(3.0 / layer.inputs)
                                               : std::sqrt(glorot / (layer.inputs + layer.outputs));
    for (Index i = 0; i < layer.inputs * layer.outputs; ++i) {
      weights[layer.matrix + i] = bound * random.symmetric();
    }
    for (Index j = 0; j < layer.outputs; ++j) weights[layer.bias + j] = bound * random.symmetric();
  }
  return weights;
}

}  // namespace pyneuro
