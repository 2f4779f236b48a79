// What a solver sees of a model: a function of one flat weight vector.
#pragma once

#include <cstdint>

#include "core/table.hpp"

namespace pyneuro {

template <class T>
class Objective {
 public:
  virtual ~Objective() = default;
  virtual Index size() const = 0;
  // The mean loss over all rows plus the penalty, and unless `gradient` is null, its gradient.
  virtual double evaluate(const T* weights, T* gradient) = 0;
};

// The loss and gradient summed over some rows. The gradient is left as parts to be added in order,
// so that an update can add them as it goes.
template <class T>
struct Sums {
  double loss;
  const T* gradient;
  Index parts, part_stride;
};

template <class T>
struct OnlineStep {
  T rate, momentum;
  bool nesterov;
  T* velocity;
};

// An objective that is a mean over rows: (sum of losses + penalty |w|^2 / 2) / rows, where the norm
// is over the first penalised() weights.
template <class T>
class RowObjective : public Objective<T> {
 public:
  virtual Rows rows() const = 0;
  virtual Index penalised() const = 0;
  virtual double penalty() const = 0;

  // `noise` seeds dropout. `upcoming` are the rows of the next call, to be prefetched.
  virtual Sums<T> accumulate(const T* weights, Rows rows, Rows upcoming, std::uint64_t noise) = 0;

  // A fused form of momentum descent on one row at a time, where there is one. Returns the sum of
  // the losses, each taken before its row's update.
  virtual bool can_descend_online() const = 0;
  virtual double descend_online(T* weights, Rows rows, const OnlineStep<T>& step) = 0;
};

}  // namespace pyneuro
