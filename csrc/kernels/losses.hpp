// Losses and their derivatives with respect to the last layer's sums. See LossKind.
#pragma once

#include "kernels/activations.hpp"

namespace pyneuro {
namespace {

template <class V>
struct Error {
  V loss, derivative;
};

// Calls body(f), where f(z, t) gives one output's Error. Softmax couples the outputs, and has no f.
template <class V, class Body>
PYNEURO_INLINE void with_loss(Loss loss, Body body) {
  const V half = constant<V>(0.5), one = constant<V>(1), parameter = constant<V>(loss.parameter);
  const auto squared = [=](V e) PYNEURO_LAMBDA { return Error<V>{half * e * e, e}; };
  switch (loss.kind) {
    case LossKind::softmax:
      return;
    case LossKind::logistic:
      return body([=](V z, V t) PYNEURO_LAMBDA {
        const V e = exp_of_small(-abs(z));
        return Error<V>{fma(-z, t, max(V{}, z)) + log(1 + e), (z > 0 ? one : e) / (1 + e) - t};
      });
    case LossKind::squared:
      return body([=](V z, V t) PYNEURO_LAMBDA { return squared(z - t); });
    case LossKind::squared_logistic:
      return body([=](V z, V t) PYNEURO_LAMBDA {
        const V s = sigmoid(z), e = s - t;
        return Error<V>{half * e * e, e * fma(-s, s, s)};
      });
    case LossKind::huber:
      return body([=](V z, V t) PYNEURO_LAMBDA {
        const V e = z - t, clipped = min(parameter, max(-parameter, e));
        return Error<V>{clipped * fma(-half, clipped, e), clipped};
      });
    case LossKind::quantile:
      return body([=](V z, V t) PYNEURO_LAMBDA {
        const V slope = keep(z > t, one) - parameter;
        return Error<V>{slope * (z - t), slope};
      });
    case LossKind::poisson:
      return body([=](V z, V t) PYNEURO_LAMBDA {
        const V e = exp(z) - t;
        return Error<V>{fma(t, log(max(constant<V>(1e-30), t)) - z, e), e};
      });
    case LossKind::delta_logistic:
      return body([=](V z, V t) PYNEURO_LAMBDA { return squared(sigmoid(z) - t); });
    case LossKind::delta_tanh:
      return body([=](V z, V t) PYNEURO_LAMBDA { return squared(tanh(z) - (t + t - 1)); });
    case LossKind::delta_step:
      return body([=](V z, V t) PYNEURO_LAMBDA { return squared(keep(z > 0, one) - t); });
  }
}

template <class T>
Vec<T> softmax_loss(T* z, const T* targets, const T* weight, Index units, Index n, Index stride) {
  Vec<T> total{};
  for (Index i = 0; i < n; i += kLanes<T>) {
    const Vec<T> top = column_maximum(z + i, units, stride), w = load(weight + i);
    Vec<T> shortfall{};  // of the true class's sum from the largest
    for (Index at = i; at < units * stride; at += stride) {
      shortfall = fma(load(targets + at), top - load(z + at), shortfall);
    }
    const Vec<T> norm = exponentiate_column(z + i, top, units, stride), share = 1 / norm;
    for (Index at = i; at < units * stride; at += stride) {
      store(z + at, w * fma(load(z + at), share, -load(targets + at)));
    }
    total = fma(w, shortfall + log(norm), total);
  }
  return total;
}

template <class T>
double loss(Loss loss, T* z, const T* targets, const T* weight, Index units, Index n,
            Index stride) {
  if (loss.kind == LossKind::softmax)
    return sum(softmax_loss(z, targets, weight, units, n, stride));
  Vec<T> total{};
  with_loss<Vec<T>>(loss, [&](auto f) PYNEURO_LAMBDA {
    for (Index i = 0; i < n; i += kLanes<T>) {
      const Vec<T> w = load(weight + i);
      Vec<T> losses{};
      for (Index at = i; at < units * stride; at += stride) {
        const auto error = f(load(z + at), load(targets + at));
        store(z + at, w * error.derivative);
        losses += error.loss;
      }
      total = fma(w, losses, total);
    }
  });
  return sum(total);
}

}  // namespace
}  // namespace pyneuro
