#include "memories/fuzzy_art.hpp"

#include <cmath>

#include "core/watch.hpp"
#include "kernels/memories/api.hpp"

namespace pyneuro {

Categories::Categories(Index cols, double vigilance, double alpha)
    : cols_(cols),
      largest_(static_cast<double>(cols) * (1 - vigilance) * (1 + 1e-12)),  // a tie passes
      alpha_(alpha) {
  require(cols > 0 && vigilance >= 0 && vigilance <= 1 && alpha > 0,
          "the vigilance must be from 0 to 1, and alpha above 0");
}

Index Categories::low_at(Index box, Index column) const {
  return (box / kTileBoxes * cols_ + column) * 2 * kTileBoxes + box % kTileBoxes;
}

void Categories::measure(Index box) {
  double size = 0;
  for (Index j = 0; j < cols_; ++j) {
    size += bounds_[low_at(box, j) + kTileBoxes] - bounds_[low_at(box, j)];
  }
  sizes_[box] = size;
}

void Categories::add(const double* low, const double* high, Index stride) {
  if (count_ % kTileBoxes == 0) {
    bounds_.resize(bounds_.size() + 2 * kTileBoxes * cols_, INFINITY);
    sizes_.resize(count_ + kTileBoxes);
  }
  for (Index j = 0; j < cols_; ++j) {
    bounds_[low_at(count_, j)] = low[j * stride];
    bounds_[low_at(count_, j) + kTileBoxes] = high[j * stride];
  }
  measure(count_++);
}

void Categories::copy_bounds(double* low, double* high) const {
  for (Index box = 0; box < count_; ++box) {
    for (Index j = 0; j < cols_; ++j) {
      *low++ = bounds_[low_at(box, j)], *high++ = bounds_[low_at(box, j) + kTileBoxes];
    }
  }
}

Index Categories::choose(const double* x, Index stride) const {
  checkpoint(cost());
  return kernel_table<MemoryKernels>().choose_box(
      {bounds_.data(), sizes_.data(), ceil_div(count_, kTileBoxes), cols_, largest_, alpha_}, x,
      stride);
}

double Categories::learn(const Table& x, Affine affine, double rate, std::int64_t* labels) {
  constexpr Index kRows = 48;
  const Buffer<double> block(cols_ * kRows);
  double growth = 0;
  for (Index row = 0; row < x.rows; ++row) {
    if (row % kRows == 0) {
      const Rows rows{nullptr, row, std::min(kRows, x.rows - row)};
      require(load_block(x, rows, affine, block.data(), kRows), "a value is too large");
    }
    const double* const values = &block[row % kRows];
    const Index box = choose(values, kRows);
    labels[row] = box < 0 ? count_ : box;
    if (box < 0) {
      add(values, values, kRows), growth = INFINITY;
      continue;
    }
    for (Index j = 0; j < cols_; ++j) {
      const double value = values[j * kRows];
      double* const low = &bounds_[low_at(box, j)];
      if (value < *low) *low = std::lerp(*low, value, rate);
      if (value > low[kTileBoxes]) low[kTileBoxes] = std::lerp(low[kTileBoxes], value, rate);
    }
    const double before = sizes_[box];
    measure(box);
    growth = std::max(growth, sizes_[box] - before);
  }
  return growth;
}

bool Categories::apply(const double* in, double* out, double*, Index n, Index stride) const {
  for (Index i = 0; i < n; ++i) out[i] = static_cast<double>(choose(in + i, stride));
  return true;
}

}  // namespace pyneuro
