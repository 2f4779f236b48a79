// The statistics from which output weights are solved directly.
#pragma once

#include "core/dataset.hpp"
#include "nets/network.hpp"

namespace pyneuro {

// Let z be a row's last hidden values, then 1, then its targets. `out`, a row-major square, gets
// the sum of weight * z z' over the rows. Sums of several data sets simply add. Without a hidden
// layer, the inputs stand for its values.
template <class T>
void hidden_moments(const Network& network, const T* weights, const Dataset& data, double* out);

}  // namespace pyneuro
