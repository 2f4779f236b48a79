// The names by which Python and model files call the activations.
#pragma once

#include <stdexcept>
#include <string>

#include "kernels/api.hpp"

namespace pyneuro {

// In the order of the enumeration.
inline constexpr const char* kActivationNames[] = {"identity", "logistic", "tanh",        "relu",
                                                   "silu",     "exp",      "log_logistic"};

inline Activation parse_activation(const std::string& name) {
  for (const char* const& known : kActivationNames) {
    if (name == known) return static_cast<Activation>(&known - kActivationNames);
  }
  throw std::invalid_argument("unknown activation '" + name + "'");
}

}  // namespace pyneuro
