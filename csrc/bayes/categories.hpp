// How often each class holds each value of a column.
#pragma once

#include "bayes/levels.hpp"
#include "core/labels.hpp"
#include "core/pool.hpp"
#include "core/table.hpp"

namespace pyneuro {

class CategoryCounts {
 public:
  CategoryCounts(Levels levels, Index classes)
      : levels_(std::move(levels)), classes_(classes), counts_((levels_.size() + 1) * classes) {}

  // x holds these rows' values, and any others up to a whole number of vectors.
  void add(const double* x, const Labels& labels, Range rows);
  void merge(const CategoryCounts& other);

  std::vector<Index> found() const;  // the levels that have occurred, in the order of their values
  double value(Index level) const { return levels_.value(level); }
  const double* counts(Index level) const { return &counts_[(level + 1) * classes_]; }

 private:
  std::int32_t insert(double x);

  Levels levels_;
  Index classes_;
  // A row for each level, after one for -1, which takes what is skipped without a branch.
  std::vector<double> counts_;
};

// One for each column. NaN, and the rows of weight 0, are skipped.
std::vector<CategoryCounts> count_categories(const Table& x, const Labels& labels);

}  // namespace pyneuro
