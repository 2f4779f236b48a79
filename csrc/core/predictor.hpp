// A prediction is a list of plain steps. This runs such a list, block by block.
//
// A dense layer computes in the precision of its weights. Every other step takes the precision of
// the next dense layer, or after the last one, of the output. Members and block steps get float64
// inputs.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "core/block_step.hpp"
#include "core/features.hpp"
#include "core/table.hpp"

namespace pyneuro {

class Predictor {
 public:
  explicit Predictor(Index inputs);

  Index inputs() const { return inputs_; }
  Index outputs() const { return outputs_; }

  // Each of these appends a step, and copies its arrays.
  void add_scale(const double* center, const double* factor);    // (x - center) * factor
  void add_unscale(const double* factor, const double* offset);  // x * factor + offset
  template <class T>
  void add_dense(const T* weights, const T* bias, Index outputs);  // weights: inputs x outputs
  void add_activation(Activation activation);
  void add_softmax();
  void add_features(const Features& features);
  // The weighted sum of the members' outputs. They are shared, and must gain no further steps.
  void add_sum(std::vector<std::shared_ptr<Predictor>> members, std::vector<double> weights);
  // The members' outputs side by side. One without steps passes its inputs on.
  void add_join(std::vector<std::shared_ptr<Predictor>> members);
  void add_block_step(std::shared_ptr<const BlockStep> step);

  // These may be called from many threads at once. They return false if an input is not finite, or
  // too large to compute with.
  template <class Out>
  bool run(const Table& x, Out* out) const;                // out: rows x outputs
  bool classify(const Table& x, std::int64_t* out) const;  // the index of each row's largest output
  // What enters the final softmax or, with `normalise`, the logarithm of what leaves it.
  bool logits(const Table& x, bool normalise, double* out) const;

  // Multiply-adds for one row, roughly.
  Index cost() const { return cost_; }

  struct Rescale {
    std::vector<double> center, factor, offset;
  };
  template <class T>
  struct Dense {
    Index inputs, outputs;
    Buffer<T> weights, bias;
    Finish finish;
  };
  struct Softmax {};
  struct Sum {
    std::vector<std::shared_ptr<Predictor>> members;
    std::vector<double> weights;
    std::vector<bool> reuses;  // whether a member takes over the features of the one before
  };
  struct Join {
    std::vector<std::shared_ptr<Predictor>> members;
    Index outputs;
  };
  using Custom = std::shared_ptr<const BlockStep>;
  using Step = std::variant<Rescale, Dense<float>, Dense<double>, Activation, Softmax, Features,
                            Sum, Join, Custom>;

 private:
  class Pass;
  template <class Emit>
  bool for_each_block(const Table& x, Emit emit) const;
  void append(Step step, Index outputs, Index cost);

  Index inputs_, outputs_;
  Index cost_ = 0;
  // An upper bound on the rows of all the blocks of one pass, but for those that hold the inputs.
  Index scratch_rows_ = 0;
  bool takes_sparse_ = false;  // whether sparse inputs go straight into dense layers
  std::vector<Step> steps_;
};

}  // namespace pyneuro
