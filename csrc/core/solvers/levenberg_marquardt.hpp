// Levenberg-Marquardt, optionally with Bayesian regularisation.
#pragma once

#include "core/linalg/cholesky.hpp"
#include "core/objective.hpp"
#include "core/stopping.hpp"

namespace pyneuro {

// The Gauss-Newton matrix G = J'J of an objective's mean loss. It is held as a Gram matrix with the
// same non-zero eigenvalues: G itself, or JJ' if that is smaller.
template <class T>
class Curvature {
 public:
  explicit Curvature(Index order) : order_(order), gram_(order * order), cholesky_(order) {}
  virtual ~Curvature() = default;

  virtual void linearise(const T* weights) = 0;
  // False if G + damping I is not positive definite to working precision.
  bool factor(double damping) { return cholesky_.factor(gram_.data(), order_, damping_ = damping); }
  // These two use the last factorisation.
  virtual void solve(double* vector) = 0;  // multiplies by inv(G + damping I)
  double effective_parameters() const { return order_ - damping_ * cholesky_.inverse_trace(); }

 protected:
  const Index order_;
  Buffer<double> gram_;  // row-major; only the upper triangle counts
  Cholesky cholesky_;
  double damping_ = 0;
};

// The damping is added to J'J summed over the rows, as in MATLAB's trainlm.
struct DampingOptions {
  double mu = 1e-3, decrease = 0.1, increase = 10, largest = 1e10;
};

// What Bayesian regularisation needs to know of the data, and what it finds.
struct Evidence {
  Index outputs = 1;
  bool estimates_noise = true;  // false if the loss is already a log likelihood
  double effective_parameters = 0;
  double penalty = 0;  // on the summed loss: penalty |w|^2 / 2, biases included
};

// `mass` is the number of rows that the objective's mean stands for, and `ridge` the curvature that
// its own penalty adds. With `evidence`, a further penalty is re-estimated after every step.
template <class T>
StopReason minimize_lm(Objective<T>& objective, Curvature<T>& curvature, T* weights, double mass,
                       double ridge, const DampingOptions& damping, Evidence* evidence,
                       Monitor<T>& monitor);

}  // namespace pyneuro
