// Views of the caller's data, and how their rows reach a block.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/buffer.hpp"
#include "core/column.hpp"
#include "core/dispatch.hpp"

namespace pyneuro {

// A float32 or float64 matrix: dense with any strides (in elements), or compressed sparse rows.
struct Table {
  const void* data = nullptr;
  bool is_double = false;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 1;
  const std::int64_t* row_starts = nullptr;  // these two are set for a sparse table
  const std::int32_t* columns = nullptr;
  const Column* separate = nullptr;  // if set, there is no `data`, and only `load_block` reads it

  bool sparse() const { return row_starts != nullptr; }
  double stored(Index at) const {
    return is_double ? static_cast<const double*>(data)[at] : static_cast<const float*>(data)[at];
  }
  const void* address(Index at) const {
    return static_cast<const char*>(data) + at * (is_double ? 8 : 4);
  }
  // Some adjacent columns. A sparse table cannot be cut so.
  Table strip(Index first, Index count) const {
    Table cut = *this;
    cut.cols = count;
    if (separate) cut.separate += first;
    else cut.data = address(first * col_stride);
    return cut;
  }
};

// A selection of rows: `count` entries of `index` from `first`, or with no index, those very rows.
struct Rows {
  const std::int64_t* index = nullptr;
  Index first = 0, count = 0;

  Index operator[](Index i) const { return index ? index[first + i] : first + i; }
  Rows slice(Index from, Index n) const { return {index, first + from, n}; }
};

// (x - center) * factor + offset for each column. Any of them may be null.
struct Affine {
  const double* center = nullptr;
  const double* factor = nullptr;
  const double* offset = nullptr;

  bool identity() const { return !center && !factor && !offset; }
};

// Fills a block with the scaled rows. False if a value is NaN, or too large to compute with.
template <class T>
bool load_block(const Table& table, Rows rows, Affine affine, T* block, Index stride) {
  if (table.separate) {  // read as float64, and then scaled, in place if the block is float64
    require(!rows.index, "separate columns are read in order");
    const Buffer<double> spare =
        sizeof(T) == 8 ? Buffer<double>() : Buffer<double>(table.cols * stride);
    double* const wide = sizeof(T) == 8 ? reinterpret_cast<double*>(block) : spare.data();
    for (Index j = 0; j < table.cols; ++j) {
      if (const Index next = rows.first + rows.count; next + 2 * rows.count <= table.rows) {
        prefetch_cells(table.separate[j], j, table.cols, next, rows.count);
      }
      table.separate[j].read(table.separate[j], rows.first, rows.count, wide + j * stride);
    }
    return load_block({wide, true, rows.count, table.cols, 1, stride}, {nullptr, 0, rows.count},
                      affine, block, stride);
  }
  if (table.sparse()) {  // one row at a time is made dense, and centred in float64
    const Buffer<double> dense(table.cols);
    const Buffer<T> scaled(table.cols * kBlockAlign);
    const Table row{dense.data(), true, 1, table.cols, table.cols};
    bool finite = true;
    for (Index i = 0; i < rows.count; ++i) {
      std::fill_n(dense.data(), table.cols, 0.0);
      for (Index at = table.row_starts[rows[i]]; at < table.row_starts[rows[i] + 1]; ++at) {
        dense[table.columns[at]] += table.stored(at);
      }
      finite &= load_block(row, {nullptr, 0, 1}, affine, scaled.data(), kBlockAlign);
      const Index copies = i + 1 < rows.count ? 1 : round_up(rows.count, kBlockAlign) - i;
      for (Index j = 0; j < table.cols; ++j) {
        std::fill_n(block + j * stride + i, copies, scaled[j * kBlockAlign]);
      }
    }
    return finite;
  }
  return kernels<T>().gather(
      {table.address(rows.index ? 0 : rows.first * table.row_stride), table.is_double,
       table.row_stride, table.col_stride, rows.index ? rows.index + rows.first : nullptr,
       rows.count, table.cols, block, stride, affine.center, affine.factor, affine.offset});
}

// Calls f(values, columns, count) for the stored entries of a sparse row, with the values as T.
template <class T, class F>
void with_sparse_row(const Table& table, Index row, Buffer<T>& spare, F f) {
  const Index first = table.row_starts[row], count = table.row_starts[row + 1] - first;
  const T* values = static_cast<const T*>(table.address(first));
  if (table.is_double != std::is_same_v<T, double>) {
    if (spare.size() < count) spare = Buffer<T>(2 * count);
    for (Index p = 0; p < count; ++p) spare[p] = static_cast<T>(table.stored(first + p));
    values = spare.data();
  }
  f(values, table.columns + first, count);
}

// out (rows x n, row-major) = bias + the sparse rows times w (cols x n).
template <class T>
void sparse_product(const Table& table, Rows rows, const T* w, const T* bias, Index n, T* out) {
  Buffer<T> spare;
  for (Index i = 0; i < rows.count; ++i) {
    with_sparse_row(table, rows[i], spare,
                    [&](const T* x, const std::int32_t* columns, Index count) {
                      kernels<T>().combine_rows(x, columns, count, w, n, bias, out + i * n);
                    });
  }
}

template <class T>
Table matrix_view(const T* data, Index rows, Index cols) {
  return {data, std::is_same_v<T, double>, rows, cols, cols, 1};
}

template <class T>
Table block_view(const T* block, Index rows, Index cols, Index stride) {
  return {block, std::is_same_v<T, double>, rows, cols, 1, stride};
}

}  // namespace pyneuro
