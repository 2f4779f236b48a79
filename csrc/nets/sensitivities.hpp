// The factors of a network's Jacobian for one block of rows.
//
// A row's loss has the Hessian S S' with respect to the last layer's sums. Each column k of S is
// propagated back to every layer, as delta_k. The Jacobian's row for (row, k) is then, layer by
// layer, the outer product of the layer's inputs with delta_k.
#pragma once

#include "nets/backprop.hpp"

namespace pyneuro {

template <class T>
class Sensitivities {
 public:
  Sensitivities(const Network& network, const Dataset& data, Loss loss, Index capacity);

  void forward(const T* weights, Rows rows);
  void propagate(const T* weights);  // sets the deltas

  const Backprop<T>& pass() const { return pass_; }
  const T* root_weights() const { return root_weights_.data(); }  // 0 in the spare columns
  // The blocks of delta_0, delta_1, ..., one after another.
  const T* deltas(Index layer) const { return deltas_[layer].data(); }

 private:
  void set_roots();

  const Network& network_;
  const Loss loss_;
  Backprop<T> pass_;
  Buffer<T> root_weights_, outputs_, roots_;
  std::vector<Buffer<T>> deltas_;
};

}  // namespace pyneuro
