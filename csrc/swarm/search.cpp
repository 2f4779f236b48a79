#include "swarm/search.hpp"

#include "core/watch.hpp"
#include "swarm/composite.hpp"
#include "swarm/portfolio.hpp"

namespace pyneuro::swarm {
namespace {

std::vector<Index> free_variables(const Point& low, const Point& high,
                                  const std::vector<bool>& integer) {
  require(!low.empty() && low.size() == high.size() && low.size() == integer.size(),
          "each variable needs two bounds");
  std::vector<Index> found;
  for (Index j = 0; j < std::ssize(low); ++j) {
    require(-kLargestBound <= low[j] && low[j] <= high[j] && high[j] <= kLargestBound,
            "bounds must be finite and in order");
    const auto whole = [](double x) { return x == std::floor(x) && std::abs(x) < 0x1p52; };
    require(!integer[j] || (whole(low[j]) && whole(high[j])), "an integer needs whole bounds");
    if (low[j] < high[j]) found.push_back(j);
  }
  if (found.empty()) found.push_back(0);  // a stage needs a variable, though one step will do
  return found;
}

Box box_of(const Point& low, const Point& high, const std::vector<bool>& integer,
           const std::vector<Index>& variables) {
  Box box;
  for (const Index j : variables) {
    const double pad = integer[j] ? 0.5 : 0;
    box.low.push_back(low[j] - pad), box.high.push_back(high[j] + pad);
    box.integer.push_back(integer[j]);
  }
  return box;
}

std::unique_ptr<Stage> first_stage(Run& run, const SearchOptions& options,
                                   const std::vector<Point>& starts) {
  switch (options.method) {
    case Method::automatic:
      return std::make_unique<Portfolio>(run, options.swarm, starts);
    case Method::composite:
      return std::make_unique<CompositeSwarm>(run, options.swarm, starts);
    case Method::genetic:
      return std::make_unique<GeneticAlgorithm>(run, options.swarm, starts);
    default:
      return std::make_unique<ParticleSwarm>(run, options.swarm, starts);
  }
}

Index checked_particles(const SearchOptions& options, Index dims) {
  const SwarmOptions& swarm = options.swarm;
  require(swarm.particles >= 2 && swarm.particles <= kMostSwarmValues / dims,
          "the swarm is too small or too large");
  require(options.planned > 0, "the budget must be positive");
  require(swarm.selection >= 0 && swarm.selection <= 0.5, "selection must be from 0 to 0.5");
  require(swarm.mutation >= 0 && swarm.mutation <= 1, "mutation must be from 0 to 1");
  return swarm.particles;
}

}  // namespace

Search::Search(const Point& low, const Point& high, const std::vector<bool>& integer,
               const std::vector<Point>& starts, const SearchOptions& options)
    : fixed_(low),
      free_(free_variables(low, high, integer)),
      particles_(checked_particles(options, dims())),
      limit_(low == high ? 1 : options.limited * options.planned),
      method_(options.method),
      run_{box_of(low, high, integer, free_), Random(options.seed), options.planned},
      scores_(particles_) {
  require(std::ssize(starts) <= particles_, "there are more starting points than particles");
  std::vector<Point> reduced;
  for (const Point& start : starts) {
    require(start.size() == low.size(), "a starting point has the wrong size");
    Point& point = reduced.emplace_back();
    for (const Index j : free_) point.push_back(run_.box.clamp(std::ssize(point), start[j]));
  }
  stage_ = first_stage(run_, options, reduced);
  if (std::ssize(free_) < dims() || std::count(integer.begin(), integer.end(), true)) {
    whole_.emplace(dims(), particles_);
    for (Index j = 0; j < dims(); ++j) std::fill_n(&(*whole_)(j, 0), particles_, low[j]);
  }
}

Index Search::asked() const {
  const Index count = std::min(stage_->points().count - told_, particles_);
  return limit_ ? std::min(count, limit_ - run_.evaluations) : count;
}

Points Search::ask() {
  require(!done(), "the budget of evaluations is spent");
  Points points = stage_->points();
  points.data += told_, points.count = asked();
  if (!whole_) return points;
  for (Index k = 0; k < points.dims; ++k) {
    double* const row = &(*whole_)(free_[k], 0);
    if (!run_.box.integer[k]) std::copy_n(points.data + k * points.stride, points.count, row);
    else
      for (Index i = 0; i < points.count; ++i) row[i] = run_.box.rounded(k, points(k, i));
  }
  return whole_->first(points.count);
}

void Search::tell(const double* cost, const double* violation) {
  require(!done(), "the budget of evaluations is spent");
  const Points points = stage_->points();
  const Index count = asked();
  if (told_ == 0 && scores_.cost.size() < points.count + kBlockAlign)
    scores_ = Scores(points.count);
  Index winner = -1;
  Score best = run_.best;
  for (Index i = 0; i < count; ++i) {
    const Score score = violation ? Score::of(cost[i], violation[i]) : Score::of(cost[i], 0);
    scores_.set(told_ + i, score);
    if (score.beats(best)) best = score, winner = i;
  }
  if (winner >= 0) {
    run_.best = best;
    for (Index k = 0; k < points.dims; ++k) {
      run_.best_point[k] = run_.box.rounded(k, points(k, told_ + winner));
    }
  }
  run_.evaluations += count, told_ += count;
  history_cost_.push_back(winner >= 0 ? cost[winner] : history_cost_.back());
  history_evaluations_.push_back(static_cast<double>(run_.evaluations));
  if (told_ < points.count || done()) return;
  told_ = 0;
  stage_->advance(scores_);
}

void Search::run(Cost& cost, const std::function<bool()>& stop) {
  const Buffer<double> costs(particles_ + kBlockAlign);
  while (!done()) {
    cost.evaluate(ask(), costs.data());
    tell(costs.data(), nullptr);
    report_progress({evaluations(), best_cost()});
    if (stop && stop()) return;
    checkpoint(1024);
  }
}

Point Search::best_point() const {
  Point point = fixed_;
  for (Index k = 0; k < std::ssize(free_); ++k) point[free_[k]] = run_.best_point[k];
  return point;
}

std::optional<std::array<double, 3>> Search::coefficients() const {
  if (method_ != Method::composite) return std::nullopt;
  return static_cast<const CompositeSwarm&>(*stage_).coefficients();
}

void Search::keep(Archive& archive) {
  stage_->keep(archive);  // first, since making a stage anew draws random numbers
  archive(run_.random, run_.evaluations, run_.best, run_.best_point);
  const Index count = stage_->points().count;
  archive.within(told_, 0, done() ? count : count - 1);
  if (archive.restoring()) scores_ = Scores(count);
  for (Buffer<double>* list : {&scores_.cost, &scores_.violation}) {
    std::span known(list->data(), told_);
    archive.ordered(known);
  }
  archive.growing(history_cost_), archive.growing(history_evaluations_);
  require(!history_cost_.empty() || (run_.evaluations == 0 && run_.best.violation == kInfinity),
          "the saved search is damaged");
}

}  // namespace pyneuro::swarm
