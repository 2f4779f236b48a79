// Minimises a function within a box, by asking for the costs of points and being told them.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "swarm/cost.hpp"
#include "swarm/particle_swarm.hpp"

namespace pyneuro::swarm {

enum class Method { automatic, standard, hybrid, composite, genetic };

constexpr double kLargestBound = 1e300;
constexpr Index kMostSwarmValues = 200'000'000;  // particles times variables

struct SearchOptions {
  Method method = Method::automatic;
  SwarmOptions swarm;
  Index planned = 20'000;  // the evaluations over which schedules run
  bool limited = true;     // whether the search ends there
  std::uint64_t seed = 0;
};

class Search {
 public:
  // An integer variable needs whole bounds. One with equal bounds is held fixed. `starts` are
  // points in the box, no more of them than particles.
  Search(const Point& low, const Point& high, const std::vector<bool>& integer,
         const std::vector<Point>& starts, const SearchOptions& options);
  Search(const Search&) = delete;

  Index dims() const { return std::ssize(fixed_); }
  Index evaluations() const { return run_.evaluations; }
  bool done() const { return limit_ && run_.evaluations >= limit_; }

  // The points whose costs are wanted next: at least one, and no more than there are particles. It
  // gives the same ones until they are told.
  Points ask();
  Index asked() const;  // how many they are
  // `violation` says how far each point is from meeting the constraints, and may be null.
  void tell(const double* cost, const double* violation);

  // Asks and tells until the budget is spent, or `stop` says so after a step.
  void run(Cost& cost, const std::function<bool()>& stop);

  // These need one tell first.
  Point best_point() const;
  Score best() const { return run_.best; }
  double best_cost() const { return history_cost_.back(); }  // as it was told, even if not finite

  // After each tell: the cost at the best point, and the evaluations so far.
  const std::vector<double>& history_cost() const { return history_cost_; }
  const std::vector<double>& history_evaluations() const { return history_evaluations_; }
  std::optional<std::array<double, 3>> coefficients() const;  // of the composite method

  // To restore a search, make one with the same arguments first.
  void keep(Archive& archive);

 private:
  const Point fixed_;  // the value of each variable that is not free
  const std::vector<Index> free_;
  const Index particles_, limit_;
  const Method method_;
  Run run_;
  std::unique_ptr<Stage> stage_;
  std::optional<PointBlock> whole_;  // the asked points, if they need rounding or fixed variables
  Scores scores_;                    // of the stage's points
  Index told_ = 0;                   // how many of those are known
  std::vector<double> history_cost_, history_evaluations_;
};

}  // namespace pyneuro::swarm
