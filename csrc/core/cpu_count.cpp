#include "core/cpu_count.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace pyneuro {
namespace {

#ifdef __linux__
// Reads up to two numbers, and leaves the ones that are missing as they are.
void read_numbers(const char* path, double* first, double* second) {
  if (std::FILE* file = std::fopen(path, "r")) {
    [[maybe_unused]] const int found = std::fscanf(file, "%lf %lf", first, second);
    std::fclose(file);
  }
}

// Without a limit, cgroup v2 writes the quota as "max", and v1 as -1.
int quota_limit(int cpus) {
  double quota = 0, period = 0, unused = 0;
  read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", &quota, &unused);
  read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", &period, &unused);
  read_numbers("/sys/fs/cgroup/cpu.max", &quota, &period);
  return quota > 0 && period > 0 ? std::min(cpus, static_cast<int>(std::ceil(quota / period)))
                                 : cpus;
}
#endif

}  // namespace

int default_thread_count() {
  if (const char* text = std::getenv("OMP_NUM_THREADS"); text && std::atoi(text) > 0) {
    return std::atoi(text);
  }
  int cpus = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) cpus = CPU_COUNT(&set);
  cpus = quota_limit(cpus);
#endif
  return std::max(cpus, 1);
}

}  // namespace pyneuro
