#include "core/solvers/levenberg_marquardt.hpp"

#include "core/solvers/full_batch.hpp"

namespace pyneuro {
namespace {

constexpr double kSmallestMu = 1e-20;
// trainbr starts as if every weight were effective. That penalty can flatten a network before it
// has found any structure, and zero weights are a fixed point, so this starts weak.
constexpr double kFirstPenalty = 1e-2;

// MacKay's update: alpha = gamma / |w|^2 for the prior, and beta = (n - gamma) / (sum of squared
// errors) for the noise. The penalty is their ratio.
template <class T>
void reestimate(Evidence& evidence, Curvature<T>& curvature, double loss, double norm_2,
                double mass) {
  double penalty = evidence.penalty;
  for (int tries = 0; !curvature.factor(penalty / mass); ++tries) {  // rounding exceeds the penalty
    if (tries == 40) return;
    penalty *= 10;
  }
  const double gamma = std::max(curvature.effective_parameters(), 1e-6);
  const double freedom = std::max(mass * evidence.outputs - gamma, 1.0);
  const double noise = evidence.estimates_noise ? 2 * mass * loss / freedom : 1;
  evidence.effective_parameters = gamma;
  evidence.penalty = std::clamp(noise * gamma / std::max(norm_2, 1e-100), 1e-14, 1e10);
}

}  // namespace

template <class T>
StopReason minimize_lm(Objective<T>& objective, Curvature<T>& curvature, T* weights, double mass,
                       double ridge, const DampingOptions& damping, Evidence* evidence,
                       Monitor<T>& monitor) {
  const Kernels<T>& k = kernels<T>();
  const Index n = objective.size();
  const Buffer<T> gradient(n), trial(n);  // `gradient` includes the evidence's penalty
  Buffer<T> loss_gradient(n), trial_gradient(n);
  const Buffer<double> step(n);
  if (evidence) evidence->penalty = kFirstPenalty;
  const auto prior = [&] { return evidence ? evidence->penalty / mass : 0; };
  const auto total = [&](double loss, const T* w) { return loss + prior() / 2 * k.dot(w, w, n); };
  const auto refresh_gradient = [&] {
    k.blend(1, loss_gradient.data(), T(prior()), weights, gradient.data(), n);
  };

  double loss = objective.evaluate(weights, loss_gradient.data()), mu = damping.mu;
  if (!std::isfinite(loss)) return StopReason::diverged;
  refresh_gradient();
  for (Index evaluations = 1;;) {
    if (!evidence || monitor.iterations() == 0) curvature.linearise(weights);
    bool moved = false;
    while (!moved && mu <= damping.largest) {
      if (curvature.factor(mu / mass + ridge + prior())) {
        std::copy_n(gradient.data(), n, step.data());
        curvature.solve(step.data());
        for (Index i = 0; i < n; ++i) trial[i] = static_cast<T>(weights[i] - step[i]);
        const double trial_loss = objective.evaluate(trial.data(), trial_gradient.data());
        ++evaluations;
        if ((moved = total(trial_loss, trial.data()) < total(loss, weights))) loss = trial_loss;
      }
      mu = moved ? std::max(mu * damping.decrease, kSmallestMu) : mu * damping.increase;
    }
    if (moved) {
      std::copy_n(trial.data(), n, weights);
      std::swap(loss_gradient, trial_gradient);
    }
    if (evidence) {
      if (moved) curvature.linearise(weights);
      reestimate(*evidence, curvature, loss, k.dot(weights, weights, n), mass);
    }
    refresh_gradient();
    // The evidence's penalty changes from step to step, so the record leaves it out.
    const auto reason = end_iteration(monitor, loss, weights, gradient, evaluations);
    if (!moved && (!reason || reason == StopReason::max_iter)) return StopReason::damping;
    if (reason) return *reason;
  }
}

template StopReason minimize_lm(Objective<float>&, Curvature<float>&, float*, double, double,
                                const DampingOptions&, Evidence*, Monitor<float>&);
template StopReason minimize_lm(Objective<double>&, Curvature<double>&, double*, double, double,
                                const DampingOptions&, Evidence*, Monitor<double>&);

}  // namespace pyneuro
