// The forward and backward passes over one block of rows, with one thread's memory for them.
#pragma once

#include <vector>

#include "core/dataset.hpp"
#include "nets/network.hpp"

namespace pyneuro {

struct Dropout {
  double share = 0;
  std::uint64_t key = 0;
  Index first = 0;  // the block's position in its batch
};

enum class Keep { nothing, for_backward, slopes };

template <class T>
class Backprop {
 public:
  Backprop(const Network& network, const Dataset& data, Index capacity);

  // Leaves the last layer's sums in outputs().
  // False if an input is not finite.
  bool forward(const T* weights, Rows rows, Keep keep, Dropout dropout = {});
  void load_targets();
  // Returns the weighted sum of the losses, and replaces outputs() by their derivatives.
  double loss(Loss loss);
  // Sets delta(layer - 1) from delta(layer); for layer 0, sets `input_delta`.
  void propagate(const T* weights, Index layer, T* input_delta = nullptr);
  // Propagates outputs() back, and writes the gradient or adds to it.
  void backward(const T* weights, T* gradient, bool add);

  // A row of ones, the input of the bias, follows each layer's inputs.
  T* input(Index layer) const { return values_[layer].data(); }
  T* outputs() const { return values_.back().data(); }
  // The derivative with respect to a layer's sums.
  T* delta(Index layer) const {
    return layer + 1 == network_.depth() ? outputs() : deltas_[layer].data();
  }
  const T* slope(Index layer) const { return slopes_[layer].data(); }
  const T* targets() const { return targets_.data(); }
  const T* sample_weights() const { return sample_weights_.data(); }
  Index stride() const { return stride_; }
  Index padded_rows() const { return n_; }

 private:
  void matrix_gradient(Index layer, T* gradient, bool add);

  const Kernels<T>& k_ = kernels<T>();
  const Network& network_;
  const Dataset& data_;
  const Index stride_;
  std::vector<Buffer<T>> values_, slopes_, deltas_;  // blocks; values_[0] holds the inputs
  Buffer<T> raw_, targets_, sample_weights_, row_major_;
  Rows rows_;
  Index n_ = 0;
  bool has_slopes_ = false;
};

}  // namespace pyneuro
