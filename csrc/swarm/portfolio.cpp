#include "swarm/portfolio.hpp"

#include "swarm/descent.hpp"
#include "swarm/evolution.hpp"
#include "swarm/line_scan.hpp"

namespace pyneuro::swarm {
namespace {

constexpr Index kNoLimit = Index{1} << 60;
constexpr Index kGrowth = 3, kLargestPopulation = 2048, kMostPopulationValues = 1 << 24;
constexpr Index kSortieParticles = 10;

}  // namespace

Portfolio::Portfolio(Run& run, const SwarmOptions& options, const std::vector<Point>& starts)
    : run_(run),
      options_(options),
      any_real_(std::count(run.box.integer.begin(), run.box.integer.end(), false) > 0),
      stage_(std::make_unique<ParticleSwarm>(run, options, starts)),
      deadline_(std::min(run.planned * 3 / 100, options.particles * (20 + 2 * run.box.dims()))),
      population_(Evolution::usual_population(run.box.dims())) {}

// Without a budget, the plan is renewed whenever it runs out.
Index Portfolio::remaining() const { return run_.planned - run_.evaluations % run_.planned; }

// A polish gains nothing until it has measured every slope.
bool Portfolio::polishable(Score score) const {
  return any_real_ && score.cost < kInfinity && remaining() > run_.box.dims() + 4;
}

std::unique_ptr<Stage> Portfolio::make_stage(const Point& start, Score score, double spread) const {
  switch (task_) {
    case Task::flight:
    case Task::sortie: {
      SwarmOptions options = options_;
      if (task_ == Task::sortie && any_real_) options.particles = kSortieParticles;
      else if (task_ == Task::sortie) options.selection = 0.5, options.crossover = 0.2;
      return std::make_unique<ParticleSwarm>(run_, options, std::vector<Point>{});
    }
    case Task::scan:
      return std::make_unique<LineScan>(run_);
    case Task::evolution:
      return std::make_unique<Evolution>(run_, population_, start, spread);
    default:
      return std::make_unique<Descent>(run_, start, score);
  }
}

void Portfolio::begin(Task task, Index allowance, const Point& start, Score score, double spread) {
  task_ = task, began_ = run_.evaluations, deadline_ = began_ + allowance, best_before_ = run_.best;
  stage_ = make_stage(start, score, spread);
}

void Portfolio::begin_evolution() {
  const Box& box = run_.box;
  // A population needs about 100 + 10 n generations to settle.
  const Index affordable = remaining() / (100 + 10 * box.dims()), wanted = population_ * kGrowth;
  population_ = std::max(
      Evolution::usual_population(box.dims()),
      std::min({wanted, affordable, kLargestPopulation, kMostPopulationValues / box.dims()}));
  Point start = run_.best_point;
  double spread = 0.2;
  if (wanted > 4 * affordable) {  // too little is left for a wide search
    spread *= std::pow(0.01, run_.random.uniform());
  } else {
    for (Index j = 0; j < box.dims(); ++j) start[j] += (box.draw(j, run_.random) - start[j]) / 2;
  }
  begin(Task::evolution, kNoLimit, start, {}, spread);
}

void Portfolio::choose_next() {
  const Index dims = run_.box.dims(), spent = run_.evaluations - began_;
  if (task_ == Task::evolution) on_evolution_ += spent;
  if (task_ == Task::sortie || task_ == Task::sortie_polish) on_sorties_ += spent;
  if (task_ == Task::scan) {
    scans_left_ = static_cast<const LineScan&>(*stage_).leapt() ? scans_left_ - 1 : 0;
  }

  if (task_ == Task::sortie) {
    const auto& flock = static_cast<const ParticleSwarm&>(*stage_);
    if (polishable(flock.best_score())) {
      return begin(Task::sortie_polish, remaining() / 4, flock.best_point(), flock.best_score());
    }
  }
  if (task_ != Task::polish && run_.best.beats(best_before_) && polishable(run_.best)) {
    return begin(Task::polish, std::max(remaining() * 2 / 5, 100 * dims));
  }
  if (scans_left_ > 0 && remaining() > 2 * LineScan::most_evaluations(run_.box)) {
    return begin(Task::scan, kNoLimit);
  }
  if (3 * on_sorties_ < on_evolution_) {
    return begin(Task::sortie, any_real_ ? 3 * dims : options_.particles * (10 + dims));
  }
  begin_evolution();
}

// The budget is about to cut short an evolution that holds the best point.
bool Portfolio::should_finish() const {
  const Index dims = run_.box.dims(), reserve = std::min(run_.planned * 3 / 100, 100 * dims);
  return task_ == Task::evolution && !finished_ && remaining() <= reserve && reserve > 3 * dims &&
         run_.best.violation == 0 && run_.best.beats(best_before_) && polishable(run_.best);
}

bool Portfolio::advance(const Scores& scores) {
  const bool goes_on = stage_->advance(scores);
  // Until a finite cost is known, the swarm's wide search is the best there is.
  if (run_.best.cost == kInfinity && task_ == Task::flight) return true;
  const bool finishing = should_finish();
  finished_ |= finishing;
  if (finishing || !goes_on || run_.evaluations >= deadline_) choose_next();
  return true;
}

void Portfolio::keep(Archive& archive) {
  archive.within(task_, 0, static_cast<Index>(Task::sortie_polish));
  archive.within(population_, 4, kLargestPopulation);
  archive(began_, deadline_, best_before_, on_evolution_, on_sorties_, scans_left_, finished_);
  if (archive.restoring()) stage_ = make_stage(run_.box.low, {}, 1);
  stage_->keep(archive);
}

}  // namespace pyneuro::swarm
