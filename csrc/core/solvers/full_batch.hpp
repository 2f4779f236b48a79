// Solvers that follow the gradient over all rows. Each ends when no entry of it exceeds tol.
#pragma once

#include <cmath>

#include "core/objective.hpp"
#include "core/stopping.hpp"

namespace pyneuro {

// Resilient backpropagation without weight backtracking (iRprop-), with MATLAB's step sizes.
template <class T>
StopReason minimize_rprop(Objective<T>& objective, T* weights, Monitor<T>& monitor);

// Moller's scaled conjugate gradient, with MATLAB's sigma and lambda.
template <class T>
StopReason minimize_scg(Objective<T>& objective, T* weights, Monitor<T>& monitor);

// Limited-memory BFGS, with ten pairs and a line search for the weak Wolfe conditions.
template <class T>
StopReason minimize_lbfgs(Objective<T>& objective, T* weights, Monitor<T>& monitor);

// Records an iteration that ended at `loss` and `gradient`, and says if and why the run is over.
template <class T>
std::optional<StopReason> end_iteration(Monitor<T>& monitor, double loss, const T* weights,
                                        const Buffer<T>& gradient, Index evaluations) {
  const auto reason = monitor.record(loss, weights, false);
  if (reason && reason != StopReason::max_iter) return reason;
  const auto flat = [&](T g) { return std::abs(g) <= monitor.rules().tol; };
  if (std::all_of(gradient.data(), gradient.data() + gradient.size(), flat)) {
    return StopReason::gradient;
  }
  return !reason && evaluations >= monitor.rules().max_fun ? StopReason::max_fun : reason;
}

}  // namespace pyneuro
