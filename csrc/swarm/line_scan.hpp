// Searches the whole range of one variable at a time, with the others held at the best point. It
// finds the valley that a variable which acts alone should be in, however many there are.
#pragma once

#include "swarm/stage.hpp"

namespace pyneuro::swarm {

class LineScan final : public Stage {
 public:
  static constexpr Index kGrid = 24, kRounds = 9, kRefined = 8;
  static constexpr Index kMostPerLine = 1 + kGrid + kRounds * kRefined;

  static Index most_evaluations(const Box& box);

  explicit LineScan(Run& run);

  Points points() const override { return x_.first(count_); }
  bool advance(const Scores& scores) override;
  void keep(Archive& archive) override;
  bool leapt() const { return leapt_; }  // whether some variable moved far

 private:
  Index variable() const { return (first_ + lines_) % run_.box.dims(); }
  void start_line();
  void propose(double at);
  void refine();

  Run& run_;
  PointBlock x_;
  Index first_, lines_ = 0, round_ = 0, count_ = 0;
  bool leapt_ = false;
  Score base_;
  double origin_ = 0;  // where on the line the best point was
  Point at_, merit_;   // what is known of the line, in order
};

}  // namespace pyneuro::swarm
