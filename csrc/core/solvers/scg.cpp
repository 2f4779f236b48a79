#include <limits>

#include "core/solvers/full_batch.hpp"

namespace pyneuro {

template <class T>
StopReason minimize_scg(Objective<T>& objective, T* weights, Monitor<T>& monitor) {
  // The length of the probe that measures curvature. In float32, 5e-5 would measure rounding.
  constexpr double kSigma = sizeof(T) == 8 ? 5e-5 : 3e-3;
  constexpr double kLargestLambda = 1e20;
  const Kernels<T>& k = kernels<T>();
  const Index n = objective.size();
  Buffer<T> gradient(n), next_gradient(n);
  const Buffer<T> direction(n), trial(n);
  const auto evaluate_at = [&](double step) {
    k.blend(1, weights, T(step), direction.data(), trial.data(), n);
    return objective.evaluate(trial.data(), next_gradient.data());
  };

  double loss = objective.evaluate(weights, gradient.data()), lambda = 5e-7, beta = 0;
  for (Index evaluations = 1;;) {
    k.blend(T(beta), direction.data(), -1, gradient.data(), direction.data(), n);
    double slope = k.dot(direction.data(), gradient.data(), n);
    if (slope >= 0) {
      k.blend(0, gradient.data(), -1, gradient.data(), direction.data(), n);
      slope = -k.dot(gradient.data(), gradient.data(), n);
    }
    const double length_2 = k.dot(direction.data(), direction.data(), n);
    if (!std::isfinite(loss + length_2)) return StopReason::diverged;

    bool moved = false;
    double curvature = 0;  // p'Hp, by a finite difference of gradients
    if (length_2 > 0) {
      const double probe = kSigma / std::sqrt(length_2);
      evaluate_at(probe), ++evaluations;
      k.blend(1, next_gradient.data(), -1, gradient.data(), trial.data(), n);
      curvature = k.dot(direction.data(), trial.data(), n) / probe;
    }
    while (length_2 > 0 && !moved && lambda < kLargestLambda) {
      if (curvature + lambda * length_2 <= 0) lambda = -2 * curvature / length_2;
      const double delta = curvature + lambda * length_2;
      const double next_loss = evaluate_at(-slope / delta);
      ++evaluations;
      const double ratio = 2 * delta * (loss - next_loss) / (slope * slope);  // actual / predicted
      if (ratio >= 0.75) lambda = std::max(lambda / 4, 1e-30);
      // The cap keeps one wild step from ending the run.
      else if (!(ratio >= 0.25)) lambda += delta * (ratio > -9 ? 1 - ratio : 10) / length_2;
      if ((moved = ratio > 0)) loss = next_loss;
    }
    if (moved) {
      std::copy_n(trial.data(), n, weights);
      const double gain = k.dot(next_gradient.data(), next_gradient.data(), n) -
                          k.dot(next_gradient.data(), gradient.data(), n);
      beta = (monitor.iterations() + 1) % n == 0 ? 0 : gain / -slope;
      std::swap(gradient, next_gradient);
    }
    if (const auto reason = end_iteration(monitor, loss, weights, gradient, evaluations))
      return *reason;
    if (!moved) return StopReason::no_progress;
  }
}

template StopReason minimize_scg(Objective<float>&, float*, Monitor<float>&);
template StopReason minimize_scg(Objective<double>&, double*, Monitor<double>&);

}  // namespace pyneuro
