// Runs the online kernel on a padded copy of a network's weights.
#pragma once

#include <vector>

#include "core/dataset.hpp"
#include "core/objective.hpp"
#include "nets/network.hpp"

namespace pyneuro {

template <class T>
class OnlineDescent {
 public:
  OnlineDescent(const Network& network, const Dataset& data, Loss loss, double penalty);
  double run(T* weights, Rows rows, const OnlineStep<T>& step);

 private:
  static constexpr Index kRows = 64;  // loaded at once

  T* allocate(Index size) { return memory_.emplace_back(size).data(); }
  void exchange(T* flat, T* OnlineLayer<T>::* padded, bool to_flat);

  const Network& network_;
  const Dataset& data_;
  const Loss loss_;
  const double penalty_;
  std::vector<Buffer<T>> memory_;
  std::vector<OnlineLayer<T>> layers_;
  T *x_, *y_, *sample_weights_, *scratch_;
};

}  // namespace pyneuro
