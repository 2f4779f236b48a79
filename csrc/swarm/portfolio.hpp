// The "auto" method.
//
//  1. The swarm flies for 3% of the budget, and its best point is polished.
//  2. Each variable's range is scanned, and again for as long as that pays.
//  3. The evolution strategy runs again and again, each time with three times the population, as
//     far as the budget allows. That finds the bottom of a rugged bowl.
//  4. Between its runs, sorties take a quarter of the evaluations: a small swarm, briefly, and a
//     polish of its best point. They find a narrow valley that nothing leads to. With integers
//     alone there is no polish, and a sortie is a longer flight of the hybrid swarm.
#pragma once

#include <memory>

#include "swarm/particle_swarm.hpp"

namespace pyneuro::swarm {

class Portfolio final : public Stage {
 public:
  Portfolio(Run& run, const SwarmOptions& options, const std::vector<Point>& starts);

  Points points() const override { return stage_->points(); }
  bool advance(const Scores& scores) override;
  void keep(Archive& archive) override;

 private:
  enum class Task { flight, polish, scan, evolution, sortie, sortie_polish };

  Index remaining() const;
  bool polishable(Score score) const;
  std::unique_ptr<Stage> make_stage(const Point& start, Score score, double spread) const;
  void begin(Task task, Index allowance, const Point& start, Score score, double spread = 0);
  void begin(Task task, Index allowance) { begin(task, allowance, run_.best_point, run_.best); }
  void begin_evolution();
  void choose_next();
  bool should_finish() const;

  Run& run_;
  const SwarmOptions options_;
  const bool any_real_;
  std::unique_ptr<Stage> stage_;
  Task task_ = Task::flight;
  Index began_ = 0, deadline_;  // of the present stage, in evaluations
  Score best_before_;           // it began
  Index population_, on_evolution_ = 0, on_sorties_ = 0, scans_left_ = 3;
  bool finished_ = false;  // whether the last polish has begun
};

}  // namespace pyneuro::swarm
