// A prediction is a list of plain steps. This runs such a list, block by block.
//
// A dense layer computes in the precision of its weights. Every other step takes the precision of
// the next dense layer, or after the last one, of the output.
#pragma once

#include <memory>
#include <variant>
#include <vector>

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

  // Both may be called from many threads at once. They return false if an input is not finite, or
  // too large to compute with.
  template <class Out>
  bool run(const Table& x, Out* out) const;                // out: rows x outputs
  bool classify(const Table& x, std::int64_t* out) const;  // the index of each row's largest output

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
  using Step = std::variant<Rescale, Dense<float>, Dense<double>, Activation, Softmax>;

 private:
  class Pass;
  template <class Emit>
  bool for_each_block(const Table& x, Emit emit) const;
  void append(Step step, Index outputs, Index cost);

  Index inputs_, outputs_;
  Index cost_ = 0;
  Index scratch_rows_ = 0;  // an upper bound on the rows of all the blocks of one pass
  std::vector<Step> steps_;
};

}  // namespace pyneuro
