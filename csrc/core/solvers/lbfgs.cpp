#include <deque>
#include <limits>

#include "core/solvers/full_batch.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr std::size_t kPairs = 10;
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
        pairs_.clear();
        moved = search();
      }
      if (const auto reason = end_iteration(monitor, loss_, weights_, gradient_, evaluations_)) {
        return *reason;
      }
      if (!moved) return StopReason::no_progress;
    }
  }

 private:
  struct Pair {
    Buffer<T> s, y;  // the change in the weights, and in the gradient
    double sy = 0, alpha = 0;
  };

  double dot(const Buffer<T>& a, const Buffer<T>& b) const {
    return k_.dot(a.data(), b.data(), n_);
  }
  void add_to_direction(double keep, double factor, const Buffer<T>& v) {
    k_.blend(T(keep), direction_.data(), T(factor), v.data(), direction_.data(), n_);
    checkpoint(16 * n_);
  }

  // The two-loop recursion.
  void choose_direction() {
    k_.blend(0, gradient_.data(), -1, gradient_.data(), direction_.data(), n_);
    if (pairs_.empty()) return;
    for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair) {
      pair->alpha = dot(pair->s, direction_) / pair->sy;
      add_to_direction(1, -pair->alpha, pair->y);
    }
    add_to_direction(pairs_.back().sy / dot(pairs_.back().y, pairs_.back().y), 0, gradient_);
    for (const Pair& pair : pairs_) {
      add_to_direction(1, pair.alpha - dot(pair.y, direction_) / pair.sy, pair.s);
    }
  }

  double try_step(double step) {
    k_.blend(1, weights_, T(step), direction_.data(), trial_.data(), n_);
    ++evaluations_;
    return objective_.evaluate(trial_.data(), trial_gradient_.data());
  }

  // Brackets a step between `low` (too short) and `high` (too long). False if none lowers the loss.
  bool search() {
    choose_direction();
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
    Pair pair;
    if (pairs_.size() == kPairs) pair = std::move(pairs_.front()), pairs_.pop_front();
    else pair = {Buffer<T>(n_), Buffer<T>(n_)};
    k_.blend(1, trial_.data(), -1, weights_, pair.s.data(), n_);
    k_.blend(1, trial_gradient_.data(), -1, gradient_.data(), pair.y.data(), n_);
    pair.sy = dot(pair.s, pair.y);
    if (pair.sy > 1e-10 * dot(pair.y, pair.y)) pairs_.push_back(std::move(pair));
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
  std::deque<Pair> pairs_;
};

}  // namespace

template <class T>
StopReason minimize_lbfgs(Objective<T>& objective, T* weights, Monitor<T>& monitor) {
  return Lbfgs<T>(objective, weights).run(monitor);
}

template StopReason minimize_lbfgs(Objective<float>&, float*, Monitor<float>&);
template StopReason minimize_lbfgs(Objective<double>&, double*, Monitor<double>&);

}  // namespace pyneuro
