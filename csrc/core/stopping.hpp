// The stopping rules that every solver shares, and the record of a run.
#pragma once

#include <chrono>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "core/buffer.hpp"

namespace pyneuro {

enum class StopReason {
  max_iter,
  max_fun,
  time_limit,
  goal,         // the loss reached the goal
  plateau,      // the training loss stopped falling
  validation,   // the validation loss stopped falling
  gradient,     // the gradient vanished
  no_progress,  // no step lowers the loss
  damping,      // no step lowers the loss, however heavily it is damped
  diverged,
};
const char* name_of(StopReason reason);

struct StopRules {
  Index max_iter = 200;
  Index max_fun = std::numeric_limits<Index>::max();
  double seconds = std::numeric_limits<double>::infinity();
  double goal = -1;
  double tol = 1e-4;
  bool relative_tol = false;  // for the training loss; for the validation loss it always is
  Index patience = 10;        // a run ends after more iterations than this without a gain of tol
};

struct Validation {
  double loss, score;
};

struct History {
  std::vector<double> loss, validation_loss, validation_score;
  std::vector<double> swarm_loss;  // of a swarm that came before the solver
  Index best_iteration = -1;       // whose weights were restored, if there was a validation set
  double effective_parameters = 0, penalty = 0;  // as Bayesian regularisation left them
  StopReason reason = StopReason::max_iter;
};

template <class T>
class Monitor {
 public:
  using Validator = std::function<Validation(const T* weights)>;  // may be empty

  Monitor(const StopRules& rules, Index size, Validator validator);

  const StopRules& rules() const { return rules_; }
  double time_spent() const;  // as a share of the limit
  Index iterations() const { return static_cast<Index>(history_.loss.size()); }

  // Notes the end of an iteration, and says if and why the run should end. Only solvers whose loss
  // is noisy ask to have its plateau watched; the others have a gradient test.
  std::optional<StopReason> record(double loss, const T* weights, bool watch_plateau);
  void forgive() { stalled_ = 0; }
  // Restores the weights of the lowest validation loss.
  History finish(StopReason reason, T* weights);

 private:
  const StopRules rules_;
  const Validator validator_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Buffer<T> best_weights_;
  double best_ = std::numeric_limits<double>::infinity();
  Index stalled_ = 0;
  History history_;
};

}  // namespace pyneuro
