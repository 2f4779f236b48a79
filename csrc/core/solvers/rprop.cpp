#include "core/solvers/full_batch.hpp"

namespace pyneuro {

template <class T>
StopReason minimize_rprop(Objective<T>& objective, T* weights, Monitor<T>& monitor) {
  constexpr T kFirstStep = T(0.07), kGrow = T(1.2), kShrink = T(0.5), kLargest = 50;
  constexpr T kSmallest = T(1e-12);  // so that a step can always grow back
  const Index n = objective.size();
  const Buffer<T> gradient(n), last_sign(n), step(n);
  std::fill_n(step.data(), n, kFirstStep);
  objective.evaluate(weights, gradient.data());
  for (Index evaluations = 2;; ++evaluations) {
    for (Index i = 0; i < n; ++i) {
      const T sign = T(gradient[i] > 0) - T(gradient[i] < 0), agreement = sign * last_sign[i];
      const T change = agreement > 0 ? kGrow : agreement < 0 ? kShrink : 1;
      step[i] = std::clamp(step[i] * change, kSmallest, kLargest);
      last_sign[i] = agreement < 0 ? 0 : sign;  // a weight that overshot rests for one turn
      weights[i] -= last_sign[i] * step[i];
    }
    const double loss = objective.evaluate(weights, gradient.data());
    if (const auto reason = end_iteration(monitor, loss, weights, gradient, evaluations))
      return *reason;
  }
}

template StopReason minimize_rprop(Objective<float>&, float*, Monitor<float>&);
template StopReason minimize_rprop(Objective<double>&, double*, Monitor<double>&);

}  // namespace pyneuro
