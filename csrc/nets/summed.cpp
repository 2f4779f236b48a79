#include "nets/summed.hpp"

namespace pyneuro {
namespace {

class SummedObjective final : public Objective<double> {
 public:
  SummedObjective(const Network& network, const RowSums& sums, double alpha)
      : network_(network), sums_(sums), alpha_(alpha), found_(1 + network.size()) {}

  Index size() const override { return network_.size(); }

  double evaluate(const double* weights, double* gradient) override {
    const Kernels<double>& k = kernels<double>();
    const Index penalised = network_.matrix_size();
    sums_.loss_and_gradient(weights, found_.data());
    for (Index i = 0; gradient && i < size(); ++i) {
      gradient[i] = (found_[1 + i] + (i < penalised ? alpha_ * weights[i] : 0)) / sums_.weight;
    }
    return (found_[0] + alpha_ / 2 * k.dot(weights, weights, penalised)) / sums_.weight;
  }

 private:
  const Network& network_;
  const RowSums& sums_;
  const double alpha_;
  Buffer<double> found_;
};

class SummedCurvature final : public Curvature<double> {
 public:
  SummedCurvature(Index order, const RowSums& sums)
      : Curvature(order), sums_(sums), triangle_(order * (order + 1) / 2) {}

  void linearise(const double* weights) override {
    sums_.curvature(weights, triangle_.data());
    const double* next = triangle_.data();
    for (Index i = 0; i < order_; ++i) {
      for (Index j = i; j < order_; ++j) gram_[i * order_ + j] = *next++ / sums_.weight;
    }
  }
  void solve(double* vector) override { cholesky_.solve(vector); }

 private:
  const RowSums& sums_;
  Buffer<double> triangle_;
};

}  // namespace

History train_on_sums(const Network& network, double* weights, const RowSums& sums,
                      const TrainOptions& options) {
  require(sums.rows > 0 && sums.weight > 0, "there are no rows of positive weight");
  SummedObjective objective(network, sums, options.loss.alpha);
  Monitor<double> monitor(options.stop, network.size(), {});
  const FullBatch<double> problem{
      objective, [&] { return std::make_unique<SummedCurvature>(network.size(), sums); },
      network.outputs(), sums.rows, sums.weight / sums.rows};
  return minimize_full_batch(problem, weights, options, monitor);
}

}  // namespace pyneuro
