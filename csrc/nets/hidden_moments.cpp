#include "nets/hidden_moments.hpp"

#include <cmath>

#include "core/linalg/row_products.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"
#include "nets/backprop.hpp"

namespace pyneuro {
namespace {

constexpr Index kRows = 128;            // of a block
constexpr Index kSingleBlocks = 16;     // a float32 sum is moved to float64 after so many
constexpr Index kSumsBudget = 1 << 23;  // entries in all parts together, beyond two parts

// The upper triangle is stored as strips of columns, each contiguous down to its diagonal block.
struct Strips {
  Index width, count;
  Index offset(Index strip) const { return width * width * strip * (strip + 1) / 2; }
  Index size() const { return offset(count); }
};

template <class T>
void sum_part(const Network& network, const T* weights, const Dataset& data, Rows rows,
              Strips strips, double* totals) {
  constexpr bool single = std::is_same_v<T, float>;
  Backprop<T> pass(network, data, kRows);
  const Index stride = pass.stride(), units = network.layers.back().inputs + 1;
  const Buffer<T> z(strips.count * strips.width * stride), roots(stride);
  const Buffer<T> scratch(block_stride<T>(strips.width) * stride),
      recent(single ? strips.size() : 0);
  T* const sums = single ? recent.data() : reinterpret_cast<T*>(totals);
  for (Index first = 0, block = 0; first < rows.count; first += kRows, ++block) {
    const Index count = std::min(kRows, rows.count - first);
    pass.forward(weights, rows.slice(first, count), Keep::nothing);
    pass.load_targets();
    const Index n = pass.padded_rows();
    for (Index i = 0; i < n; ++i) roots[i] = std::sqrt(pass.sample_weights()[i]);
    const auto weigh = [&](const T* from, Index height, T* to) {
      kernels<T>().multiply_rows({roots.data(), 0, from, 0, 1, height, n, stride, to});
    };
    weigh(pass.input(network.depth() - 1), units, z.data());
    weigh(pass.targets(), network.outputs(), &z[units * stride]);
    for (Index s = 0; s < strips.count; ++s) {
      const Index height = (s + 1) * strips.width;
      row_products<T>(
          {height, strips.width, n, z.data(), stride, &z[s * strips.width * stride], stride,
           sums + strips.offset(s), strips.width, !single || block % kSingleBlocks > 0},
          count, scratch.data());
      checkpoint(height * strips.width * n);
    }
    if ((block + 1) % kSingleBlocks == 0 || first + count == rows.count) {
      for (Index at = 0; at < recent.size(); ++at) totals[at] += recent[at];
    }
  }
}

}  // namespace

template <class T>
void hidden_moments(const Network& network, const T* weights, const Dataset& data, double* out) {
  require(network.depth() > 1 || !data.stays_sparse(), "the hidden values must be dense");
  const Index order = network.layers.back().inputs + 1 + network.outputs();
  const Strips strips{rows_per_strip<T>(), ceil_div(order, rows_per_strip<T>())};
  const Index parts =
      parts_within({data.rows.count / (2 * kRows), data.rows.count * strips.size() >> 21,
                    std::max<Index>(2, kSumsBudget / strips.size()), Index{16}});
  std::vector<Buffer<double>> totals(parts);
  parallel_for(parts, [&](Index part, Index) {
    const Range range = part_of(data.rows.count, parts, part, kRows);
    totals[part] = Buffer<double>(strips.size());
    sum_part(network, weights, data, data.rows.slice(range.first, range.count), strips,
             totals[part].data());
  });
  for (Index part = 1; part < parts; ++part) {
    kernels<double>().blend(1, totals[part].data(), 1, totals[0].data(), totals[0].data(),
                            strips.size());
  }
  for (Index left = 0; left < order; left += strips.width) {
    const double* const strip = &totals[0][strips.offset(left / strips.width)];
    const Index right = std::min(left + strips.width, order);
    for (Index i = 0; i < right; ++i) {
      for (Index j = std::max(i, left); j < right; ++j) {
        out[i * order + j] = out[j * order + i] =
            data.mean_weight * strip[i * strips.width + j - left];
      }
    }
  }
}

template void hidden_moments(const Network&, const float*, const Dataset&, double*);
template void hidden_moments(const Network&, const double*, const Dataset&, double*);

}  // namespace pyneuro
