// The loss of a network that predicts several columns at once, discrete and continuous together.
#pragma once

#include <algorithm>
#include <span>

#include "core/dispatch.hpp"

namespace pyneuro {

// Each head is a run of outputs: one for a number (squared error), or one for each state (softmax).
// Where a head's targets are NaN, that row teaches it nothing. As with Kernels::loss, z becomes the
// derivative. The NaN targets become 0.
template <class T>
double joint_loss(std::span<const Index> heads, T* z, T* targets, const T* weight, Index n,
                  Index stride) {
  constexpr Index kRun = 256;
  T known[kRun];
  double total = 0;
  for (const Index units : heads) {
    const Loss loss{units == 1 ? LossKind::squared : LossKind::softmax};
    for (Index first = 0; first < n; first += kRun) {
      const Index count = std::min(kRun, n - first);
      T* const t = targets + first;
      for (Index i = 0; i < count; ++i) known[i] = t[i] == t[i] ? weight[first + i] : 0;
      for (T* row = t; row < t + units * stride; row += stride) {
        for (Index i = 0; i < count; ++i) row[i] = row[i] == row[i] ? row[i] : 0;
      }
      total += kernels<T>().loss(loss, z + first, t, known, units, count, stride);
    }
    z += units * stride, targets += units * stride;
  }
  return total;
}

}  // namespace pyneuro
