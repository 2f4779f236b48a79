#include "bayes/categories.hpp"

#include <cmath>

#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kRows = 128, kCols = 24;  // of one block

__attribute__((noinline)) Index open_category(CategoryCounts& column, std::uint64_t key,
                                              Index classes) {
  column.counts.resize(column.counts.size() + classes);
  return column.index.add(key);
}

void count_column(const double* x, Labels labels, Range rows, CategoryCounts& column) {
  for (Index i = 0; i < rows.count; ++i) {
    const std::uint64_t key = KeyIndex::key_of(x[i]);
    const double weight = labels.weight_of(rows.first + i);
    Index category = column.index.find(key);
    if (category < 0) [[unlikely]] {
      if (std::isnan(x[i]) || weight == 0) continue;
      category = open_category(column, key, labels.classes);
    }
    column.counts[category * labels.classes + labels.codes[rows.first + i]] += weight;
  }
}

void merge(CategoryCounts& sums, const CategoryCounts& other, Index classes) {
  for (Index from = 0; from < other.index.size(); ++from) {
    Index to = sums.index.find(other.index.key(from));
    if (to < 0) to = open_category(sums, other.index.key(from), classes);
    for (Index c = 0; c < classes; ++c)
      sums.counts[to * classes + c] += other.counts[from * classes + c];
    checkpoint(32 + classes);
  }
}

}  // namespace

std::vector<CategoryCounts> count_categories(const Table& x, const Labels& labels) {
  require(!x.sparse(), "categories need a dense table");
  constexpr Index stride = block_stride<double>(kRows);
  // A task is a strip of the columns in a part of the rows.
  const Index strips = ceil_div(x.cols, kCols);
  const Index parts = std::clamp<Index>(x.rows >> 12, 1, ceil_div(16, strips));
  std::vector<std::vector<CategoryCounts>> found(parts, std::vector<CategoryCounts>(x.cols));
  parallel_for(parts * strips, [&](Index task, Index) {
    const Range cols = part_of(x.cols, strips, task % strips),
                rows = part_of(x.rows, parts, task / strips);
    const Table strip = x.strip(cols.first, cols.count);
    const Buffer<double> block(cols.count * stride);
    for (Index done = 0; done < rows.count; done += kRows) {
      const Range some{rows.first + done, std::min(kRows, rows.count - done)};
      load_block(strip, {nullptr, some.first, some.count}, {}, block.data(), stride);
      for (Index j = 0; j < cols.count; ++j) {
        count_column(&block[j * stride], labels, some, found[task / strips][cols.first + j]);
      }
      checkpoint(16 * some.count * cols.count);
    }
  });
  for (Index part = 1; part < parts; ++part) {
    for (Index j = 0; j < x.cols; ++j) merge(found[0][j], found[part][j], labels.classes);
  }
  return std::move(found[0]);
}

}  // namespace pyneuro
