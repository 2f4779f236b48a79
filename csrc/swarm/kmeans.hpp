// The parts of k-means: a pass that assigns rows to centres, Lloyd's step, and k-means++.
//
// Centres are a row-major (clusters x columns) matrix, held as one Point.
#pragma once

#include <optional>

#include "core/table.hpp"
#include "swarm/stage.hpp"

namespace pyneuro::swarm {

// Dense rows, which are scaled as they are read, to near the origin. `weight` may be null.
struct WeightedRows {
  Table x;
  Affine scaling;
  const double* weight = nullptr;

  double weight_of(Index row) const { return weight ? weight[row] : 1; }
};

// What the rows that are nearest to each centre add up to.
class Assignment {
 public:
  // Fills `distance` (squared) and `label` for each row, unless they are null.
  Assignment(const WeightedRows& rows, const Point& centers, double* distance = nullptr,
             std::int32_t* label = nullptr);

  double weight(Index cluster) const { return at(cluster)[0]; }
  double error(Index cluster) const { return at(cluster)[1]; }
  // By how much the error would rise without this centre.
  double worth(Index cluster) const { return at(cluster)[2]; }
  double total_error() const;
  // Moves each centre to the mean of its rows. Returns by how much that lowers the error.
  double recenter(Point& centers) const;

 private:
  static constexpr Index kTotals = 3;  // these, and then the sum of x - centre
  const double* at(Index cluster) const { return &sums_[cluster * (kTotals + cols_)]; }

  Index clusters_, cols_;
  Point sums_;
};

// A scaled copy of some rows, each with a weight.
class Sample {
 public:
  // About `size` rows, each drawn in proportion to its `importance` and weighted to make up for it.
  // If the rows are not many more than that, it takes all of positive weight.
  Sample(const WeightedRows& rows, const double* importance, Index size, Random& random);

  static bool takes_all(Index rows, Index size) { return rows <= 2 * size; }
  Index size() const { return std::ssize(weight_); }
  WeightedRows rows() const;
  Box box(Index clusters) const;  // that holds that many centres

  void copy_row(Index row, double* out) const { values_->first(size()).copy(row, out); }
  // The running sum of weight times `values`, and a row that is drawn by it.
  void accumulate(const double* values, Point& running) const;
  static Index draw(const Point& running, Random& random);

  // Greedy k-means++: each centre is the best of a few rows, drawn by their squared distance.
  Point spread_centers(Index clusters, Random& random) const;

 private:
  Index cols_;
  Point weight_, half_squares_;
  std::optional<PointBlock> values_;
};

}  // namespace pyneuro::swarm
