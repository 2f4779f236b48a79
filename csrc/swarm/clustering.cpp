#include "swarm/clustering.hpp"

#include "core/pool.hpp"
#include "core/watch.hpp"
#include "swarm/particle_swarm.hpp"

namespace pyneuro::swarm {
namespace {

constexpr Index kLeastSample = 4096, kSamplePerCluster = 100;
constexpr Index kStepsPerMove = 7, kMostFinalSteps = 300;
constexpr double kSettled = 1e-6;  // a gain by Lloyd's step, as a share of the error

// A uniform sample could miss a small, far cluster. So a rough clustering comes first, and rows are
// drawn half by their share of its error, and half evenly from each of its clusters.
Sample draw_sample(const WeightedRows& rows, Index clusters, Random& random) {
  const Index n = rows.x.rows, size = std::max(kLeastSample, kSamplePerCluster * clusters);
  Sample uniform(rows, nullptr, size, random);
  if (Sample::takes_all(n, size)) return uniform;
  Point importance(n);
  std::vector<std::int32_t> label(n);
  const Assignment rough(rows, uniform.spread_centers(clusters, random), importance.data(),
                         label.data());
  const double error = rough.total_error();
  for (Index row = 0; row < n; ++row) {
    const double w = rows.weight_of(row), share = error > 0 ? importance[row] / error : 0;
    importance[row] = w > 0 ? w * (share + 1 / (clusters * rough.weight(label[row]))) : 0;
  }
  return {rows, importance.data(), size, random};
}

// Moves the centres that are worth least, and any that has no rows.
void relocate(const Sample& sample, Point& centers, Index wanted, Random& random) {
  const WeightedRows rows = sample.rows();
  const Index cols = rows.x.cols, clusters = std::ssize(centers) / cols;
  Point distance(sample.size()), running;
  std::vector<std::int32_t> label(sample.size());
  const Assignment assignment(rows, centers, distance.data(), label.data());
  assignment.recenter(centers);
  if (clusters == 1 || !(assignment.total_error() > 0)) return;

  // Two centres that share a cluster are each worth little, so the random factor parts them.
  std::vector<std::pair<double, Index>> by_worth;
  for (Index c = 0; c < clusters; ++c) {
    by_worth.emplace_back(assignment.worth(c) * std::exp(random.normal() / 2), c);
  }
  std::sort(by_worth.begin(), by_worth.end());
  sample.accumulate(distance.data(), running);
  for (const auto& [worth, c] : by_worth) {
    if (wanted-- <= 0 && assignment.weight(c) > 0) break;
    Index row = Sample::draw(running, random);
    for (int trial = 1; trial < 3; ++trial) {  // the one in the worst served cluster
      const Index other = Sample::draw(running, random);
      if (assignment.error(label[other]) > assignment.error(label[row])) row = other;
    }
    sample.copy_row(row, &centers[c * cols]);
  }
}

// Lloyd's steps. Returns a bound on the error that they leave.
double descend(const WeightedRows& rows, Point& centers, Index steps, double settled) {
  for (;;) {
    const Assignment assignment(rows, centers);
    const double error = assignment.total_error(), gain = assignment.recenter(centers);
    if (--steps <= 0 || gain <= settled * error) return std::max(error - gain, 0.0);
  }
}

// Each centre claims the place of the leader's nearest one. Those that lose fill the places left.
Point in_order_of(const Point& leader, const Point& centers, Index cols) {
  const Index clusters = std::ssize(centers) / cols;
  Point distance(clusters), ordered(centers.size());
  std::vector<std::int32_t> place(clusters);
  Assignment({matrix_view(centers.data(), clusters, cols), {}}, leader, distance.data(),
             place.data());
  std::vector<Index> holder(clusters, -1);
  for (Index c = 0; c < clusters; ++c) {
    Index& rival = holder[place[c]];
    if (rival < 0 || distance[c] < distance[rival]) rival = c;
  }
  for (Index c = 0, vacant = 0; c < clusters; ++c) {
    Index to = place[c];
    if (holder[to] != c) {
      while (holder[vacant] >= 0) ++vacant;
      to = vacant++;
    }
    std::copy_n(&centers[c * cols], cols, &ordered[to * cols]);
  }
  return ordered;
}

}  // namespace

Clusters find_clusters(const WeightedRows& rows, const ClusteringOptions& options) {
  const Index cols = rows.x.cols, clusters = options.clusters, count = options.particles;
  require(!rows.x.sparse() && cols > 0 && clusters > 0 && clusters <= rows.x.rows,
          "clustering needs a dense table with a row for each cluster");
  require(count >= 2 && options.max_iter > 0, "the swarm needs two particles and a step");
  Random random(options.seed);
  const Sample sample = draw_sample(rows, clusters, random);
  Run run{sample.box(clusters), random, 1};
  // Centres land on good places by themselves, so there is little use in flying past them.
  const SwarmOptions flight{.particles = count,
                            .inertia_start = 0.1,
                            .inertia_end = 0.1,
                            .c1 = 0.5,
                            .c2 = 1.5,
                            .max_velocity = 1};
  ParticleSwarm flock(run, flight, {});
  const Scores scores(count);
  std::vector<Point> found(count);
  Clusters result{};
  for (Index step = 0, stalled = 0; step < options.max_iter && !result.settled; ++step) {
    parallel_for(count, [&](Index i, Index) {
      Random mine(options.seed, 1 + step * count + i);
      Point& centers = found[i];
      if (step == 0) {
        centers = sample.spread_centers(clusters, mine);
      } else {
        flock.points().copy(i, centers.data());
        relocate(sample, centers, mine.below(2 + clusters / 25), mine);
      }
      scores.set(i, {descend(sample.rows(), centers, kStepsPerMove, 100 * kSettled), 0});
    });
    const Point leader = step == 0 ? found[scores.best(count, 0)] : flock.best_point();
    for (Index i = 0; i < count; ++i)
      flock.positions().set(i, in_order_of(leader, found[i], cols).data());
    const double before = flock.best_score().cost;
    flock.advance(scores);
    const double error = flock.best_score().cost;
    stalled = error < before * (1 - options.tol) ? 0 : stalled + 1;
    result.history.push_back(error);
    result.settled = stalled >= options.patience || error == 0 || clusters == 1;
    report_progress({step + 1, error});
  }
  result.centers = flock.best_point();
  descend(rows, result.centers, kMostFinalSteps, kSettled);
  result.error = Assignment(rows, result.centers).total_error();
  return result;
}

}  // namespace pyneuro::swarm
