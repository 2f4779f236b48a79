// Trains a network with any solver.
#pragma once

#include "core/solvers/levenberg_marquardt.hpp"
#include "core/solvers/minibatch.hpp"
#include "nets/weight_swarm.hpp"

namespace pyneuro {

enum class Solver { sgd, adam, rprop, scg, lbfgs, lm, bayes };

struct TrainOptions {
  Solver solver = Solver::adam;
  LossOptions loss;
  StopRules stop;
  MinibatchOptions minibatch;
  DampingOptions damping;
  WeightSwarmOptions swarm;  // which chooses where the solver starts
};

// What the solvers that see all rows in each step need of them.
template <class T>
struct FullBatch {
  Objective<T>& objective;
  std::function<std::unique_ptr<Curvature<T>>()> curvature;
  Index outputs, rows;
  double mean_weight;
};

template <class T>
History minimize_full_batch(const FullBatch<T>& problem, T* weights, const TrainOptions& options,
                            Monitor<T>& monitor);

// Throws unless the data has rows, and the network's inputs and outputs.
void check_fit(const Network& network, const Dataset& data);

// Improves `weights` in place. `validation` may be null. After divergence they are of no use.
template <class T>
History train(const Network& network, T* weights, MinibatchState<T>& state, const Dataset& data,
              const Dataset* validation, const TrainOptions& options);

// out (rows x outputs x inputs) = the derivatives of the last layer's sums by the scaled inputs.
// False if an input is not finite.
bool input_gradients(const Network& network, const double* weights, const Table& x, Affine scaling,
                     double* out);

}  // namespace pyneuro
