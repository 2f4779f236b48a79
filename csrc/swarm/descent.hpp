// The local polish: limited-memory BFGS within the box, on finite differences. It moves the real
// variables only, and measures each in shares of its range.
#pragma once

#include "core/solvers/quasi_newton.hpp"
#include "swarm/stage.hpp"

namespace pyneuro::swarm {

class Descent final : public Stage {
 public:
  // The box must have a real variable.
  Descent(Run& run, const Point& start, Score score);

  Points points() const override { return x_.first(count()); }
  bool advance(const Scores& scores) override;
  void keep(Archive& archive) override;

 private:
  static constexpr Index kSteps = 3;     // tried at once along a line
  static constexpr Index kProbes = 128;  // the most variables whose slopes are measured at once

  Index probed() const { return std::min(kProbes, n_ - first_probed_); }
  Index count() const {
    return searching_ ? (fitted_ ? 1 : kSteps) : probed() * (central_ ? 2 : 1);
  }
  double step(Index i) const;
  void probe(Index first);
  void read_slopes(const Scores& scores);
  bool choose_direction();
  void try_steps();
  bool try_parabola(const Scores& scores, Index best);
  bool read_steps(const Scores& scores);
  bool accept();
  bool recover();

  Run& run_;
  const std::vector<Index> real_;  // the variables that it moves
  const Index n_;
  PointBlock x_;
  Point point_, previous_, direction_, gradient_, previous_gradient_, found_;
  Score score_, found_score_;  // at the point, and the best on the present line
  QuasiNewton<double> curvature_;
  bool searching_ = false;  // along a line, and not measuring slopes
  bool fitted_ = false;     // the line's last trial is the bottom of a parabola
  bool central_ = false;    // whether differences are taken to both sides
  bool moved_ = false;      // a step is still to be learnt from
  Index first_probed_ = 0, rounds_ = 0, small_gains_ = 0;
  double scale_ = 1;      // of the middle step along the line
  double last_move_ = 1;  // the longest in any variable
};

}  // namespace pyneuro::swarm
