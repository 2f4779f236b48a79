// A column that lies on its own and has its own type, as a data frame's do.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/api.hpp"

namespace pyneuro {

struct Column {
  const char* data;
  Index stride;                                                        // in bytes
  void (*read)(const Column&, Index first, Index count, double* out);  // `read_cells` of its type
  // If set, the cells are codes of these values, and any other code stands for NaN.
  const double* values = nullptr;
  Index n_values = 0;
};

// Prefetches column j's share of `count` rows of a table of `cols` such columns. Columns that
// interleave take their rows in turn, so that memory is asked for in order.
inline void prefetch_cells(const Column& column, Index j, Index cols, Index first, Index count) {
  if (column.stride > 16 * cols) return;
  const Index bytes = count * column.stride, share = column.stride > 8 ? bytes / cols + 1 : bytes;
  const char* const from = column.data + first * column.stride + (share < bytes ? j * share : 0);
  for (Index at = 0; at < share; at += 64) __builtin_prefetch(from + at, 0, 2);
}

template <class S>
void read_cells(const Column& column, Index first, Index count, double* out) {
  const Index stride = column.stride;
  const char* const cells = column.data + first * stride;
  const auto cell = [=](Index i) {
    S value;
    std::memcpy(&value, cells + i * stride, sizeof value);
    return value;
  };
  if constexpr (std::is_integral_v<S>) {
    if (column.values) {
      for (Index i = 0; i < count; ++i) {
        const auto code = static_cast<Index>(cell(i));
        out[i] = code >= 0 && code < column.n_values ? column.values[code]
                                                     : std::numeric_limits<double>::quiet_NaN();
      }
      return;
    }
  }
  for (Index i = 0; i < count; ++i) out[i] = static_cast<double>(cell(i));
}

}  // namespace pyneuro
