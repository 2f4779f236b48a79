// The one thread pool.
//
// For results that do not depend on the number of threads, cut a sum into tasks by the size of the
// problem alone, and merge the tasks' results in order.
#pragma once

#include <algorithm>
#include <bit>
#include <initializer_list>

#include "kernels/api.hpp"

namespace pyneuro {

constexpr int kMaxThreads = 256;

int num_threads();
void set_num_threads(int count);  // 0 restores the default

void run_tasks(Index count, void (*call)(const void*, Index, Index), const void* context);

// Calls task(i, slot) for i from 0 to count - 1. `slot` is below count and kMaxThreads, and no two
// running tasks share one, so it can index scratch memory. Tasks inherit the caller's Watch and
// floating-point mode, and an exception reaches the caller. If the pool is busy, as in a nested or
// concurrent call, the caller runs the tasks itself.
template <class Task>
void parallel_for(Index count, const Task& task) {
  if (count == 1) return task(Index{0}, Index{0});
  run_tasks(
      count, [](const void* f, Index i, Index slot) { (*static_cast<const Task*>(f))(i, slot); },
      &task);
}

struct Range {
  Index first, count;
};

// Into how many parts to cut a sum: at least one, and within each of the limits. A power of two
// divides evenly among the usual numbers of threads.
inline Index parts_within(std::initializer_list<Index> limits) {
  const Index most = std::max<Index>(std::min(limits), 1);
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(most)));
}

// Part i of n items cut into near-equal parts, at multiples of `unit`.
inline Range part_of(Index n, Index parts, Index i, Index unit = 1) {
  const Index units = (n + unit - 1) / unit;
  const Index first = units * i / parts * unit, end = units * (i + 1) / parts * unit;
  return {first, (end < n ? end : n) - first};
}

}  // namespace pyneuro
