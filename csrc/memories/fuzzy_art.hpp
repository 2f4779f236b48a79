// Fuzzy ART. With complement coding I = (x, 1 - x), a category w = (low, 1 - high) is a box, and
// |min(I, w)| is the number of columns less the size of the box that has grown to hold x.
#pragma once

#include <vector>

#include "core/block_step.hpp"
#include "core/table.hpp"

namespace pyneuro {

// As a step, it gives each row's category, or -1 if none passes the vigilance test.
class Categories : public BlockStep {
 public:
  Categories(Index cols, double vigilance, double alpha);

  Index count() const { return count_; }
  void add(const double* low, const double* high, Index stride);
  void copy_bounds(double* low, double* high) const;  // each count x cols

  // One pass over the rows, in order. Returns the most that a category's size grew, which is
  // infinite if one was opened.
  double learn(const Table& x, Affine affine, double rate, std::int64_t* labels);

  Index inputs() const override { return cols_; }
  Index outputs() const override { return 1; }
  Index cost() const override { return 4 * cols_ * (count_ + 8); }
  bool apply(const double* in, double* out, double* scratch, Index n, Index stride) const override;

 private:
  Index choose(const double* x, Index stride) const;
  Index low_at(Index box, Index column) const;
  void measure(Index box);

  Index cols_, count_ = 0;
  double largest_, alpha_;
  std::vector<double> bounds_, sizes_;
};

}  // namespace pyneuro
