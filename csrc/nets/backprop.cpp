#include "nets/backprop.hpp"

#include "core/joint_loss.hpp"
#include "core/linalg/row_products.hpp"
#include "core/watch.hpp"

namespace pyneuro {

template <class T>
Backprop<T>::Backprop(const Network& network, const Dataset& data, Index capacity)
    : network_(network),
      data_(data),
      stride_(block_stride<T>(capacity)),
      raw_(data.features ? data.x.cols * stride_ : 0),
      targets_(network.outputs() * stride_),
      sample_weights_(stride_) {
  const auto add_values = [&](Index units) {
    std::fill_n(&values_.emplace_back((units + 1) * stride_)[units * stride_], stride_, T{1});
  };
  add_values(data.stays_sparse() ? 0 : network.inputs());
  Index widest = 0;
  for (const Layer& layer : network.layers) {
    add_values(layer.outputs);
    widest = std::max(widest, layer.outputs);
    if (&layer == &network.layers.back()) break;
    slopes_.emplace_back(layer.outputs * stride_);
    deltas_.emplace_back(layer.outputs * stride_);
  }
  row_major_ = Buffer<T>(block_stride<T>(widest) * stride_);
}

template <class T>
bool Backprop<T>::forward(const T* weights, Rows rows, Keep keep, Dropout dropout) {
  rows_ = rows, n_ = round_up(rows.count, k_.lanes);
  // ReLU's slope can be read off its value, so it is fused into the products both ways.
  const bool fused =
      network_.activation == Activation::relu && dropout.share == 0 && keep != Keep::slopes;
  has_slopes_ = keep != Keep::nothing && !fused;
  T* const loaded = data_.features ? raw_.data() : input(0);
  bool finite = data_.stays_sparse() || load_block(data_.x, rows, data_.x_scaling, loaded, stride_);
  if (data_.features) data_.features->apply(loaded, input(0), n_, stride_);
  for (Index l = 0; l < network_.depth(); ++l) {
    const Layer& layer = network_.layers[l];
    const T *matrix = weights + layer.matrix, *bias = weights + layer.bias;
    const bool hidden = l + 1 < network_.depth(), sparse = l == 0 && data_.stays_sparse();
    T* const out = input(l + 1);
    if (sparse) {
      sparse_product(data_.x, rows, matrix, bias, layer.outputs, row_major_.data());
      finite = load_block(matrix_view(row_major_.data(), rows.count, layer.outputs),
                          {nullptr, 0, rows.count}, {}, out, stride_);
    } else {
      k_.product({layer.outputs, n_, layer.inputs, matrix, 1, layer.outputs, input(l), stride_, out,
                  stride_, Start::bias, bias, hidden && fused ? Finish::relu : Finish::none});
    }
    if (hidden && (!fused || sparse)) {
      T* const slope = has_slopes_ ? slopes_[l].data() : nullptr;
      k_.activate(network_.activation, out, slope, layer.outputs, n_, stride_);
      if (dropout.share > 0) {
        k_.dropout(out, slope, layer.outputs, n_, stride_, dropout.share,
                   dropout.key + static_cast<std::uint64_t>(l) * 0x9e3779b97f4a7c15, dropout.first);
      }
    }
  }
  checkpoint(n_ * network_.size());
  return finite;
}

template <class T>
void Backprop<T>::load_targets() {
  data_.load_targets(rows_, n_, targets_.data(), sample_weights_.data(), stride_);
}

template <class T>
double Backprop<T>::loss(Loss loss) {
  if (!data_.heads.empty()) {
    return joint_loss<T>(data_.heads, outputs(), targets_.data(), sample_weights(), n_, stride_);
  }
  return k_.loss(loss, outputs(), targets(), sample_weights(), network_.outputs(), n_, stride_);
}

template <class T>
void Backprop<T>::propagate(const T* weights, Index l, T* input_delta) {
  const Layer& layer = network_.layers[l];
  const Finish finish = l == 0 ? Finish::none : has_slopes_ ? Finish::times : Finish::positive;
  k_.product({layer.inputs, n_, layer.outputs, weights + layer.matrix, layer.outputs, 1, delta(l),
              stride_, l ? delta(l - 1) : input_delta, stride_, Start::zero, nullptr, finish,
              l && has_slopes_ ? slopes_[l - 1].data() : input(l)});
}

template <class T>
void Backprop<T>::matrix_gradient(Index l, T* gradient, bool add) {
  const Layer& layer = network_.layers[l];
  if (l == 0 && data_.stays_sparse()) {
    if (!add) std::fill_n(gradient, layer.inputs * layer.outputs, T{0});
    k_.scatter(delta(0), stride_, rows_.count, layer.outputs, row_major_.data(), layer.outputs);
    Buffer<T> spare;
    for (Index i = 0; i < rows_.count; ++i) {
      with_sparse_row(data_.x, rows_[i], spare,
                      [&](const T* x, const std::int32_t* columns, Index count) {
                        k_.spread_rows(x, columns, count, &row_major_[i * layer.outputs],
                                       layer.outputs, gradient);
                      });
    }
    return;
  }
  row_products<T>({layer.inputs, layer.outputs, n_, input(l), stride_, delta(l), stride_, gradient,
                   layer.outputs, add},
                  rows_.count, row_major_.data());
}

template <class T>
void Backprop<T>::backward(const T* weights, T* gradient, bool add) {
  for (Index l = network_.depth() - 1; l >= 0; --l) {
    const Layer& layer = network_.layers[l];
    if (l > 0) propagate(weights, l);
    matrix_gradient(l, gradient + layer.matrix, add);
    k_.dots({1, layer.outputs, n_, outputs() + network_.outputs() * stride_, 0, delta(l), stride_,
             gradient + layer.bias, layer.outputs, add});
  }
}

template class Backprop<float>;
template class Backprop<double>;

}  // namespace pyneuro
