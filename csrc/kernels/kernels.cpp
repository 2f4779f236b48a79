// Compiled once per instruction set, which PYNEURO_LEVEL names. It exports one symbol.
#include "kernels/activations.hpp"
#include "kernels/dots.hpp"
#include "kernels/layout.hpp"
#include "kernels/losses.hpp"
#include "kernels/online.hpp"
#include "kernels/pivoting.hpp"
#include "kernels/product.hpp"
#include "kernels/updates.hpp"

namespace pyneuro {
namespace {

template <class T>
constexpr Kernels<T> kTable = {
    .lanes = kLanes<T>,
    .product = product<T>,
    .dots = dots<T>,
    .multiply_rows = multiply_rows<T>,
    .combine_rows = combine_rows<T>,
    .spread_rows = spread_rows<T>,
    .gather = gather<T>,
    .scatter = scatter<T>,
    .summarise = summarise<T>,
    .activate = activate<T>,
    .softmax = softmax<T>,
    .soft_steps = soft_steps<T>,
    .argmax = argmax<T>,
    .dropout = dropout<T>,
    .loss = loss<T>,
    .dot = dot<T>,
    .blend = blend<T>,
    .momentum_step = momentum_step<T>,
    .adam_step = adam_step<T>,
    .pivot_columns = pivot_columns<T>,
    .eliminate_top = eliminate_top<T>,
    .online = online<T>,
};

}  // namespace

template <>
const KernelSet& table_at<KernelSet, Level::PYNEURO_LEVEL>() {
  static constexpr KernelSet table = {kTable<float>, kTable<double>};
  return table;
}

}  // namespace pyneuro
