// Stochastic gradient descent with momentum, and Adam.
#pragma once

#include <cstdint>

#include "core/objective.hpp"
#include "core/stopping.hpp"

namespace pyneuro {

enum class Schedule {
  constant,
  invscaling,  // rate / (rows seen + 1)^power_t, set after each epoch
  adaptive,    // divided by 5 whenever the run would stop for lack of progress
  cosine,      // half a cosine, from the rate to 0 at max_iter
  one_cycle,   // a rise from rate / 25 over the first quarter, then half a cosine
};

struct MinibatchOptions {
  bool adam = true;
  Index batch_size = 200;
  bool shuffle = true;
  Schedule schedule = Schedule::constant;
  double rate = 1e-3, power_t = 0.5;
  double min_rate = 1e-6;  // where the adaptive schedule ends
  double momentum = 0.9;
  bool nesterov = true;
  double beta_1 = 0.9, beta_2 = 0.999, epsilon = 1e-8;
  double weight_decay = 0;  // decoupled from the gradient, as in AdamW
  std::uint64_t seed = 0;
};

// What carries over from one call to the next. The moments have one entry per weight, and only
// Adam uses the second.
template <class T>
struct MinibatchState {
  T* first = nullptr;
  T* second = nullptr;
  Index steps = 0, rows_seen = 0;
};

template <class T>
StopReason minimize_minibatch(RowObjective<T>& objective, T* weights, MinibatchState<T>& state,
                              const MinibatchOptions& options, Monitor<T>& monitor);

}  // namespace pyneuro
