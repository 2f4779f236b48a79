#include "nets/online.hpp"

#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kStride = 80;  // the kernel reads down columns, so avoid a power of two

}  // namespace

template <class T>
OnlineDescent<T>::OnlineDescent(const Network& network, const Dataset& data, Loss loss,
                                double penalty)
    : network_(network), data_(data), loss_(loss), penalty_(penalty) {
  for (const Layer& layer : network.layers) {
    const Index stride = round_up(layer.outputs, kernels<T>().lanes);
    const Index size = (layer.inputs + 3) * stride;
    layers_.push_back({layer.inputs,
                       layer.outputs,
                       stride,
                       allocate(size),
                       allocate(size),
                       {allocate(stride), allocate(stride)},
                       allocate(stride),
                       allocate(stride)});
  }
  x_ = allocate(network.inputs() * kStride);
  y_ = allocate(network.outputs() * kStride);
  sample_weights_ = allocate(kStride);
  scratch_ = allocate(2 * layers_.back().stride);
}

template <class T>
void OnlineDescent<T>::exchange(T* flat, T* OnlineLayer<T>::* padded, bool to_flat) {
  for (Index l = 0; l < network_.depth(); ++l) {
    const Layer& layer = network_.layers[l];
    for (Index i = 0; i <= layer.inputs; ++i) {
      T* const outer = flat + (i < layer.inputs ? layer.matrix + i * layer.outputs : layer.bias);
      T* const inner = layers_[l].*padded + i * layers_[l].stride;
      std::copy_n(to_flat ? inner : outer, layer.outputs, to_flat ? outer : inner);
    }
  }
}

template <class T>
double OnlineDescent<T>::run(T* weights, Rows rows, const OnlineStep<T>& step) {
  const auto exchange_all = [&](bool to_flat) {
    exchange(weights, &OnlineLayer<T>::weights, to_flat);
    if (step.momentum != 0) exchange(step.velocity, &OnlineLayer<T>::velocity, to_flat);
  };
  const auto block_at = [&](Index first) {
    return rows.slice(first, std::clamp<Index>(rows.count - first, 0, kRows));
  };
  exchange_all(false);
  double loss = 0;
  for (Index first = 0; first < rows.count; first += kRows) {
    const Rows some = block_at(first);
    load_block(data_.x, some, data_.x_scaling, x_, kStride);
    data_.load_targets(some, some.count, y_, sample_weights_, kStride);
    const void* upcoming[kRows * Dataset::kLinesPerRow];
    Index lines = 0;
    data_.for_each_line(block_at(first + kRows),
                        [&](const void* line) { upcoming[lines++] = line; });
    loss += kernels<T>().online({layers_.data(), network_.depth(), network_.activation, loss_, x_,
                                 y_, sample_weights_, some.count, kStride, scratch_, step.rate,
                                 step.momentum, step.nesterov, T(penalty_), upcoming, lines});
    checkpoint(4 * some.count * network_.size());
  }
  exchange_all(true);
  return loss;
}

template class OnlineDescent<float>;
template class OnlineDescent<double>;

}  // namespace pyneuro
