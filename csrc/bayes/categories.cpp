#include "bayes/categories.hpp"

#include "core/batches.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kRows = 128, kCols = 24;  // of one block

}  // namespace

std::int32_t CategoryCounts::insert(double x) {
  const std::int32_t level = levels_.insert(x);
  counts_.resize((levels_.size() + 1) * classes_);
  return level;
}

void CategoryCounts::add(const double* x, const Labels& labels, Range rows) {
  std::int32_t found[kRows];
  levels_.find(x, round_up(rows.count, kernels<double>().lanes), found,
               [&](Index i) { return insert(x[i]); });
  double* const counts = counts_.data() + classes_;
  const std::int32_t* const codes = labels.codes + rows.first;
  const auto cell = [&, classes = classes_](Index i) { return found[i] * classes + codes[i]; };
  if (labels.weight) {
    const double* const weight = labels.weight + rows.first;
    in_batches(rows.count, cell, [=](Index i, Index at) { counts[at] += weight[i]; });
  } else {
    in_batches(rows.count, cell, [=](Index, Index at) { counts[at] += 1; });
  }
}

void CategoryCounts::merge(const CategoryCounts& other) {
  for (Index from = 0; from < other.levels_.size(); ++from) {
    const Index to = insert(other.value(from));
    for (Index c = 0; c < classes_; ++c) counts_[(to + 1) * classes_ + c] += other.counts(from)[c];
    checkpoint(32 + classes_);
  }
}

std::vector<Index> CategoryCounts::found() const {
  std::vector<Index> levels;
  for (Index level = 0; level < levels_.size(); ++level) {
    if (*std::max_element(counts(level), counts(level) + classes_) > 0) levels.push_back(level);
  }
  std::sort(levels.begin(), levels.end(), [&](Index a, Index b) { return value(a) < value(b); });
  return levels;
}

std::vector<CategoryCounts> count_categories(const Table& x, const Labels& labels) {
  require(!x.sparse(), "categories need a dense table");
  constexpr Index stride = block_stride<double>(kRows);
  // A task is a strip of the columns in a part of the rows.
  const Index strips = ceil_div(x.cols, kCols);
  const Index parts = std::clamp<Index>(x.rows >> 12, 1, ceil_div(16, strips));
  const Index span = std::clamp<Index>(4096 / labels.classes, 16, 256);  // gaps in it waste memory
  std::vector<std::vector<CategoryCounts>> found(parts * strips);
  parallel_for(parts * strips, [&](Index task, Index) {
    const Range cols = part_of(x.cols, strips, task % strips),
                rows = part_of(x.rows, parts, task / strips);
    const Table strip = x.strip(cols.first, cols.count);
    const Buffer<double> block(cols.count * stride);
    for (Index done = 0; done < rows.count; done += kRows) {
      const Range some{rows.first + done, std::min(kRows, rows.count - done)};
      load_block(strip, {nullptr, some.first, some.count}, {}, block.data(), stride);
      for (Index j = 0; j < cols.count; ++j) {
        if (!done)
          found[task].emplace_back(Levels(&block[j * stride], some.count, span), labels.classes);
        found[task][j].add(&block[j * stride], labels, some);
      }
      checkpoint(16 * some.count * cols.count);
    }
  });
  std::vector<CategoryCounts> columns;
  for (Index strip = 0; strip < strips; ++strip) {
    for (std::size_t j = 0; j < found[strip].size(); ++j) {
      CategoryCounts& sums = columns.emplace_back(std::move(found[strip][j]));
      for (Index part = 1; part < parts; ++part) sums.merge(found[part * strips + strip][j]);
    }
  }
  return columns;
}

}  // namespace pyneuro
