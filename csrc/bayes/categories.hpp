// How often each class holds each value of a column.
#pragma once

#include <bit>

#include "core/key_index.hpp"
#include "core/labels.hpp"
#include "core/table.hpp"

namespace pyneuro {

struct CategoryCounts {
  KeyIndex index;
  std::vector<double> counts;  // categories x classes

  double value(Index category) const { return std::bit_cast<double>(index.key(category)); }
};

// One for each column. NaN, and the rows of weight 0, are skipped.
std::vector<CategoryCounts> count_categories(const Table& x, const Labels& labels);

}  // namespace pyneuro
