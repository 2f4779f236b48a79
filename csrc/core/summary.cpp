#include "core/summary.hpp"

#include <cmath>

#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kRows = 512, kCols = 32;  // of one block

void summarise_part(const Table& table, Rows rows, const double* weight, double unit,
                    Summary* totals) {
  // A sparse table cannot be cut by columns, so its blocks are short and wide.
  const Index cols = table.sparse() ? table.cols : std::min(kCols, table.cols);
  const Index block_rows = std::min(table.sparse() ? 32 : kRows, rows.count);
  const Index stride = block_stride<double>(block_rows);
  const Buffer<double> block(cols * stride), weights(stride);
  std::vector<Summary> found(cols);
  for (Index first = 0; first < rows.count; first += block_rows) {
    const Rows some = rows.slice(first, std::min(block_rows, rows.count - first));
    const Index n = round_up(some.count, kernels<double>().lanes);
    bool any = false;
    for (Index i = 0; i < n; ++i) {
      weights[i] = i >= some.count ? 0 : weight ? weight[some[i]] / unit : 1;
      any |= weights[i] > 0;
    }
    if (!any) std::fill_n(weights.data(), some.count, 1.0);  // only to find what is not finite
    for (Index col = 0; col < table.cols; col += cols) {
      const Table strip = table.strip(col, std::min(cols, table.cols - col));
      load_block(strip, some, {}, block.data(), stride);
      kernels<double>().summarise(block.data(), stride, n, strip.cols, weights.data(),
                                  found.data());
      for (Index j = 0; j < strip.cols; ++j) {
        if (!any) found[j].weight = 0;
        totals[col + j] = merge(totals[col + j], found[j]);
      }
      checkpoint(8 * n * strip.cols);
    }
  }
}

}  // namespace

Summary merge(const Summary& a, const Summary& b) {
  if (a.weight == 0 || b.weight == 0) {
    Summary counted = a.weight == 0 ? b : a;
    counted.mean += 0 * (a.weight == 0 ? a : b).mean;  // keeps a NaN
    return counted;
  }
  const double weight = a.weight + b.weight, p = a.weight / weight, q = b.weight / weight;
  const double shift = b.mean - a.mean;
  // variance = p sa^2 + q sb^2 + p q shift^2, in units of the largest term so that none overflows
  const double unit = std::max({a.spread, b.spread, std::abs(shift), 1e-300});
  const double sa = a.spread / unit, sb = b.spread / unit, d = shift / unit;
  return {weight, std::min(a.low, b.low), std::max(a.high, b.high), a.mean + q * shift,
          unit * std::sqrt(p * sa * sa + q * sb * sb + p * q * d * d)};
}

std::vector<Summary> summarise_columns(const Table& table, const double* weight) {
  const double unit = weight ? *std::max_element(weight, weight + table.rows) : 1;
  const Index parts =
      std::clamp<Index>(std::min(table.rows * table.cols >> 16, table.rows / 64), 1, 64);
  std::vector<Summary> totals(parts * table.cols);
  parallel_for(parts, [&](Index part, Index) {
    const Range range = part_of(table.rows, parts, part);
    summarise_part(table, {nullptr, range.first, range.count}, weight, unit,
                   totals.data() + part * table.cols);
  });
  for (Index at = table.cols; at < parts * table.cols; ++at) {
    totals[at % table.cols] = merge(totals[at % table.cols], totals[at]);
  }
  totals.resize(table.cols);
  return totals;
}

}  // namespace pyneuro
