// A feed-forward network is this shape and one flat weight vector: every layer's matrix (inputs x
// outputs, row-major) in order, then every layer's biases.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/api.hpp"

namespace pyneuro {

struct Layer {
  Index inputs, outputs;
  Index matrix, bias;  // offsets in the weight vector
};

struct Network {
  // `sizes` runs from the inputs to the outputs.
  Network(const std::vector<Index>& sizes, Activation hidden_activation);

  Index inputs() const { return layers.front().inputs; }
  Index outputs() const { return layers.back().outputs; }
  Index depth() const { return static_cast<Index>(layers.size()); }
  Index matrix_size() const { return layers.front().bias; }
  Index size() const { return layers.back().bias + outputs(); }

  std::vector<Layer> layers;
  Activation activation;
};

enum class Init { glorot, he, lecun, nguyen_widrow, uniform };

// Starting weights, drawn in float64 so that both precisions start alike. `range` is for `uniform`.
std::vector<double> initial_weights(const Network& network, Init init, double range,
                                    std::uint64_t seed);

}  // namespace pyneuro
