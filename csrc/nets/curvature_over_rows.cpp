// JJ', for networks with more weights than residuals.
//
// A residual is a row n and an output k. The entry for two of them is the sum over layers of
// (x_n . x_n') (delta_nk . delta_n'k'), and inv(J'J + d I) = (I - J' inv(JJ' + d I) J) / d.
// That subtraction needs float64, whatever the network's precision.
#include <cmath>
#include <vector>

#include "core/pool.hpp"
#include "core/watch.hpp"
#include "nets/curvature.hpp"
#include "nets/sensitivities.hpp"

namespace pyneuro {
namespace {

constexpr Index kRows = 64;   // of a block
constexpr Index kStrip = 24;  // rows of the matrix made at once

template <class T>
class RowCurvature final : public Curvature<T> {
 public:
  RowCurvature(const Network& network, const Dataset& data, Loss loss)
      : Curvature<T>(data.rows.count * network.outputs()),
        network_(network),
        data_(data),
        factors_(network, data, loss, kRows),
        rows_(data.rows.count),
        outputs_(network.outputs()),
        n_(round_up(rows_, k_.lanes)),
        stride_(block_stride<double>(rows_)) {
    for (const Layer& layer : network.layers) {
      inputs_.emplace_back((layer.inputs + 1) * stride_);
      deltas_.emplace_back(outputs_ * layer.outputs * stride_);
    }
  }

  void linearise(const T* weights) override {
    const double unit = 1 / std::sqrt(rows_);  // so that the matrix is of the mean loss
    for (Index first = 0; first < rows_; first += kRows) {
      const Index count = std::min(kRows, rows_ - first), from_stride = factors_.pass().stride();
      factors_.forward(weights, data_.rows.slice(first, count));
      factors_.propagate(weights);
      const auto keep = [&](const T* from, const Buffer<double>& to, double factor) {
        for (Index row = 0; row < to.size() / stride_; ++row) {
          for (Index i = 0; i < count; ++i)
            to[row * stride_ + first + i] = factor * from[row * from_stride + i];
        }
      };
      for (Index l = 0; l < network_.depth(); ++l) {
        keep(factors_.pass().input(l), inputs_[l], 1);
        keep(factors_.deltas(l), deltas_[l], unit);
      }
    }
    const Index strips = ceil_div(rows_, kStrip);
    const Index tasks = this->order_ < 128 ? 1 : std::min<Index>(strips, num_threads());
    parallel_for(tasks, [&](Index task, Index) {
      const Buffer<double> scratch(2 * kStrip * stride_);
      for (Index strip = task; strip < strips; strip += tasks)
        fill_strip(strip * kStrip, scratch.data());
    });
  }

  void solve(double* vector) override {
    std::vector<double> residuals(this->order_);
    for (Index l = 0; l < network_.depth(); ++l) add_to_residuals(l, vector, residuals.data());
    this->cholesky_.solve(residuals.data());
    for (Index l = 0; l < network_.depth(); ++l) subtract_from_weights(l, residuals.data(), vector);
    for (Index i = 0; i < network_.size(); ++i) vector[i] /= this->damping_;
  }

 private:
  const double* delta(Index l, Index k) const {
    return &deltas_[l][k * network_.layers[l].outputs * stride_];
  }

  // Residual (n, k) has the number k * rows + n. This fills the matrix rows of a few n, for all k.
  void fill_strip(Index first, double* scratch) {
    const Index count = std::min(kStrip, rows_ - first), order = this->order_;
    double *const of_inputs = scratch, *const of_deltas = scratch + kStrip * stride_;
    const auto products = [&](const double* left, const double* right, Index depth, Index from,
                              double* out) {
      k_.product({count, n_ - from, depth, left + first, 1, stride_, right + from, stride_,
                  out + from, stride_});
      checkpoint(count * n_ * depth);
    };
    for (Index l = 0; l < network_.depth(); ++l) {
      const Layer& layer = network_.layers[l];
      products(inputs_[l].data(), inputs_[l].data(), layer.inputs + 1, outputs_ == 1 ? first : 0,
               of_inputs);
      for (Index k = 0; k < outputs_; ++k) {
        for (Index other = k; other < outputs_; ++other) {
          const Index from = other == k ? first : 0;  // the upper triangle is enough
          products(delta(l, k), delta(l, other), layer.outputs, from, of_deltas);
          for (Index i = 0; i < count; ++i) {
            double* const out = &this->gram_[(k * rows_ + first + i) * order + other * rows_];
            const double *x = of_inputs + i * stride_, *d = of_deltas + i * stride_;
            if (l == 0) std::fill(out + from, out + rows_, 0.0);
            for (Index j = from; j < rows_; ++j) out[j] += x[j] * d[j];
          }
        }
      }
    }
  }

  // Layer l's share of J v.
  void add_to_residuals(Index l, const double* v, double* residuals) const {
    const Layer& layer = network_.layers[l];
    const Buffer<double> sums(layer.outputs * stride_), out(stride_);
    k_.product({layer.outputs, n_, layer.inputs, v + layer.matrix, 1, layer.outputs,
                inputs_[l].data(), stride_, sums.data(), stride_, Start::bias, v + layer.bias});
    for (Index k = 0; k < outputs_; ++k) {
      k_.multiply_rows(
          {sums.data(), stride_, delta(l, k), stride_, layer.outputs, 1, n_, stride_, out.data()});
      for (Index i = 0; i < rows_; ++i) residuals[k * rows_ + i] += out[i];
    }
  }

  // Subtracts layer l's share of J' r from v.
  void subtract_from_weights(Index l, const double* residuals, double* v) const {
    const Layer& layer = network_.layers[l];
    const Buffer<double> negated(outputs_ * stride_), mixed(layer.outputs * stride_);
    for (Index at = 0; at < this->order_; ++at)
      negated[at / rows_ * stride_ + at % rows_] = -residuals[at];
    k_.multiply_rows({negated.data(), stride_, delta(l, 0), layer.outputs * stride_, outputs_,
                      layer.outputs, n_, stride_, mixed.data()});
    const auto add = [&](Index first_input, Index count, double* to) {
      k_.dots({count, layer.outputs, n_, &inputs_[l][first_input * stride_], stride_, mixed.data(),
               stride_, to, layer.outputs, true});
    };
    add(0, layer.inputs, v + layer.matrix);
    add(layer.inputs, 1, v + layer.bias);
  }

  const Kernels<double>& k_ = kernels<double>();
  const Network& network_;
  const Dataset& data_;
  Sensitivities<T> factors_;
  const Index rows_, outputs_, n_, stride_;
  std::vector<Buffer<double>> inputs_, deltas_;  // for each layer, blocks that span all rows
};

}  // namespace

template <class T>
std::unique_ptr<Curvature<T>> curvature_over_rows(const Network& network, const Dataset& data,
                                                  Loss loss) {
  return std::make_unique<RowCurvature<T>>(network, data, loss);
}

template std::unique_ptr<Curvature<float>> curvature_over_rows(const Network&, const Dataset&,
                                                               Loss);
template std::unique_ptr<Curvature<double>> curvature_over_rows(const Network&, const Dataset&,
                                                                Loss);

}  // namespace pyneuro
