#include "swarm/cost.hpp"

#include <atomic>
#include <chrono>

#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro::swarm {
namespace {

constexpr Index kValuesPerThread = 4096;
constexpr Index kNanosecondsPerThread = 2000;
constexpr Index kRowsAtOnce = 8;

}  // namespace

TestCost::TestCost(TestFunction function, Index dims) : function_(function), frequency_(dims) {
  for (Index j = 0; j < dims; ++j) frequency_[j] = 1 / (2 * std::numbers::pi * std::sqrt(j + 1.0));
}

void TestCost::evaluate(const Points& points, double* cost) {
  require(points.dims == std::ssize(frequency_), "the points have the wrong size");
  const Index values = points.dims * points.count;
  const Index most = std::min(values / kValuesPerThread, ceil_div(points.count, kBlockAlign));
  const Index parts = most > 1 ? std::min<Index>(most, num_threads()) : 1;
  parallel_for(parts, [&](Index part, Index) {
    const auto [first, count] = part_of(points.count, parts, part, kBlockAlign);
    swarm_kernels().test_function(function_, points.data + first, points.dims, count, points.stride,
                                  frequency_.data(), cost + first);
  });
  checkpoint(8 * values);
}

PointCost::PointCost(Function function, Index threads)
    : function_(std::move(function)),
      rows_(std::clamp<Index>(threads, 1, kMaxThreads)),
      nanoseconds_(1'000'000) {}

// Nothing is known of the function's speed, so each batch is timed. That decides whether threads
// pay, and how often to look for Ctrl-C, but no result.
void PointCost::evaluate(const Points& points, double* cost) {
  const auto start = std::chrono::steady_clock::now();
  const Index tasks = std::clamp<Index>(points.count * nanoseconds_ / kNanosecondsPerThread, 1,
                                        std::min(std::ssize(rows_), points.count));
  // Slow calls are shared out one by one, since their times may differ widely.
  const Index run = nanoseconds_ < kNanosecondsPerThread ? kRowsAtOnce : 1, dims = points.dims;
  std::atomic<Index> next{0};
  parallel_for(tasks, [&](Index task, Index) {
    Point& rows = rows_[task];
    rows.resize(run * dims);
    for (Index first; (first = next.fetch_add(run, std::memory_order_relaxed)) < points.count;) {
      const Index count = std::min(run, points.count - first);
      kernels<double>().scatter(points.data + first, points.stride, count, dims, rows.data(), dims);
      for (Index i = 0; i < count; ++i) cost[first + i] = function_(&rows[i * dims], dims);
      checkpoint(4 * count * nanoseconds_);
    }
  });
  const std::chrono::nanoseconds spent = std::chrono::steady_clock::now() - start;
  nanoseconds_ = 1 + spent.count() * tasks / points.count;
}

}  // namespace pyneuro::swarm
