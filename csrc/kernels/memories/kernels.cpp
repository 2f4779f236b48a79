// Compiled once per instruction set, which PYNEURO_LEVEL names. It exports one symbol.
#include "kernels/memories/api.hpp"
#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

Index choose_box(const BoxChoice& boxes, const double* x, Index x_stride) {
  using V = Vec<double>;
  constexpr int L = kLanes<double>, N = kTileBoxes / L;
  const Index cols = boxes.cols;
  const auto all = static_cast<double>(cols);
  Index chosen = -1;
  double best = -__builtin_inf();
  for (Index tile = 0; tile < boxes.tiles; ++tile) {
    const double* bounds = boxes.bounds + tile * cols * 2 * kTileBoxes;
    V grown[N] = {};
    std::uint64_t fitting = 1;
    // Most tiles are too far from x, which shows before their last column.
    for (Index first = 0; first < cols && fitting; first += 16) {
      for (Index j = first; j < least(first + 16, cols); ++j, bounds += 2 * kTileBoxes) {
        const V value = splat(x[j * x_stride]);
        PYNEURO_UNROLL
        for (int v = 0; v < N; ++v) {
          grown[v] +=
              max(value, load(bounds + kTileBoxes + v * L)) - min(value, load(bounds + v * L));
        }
      }
      fitting = 0;
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) fitting |= lane_bits(grown[v] <= boxes.largest) << v * L;
    }
    if (!fitting) continue;
    double choices[kTileBoxes];
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) {
      const V sizes = load(boxes.sizes + tile * kTileBoxes + v * L);
      store(choices + v * L, (all - grown[v]) / (boxes.alpha + (all - sizes)));
    }
    for (; fitting; fitting &= fitting - 1) {
      const int box = __builtin_ctzll(fitting);
      if (choices[box] > best) best = choices[box], chosen = tile * kTileBoxes + box;
    }
  }
  return chosen;
}

}  // namespace

template <>
const MemoryKernels& table_at<MemoryKernels, Level::PYNEURO_LEVEL>() {
  static constexpr MemoryKernels table = {choose_box};
  return table;
}

}  // namespace pyneuro
