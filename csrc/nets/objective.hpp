// A network's loss on a data set, as solvers see it.
#pragma once

#include <memory>
#include <optional>

#include "core/objective.hpp"
#include "core/stopping.hpp"
#include "nets/backprop.hpp"
#include "nets/online.hpp"

namespace pyneuro {

struct LossOptions {
  Loss loss;
  double alpha = 0;  // the L2 penalty
  double dropout = 0;
};

template <class T>
class NetworkObjective final : public RowObjective<T> {
 public:
  // `batch_size` is the usual number of rows in a call, which sizes the blocks.
  NetworkObjective(const Network& network, const Dataset& data, const LossOptions& options,
                   Index batch_size);

  Index size() const override { return network_.size(); }
  Rows rows() const override { return data_.rows; }
  Index penalised() const override { return network_.matrix_size(); }
  double penalty() const override { return options_.alpha / data_.mean_weight; }

  double evaluate(const T* weights, T* gradient) override;
  Sums<T> accumulate(const T* weights, Rows rows, Rows upcoming, std::uint64_t noise) override;
  bool can_descend_online() const override {
    return !data_.x.sparse() && !data_.features && options_.dropout == 0;
  }
  double descend_online(T* weights, Rows rows, const OnlineStep<T>& step) override;

  // The mean loss without the penalty, and the accuracy or the mean R^2.
  Validation validate(const T* weights);

 private:
  static constexpr Index kMaxParts = 64;

  Index parts_for(Index rows) const;
  template <class Visit>
  double sum_over_blocks(Rows rows, Index parts, Visit visit);

  const Network& network_;
  const Dataset& data_;
  const LossOptions options_;
  const Index capacity_, part_stride_;
  std::vector<std::unique_ptr<Backprop<T>>> workspaces_;  // one for each thread, made on demand
  Buffer<T> gradients_;
  std::optional<OnlineDescent<T>> online_;
};

}  // namespace pyneuro
