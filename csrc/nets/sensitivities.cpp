#include "nets/sensitivities.hpp"

#include <cmath>

#include "core/watch.hpp"

namespace pyneuro {

template <class T>
Sensitivities<T>::Sensitivities(const Network& network, const Dataset& data, Loss loss,
                                Index capacity)
    : network_(network),
      loss_(loss),
      pass_(network, data, capacity),
      root_weights_(pass_.stride()),
      outputs_(network.outputs() * pass_.stride()),
      roots_(outputs_.size()) {}

template <class T>
void Sensitivities<T>::forward(const T* weights, Rows rows) {
  pass_.forward(weights, rows, Keep::slopes);
  pass_.load_targets();
  for (Index i = 0; i < pass_.padded_rows(); ++i)
    root_weights_[i] = std::sqrt(pass_.sample_weights()[i]);
}

// For softmax, S = diag(sqrt p) - p sqrt(p)', which gives diag(p) - pp'. The other losses have a
// diagonal S. Either way roots_ gets the diagonal term, times the root of the row's weight.
template <class T>
void Sensitivities<T>::set_roots() {
  const Kernels<T>& k = kernels<T>();
  const Index units = network_.outputs(), n = pass_.padded_rows(), stride = pass_.stride();
  T* const out = outputs_.data();
  std::copy_n(pass_.outputs(), outputs_.size(), out);
  const auto each = [&](auto root) {
    for (Index row = 0; row < units * stride; row += stride) {
      for (Index i = 0; i < n; ++i) roots_[row + i] = root_weights_[i] * root(row + i);
    }
  };
  switch (loss_.kind) {
    case LossKind::softmax:
      k.softmax(out, units, n, stride);
      return each([&](Index at) { return std::sqrt(out[at]); });
    case LossKind::poisson:
      k.activate(Activation::exp, out, nullptr, units, n, stride);
      return each([&](Index at) { return std::sqrt(out[at]); });
    case LossKind::logistic:
      k.activate(Activation::logistic, out, roots_.data(), units, n, stride);
      return each([&](Index at) { return std::sqrt(roots_[at]); });
    case LossKind::squared_logistic:
      k.activate(Activation::logistic, out, roots_.data(), units, n, stride);
      return each([&](Index at) { return roots_[at]; });
    case LossKind::huber:  // the weights of iteratively reweighted least squares
      return each([&, delta = T(loss_.parameter)](Index at) {
        return std::sqrt(delta / std::max(delta, std::abs(out[at] - pass_.targets()[at])));
      });
    default:
      require(loss_.kind == LossKind::squared, "this loss has no Gauss-Newton matrix");
      return each([](Index) { return T{1}; });
  }
}

template <class T>
void Sensitivities<T>::propagate(const T* weights) {
  const Index units = network_.outputs(), n = pass_.padded_rows(), stride = pass_.stride();
  if (deltas_.empty()) {
    for (const Layer& layer : network_.layers) deltas_.emplace_back(units * layer.outputs * stride);
  }
  set_roots();
  T* const column = pass_.outputs();  // of S
  for (Index k = 0; k < units; ++k) {
    const T* const root = &roots_[k * stride];
    for (Index j = 0; j < units; ++j) {
      const T share = loss_.kind == LossKind::softmax, own = j == k;
      for (Index i = 0; i < n; ++i) {
        column[j * stride + i] = root[i] * (own - share * outputs_[j * stride + i]);
      }
    }
    for (Index l = network_.depth() - 1; l >= 0; --l) {
      const Index size = network_.layers[l].outputs * stride;
      std::copy_n(pass_.delta(l), size, &deltas_[l][k * size]);
      if (l > 0) pass_.propagate(weights, l);
    }
    checkpoint(n * network_.size());
  }
}

template class Sensitivities<float>;
template class Sensitivities<double>;

}  // namespace pyneuro
