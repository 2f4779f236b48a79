// The kernel of Fuzzy ART. Like kernels/api.hpp, this header must define no functions.
#pragma once

#include "kernels/api.hpp"

namespace pyneuro {

constexpr Index kTileBoxes = 8;

// Boxes are stored as [tile][column][lowest, highest][box]. A box's size is the sum of its sides.
struct BoxChoice {
  const double* bounds;  // spare boxes are infinite
  const double* sizes;
  Index tiles, cols;
  double largest;  // that a box may be once it has grown to hold x
  double alpha;
};

struct MemoryKernels {
  // The first box with the highest (cols - grown size) / (alpha + cols - size), or -1.
  Index (*choose_box)(const BoxChoice&, const double* x, Index x_stride);
};

}  // namespace pyneuro
