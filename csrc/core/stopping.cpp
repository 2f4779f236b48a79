#include "core/stopping.hpp"

#include <cmath>

#include "core/watch.hpp"

namespace pyneuro {

const char* name_of(StopReason reason) {
  static const char* const names[] = {"max_iter", "max_fun",    "time_limit", "goal",
                                      "plateau",  "validation", "gradient",   "no_progress",
                                      "damping",  "diverged"};
  return names[static_cast<int>(reason)];
}

template <class T>
Monitor<T>::Monitor(const StopRules& rules, Index size, Validator validator)
    : rules_(rules), validator_(std::move(validator)), best_weights_(validator_ ? size : 0) {}

template <class T>
std::optional<StopReason> Monitor<T>::record(double loss, const T* weights, bool watch_plateau) {
  history_.loss.push_back(loss);
  report_progress({iterations(), loss});
  if (!std::isfinite(loss)) return StopReason::diverged;

  double watched = loss;
  if (validator_) {
    const Validation validation = validator_(weights);
    history_.validation_loss.push_back(watched = validation.loss);
    history_.validation_score.push_back(validation.score);
    if (watched < best_) {
      std::copy_n(weights, best_weights_.size(), best_weights_.data());
      history_.best_iteration = iterations() - 1;
    }
  }
  const bool relative = validator_ || rules_.relative_tol;
  const bool gained = watched < (relative ? best_ * (1 - rules_.tol) : best_ - rules_.tol);
  stalled_ = gained ? 0 : stalled_ + 1;
  if (watched < best_) best_ = watched;

  if (loss <= rules_.goal) return StopReason::goal;
  if (stalled_ > rules_.patience) {
    if (validator_) return StopReason::validation;
    if (watch_plateau) return StopReason::plateau;
  }
  if (iterations() >= rules_.max_iter) return StopReason::max_iter;
  if (time_spent() >= 1) return StopReason::time_limit;
  return std::nullopt;
}

template <class T>
double Monitor<T>::time_spent() const {
  if (std::isinf(rules_.seconds)) return 0;
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count() /
         rules_.seconds;
}

template <class T>
History Monitor<T>::finish(StopReason reason, T* weights) {
  if (history_.best_iteration >= 0)
    std::copy_n(best_weights_.data(), best_weights_.size(), weights);
  history_.reason = reason;
  return std::move(history_);
}

template class Monitor<float>;
template class Monitor<double>;

}  // namespace pyneuro
