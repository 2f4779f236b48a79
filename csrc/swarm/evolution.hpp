// An evolution strategy that learns the shape of the valley it is in.
//
// It is CMA-ES in the matrix-adaptation form of Beyer and Sendhoff: points are mean + sigma M z for
// normal z, and M itself is updated, so no covariance matrix is ever decomposed. The worse half of
// each generation counts with negative weights.
#pragma once

#include "swarm/stage.hpp"

namespace pyneuro::swarm {

class Evolution final : public Stage {
 public:
  static Index usual_population(Index dims) { return 4 + static_cast<Index>(3 * std::log(dims)); }

  // `spread` is the first standard deviation, as a share of each variable's range.
  Evolution(Run& run, Index population, const Point& start, double spread);

  Points points() const override { return x_.first(count_); }
  bool advance(const Scores& scores) override;
  void keep(Archive& archive) override;

 private:
  void set_rates();
  void sample();
  void adapt_shape();
  void measure_spreads();
  bool is_over(const Scores& scores);

  Run& run_;
  const Index dims_, count_;
  const bool diagonal_;  // whether M is only that, for want of time or evaluations to learn more
  const Index stride_;   // of M's rows
  Point weights_;        // by rank
  double parents_, path_rate_, step_rate_, damping_, rank_one_, rank_mu_;

  Point mean_;
  double sigma_;
  Buffer<double> shape_;          // M, in shares of the ranges
  Point step_path_, shape_path_;  // fading sums of the mean z
  PointBlock z_, y_, x_;          // y = M z
  Slack slack_;
  Index generation_ = 0;
  Point recent_;  // a ring of the last generations' best merits
  Score record_;
  Index record_generation_ = 0;

  Point spreads_, by_point_;  // scratch
  std::vector<Index> order_;
};

}  // namespace pyneuro::swarm
