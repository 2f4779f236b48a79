#include <limits>

#include "core/solvers/full_batch.hpp"
#include "core/solvers/quasi_newton.hpp"

namespace pyneuro {
namespace {

constexpr Index kPairs = 10;
constexpr double kSufficientFall = 1e-4, kCurvature = 0.9;  // Wolfe's constants
constexpr int kTrials = 40;

template <class T>
class Lbfgs {
 public:
  Lbfgs(Objective<T>& objective, T* weights)
      : objective_(objective),
        weights_(weights),
        n_(objective.size()),
        gradient_(n_),
        direction_(n_),
        trial_(n_),
        trial_gradient_(n_),
        loss_(objective.evaluate(weights, gradient_.data())) {}

  StopReason run(Monitor<T>& monitor) {
    for (;;) {
      bool moved = search();
      if (!moved && !pairs_.empty()) {  // the remembered curvature misled; try the bare gradient
        pairs_.forget();
        moved = search();
      }
      if (const auto reason = end_iteration(monitor, loss_, weights_, gradient_, evaluations_)) {
        return *reason;
      }
      if (!moved) return StopReason::no_progress;
    }
  }

 private:
  double dot(const Buffer<T>& a, const Buffer<T>& b) const {
    return k_.dot(a.data(), b.data(), n_);
  }

  double try_step(double step) {
    k_.blend(1, weights_, T(step), direction_.data(), trial_.data(), n_);
    ++evaluations_;
    return objective_.evaluate(trial_.data(), trial_gradient_.data());
  }

  // Brackets a step between `low` (too short) and `high` (too long). False if none lowers the loss.
  bool search() {
    pairs_.descend(gradient_.data(), direction_.data());
    const double slope = dot(direction_, gradient_);
    if (!(slope < 0)) return false;
    double step = pairs_.empty() ? 1 / std::sqrt(-slope) : 1;
    double low = 0, low_loss = loss_, low_slope = slope, high = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      const double loss = try_step(step);
      if (loss < low_loss && loss <= loss_ + kSufficientFall * step * slope) {
        low_slope = dot(direction_, trial_gradient_);
        if (low_slope >= kCurvature * slope) return accept(loss), true;
        low = step, low_loss = loss;
        step = high > 0 ? (low + high) / 2 : 3 * step;
      } else {
        high = step;  // next, the minimum of the parabola through what is known, kept well inside
        const double width = high - low;
        const double share = -low_slope * width / (2 * (loss - low_loss - low_slope * width));
        step = low + width * (share > 0.1 ? std::min(share, 0.5) : 0.1);
        if (-slope * width < std::numeric_limits<T>::epsilon() * loss_) break;
      }
    }
    if (low > 0) accept(try_step(low));
    return low > 0;
  }

  void accept(double loss) {
    pairs_.add(weights_, trial_.data(), gradient_.data(), trial_gradient_.data());
    std::copy_n(trial_.data(), n_, weights_);
    std::swap(gradient_, trial_gradient_);
    loss_ = loss;
  }

  const Kernels<T>& k_ = kernels<T>();
  Objective<T>& objective_;
  T* const weights_;
  const Index n_;
  Buffer<T> gradient_, direction_, trial_, trial_gradient_;
  double loss_;
  Index evaluations_ = 1;
  QuasiNewton<T> pairs_{n_, kPairs};
};

}  // namespace

template <class T>
StopReason minimize_lbfgs(Objective<T>& objective, T* weights, Monitor<T>& monitor) {
  return Lbfgs<T>(objective, weights).run(monitor);
}

template StopReason minimize_lbfgs(Objective<float>&, float*, Monitor<float>&);
template StopReason minimize_lbfgs(Objective<double>&, double*, Monitor<double>&);

}  // namespace pyneuro
