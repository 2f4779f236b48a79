#include "core/dispatch.hpp"

#include <atomic>
#include <cstdlib>
#include <stdexcept>

namespace pyneuro {

extern const KernelSet kernels_baseline, kernels_avx2, kernels_avx512, kernels_emulated512;

namespace {

struct Level {
  const char* name;
  const KernelSet* kernels;
};

const std::vector<Level>& levels() {
  static const std::vector<Level> found = [] {
    std::vector<Level> list;
#ifdef PYNEURO_HAS_emulated512
    list.push_back({"emulated512", &kernels_emulated512});
#endif
#ifdef __aarch64__
    list.push_back({"neon", &kernels_baseline});
#else
    list.push_back({"baseline", &kernels_baseline});
#endif
#ifdef PYNEURO_HAS_avx2
    // These also ask whether the operating system saves the wide registers.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      list.push_back({"avx2", &kernels_avx2});
      if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
        list.push_back({"avx512", &kernels_avx512});
      }
    }
#endif
    return list;
  }();
  return found;
}

const Level& find_level(const std::string& name) {
  std::string known;
  for (const Level& level : levels()) {
    if (name == level.name) return level;
    known += (known.empty() ? "" : ", ") + std::string(level.name);
  }
  throw std::invalid_argument("PYNEURO_ISA is '" + name + "', but this CPU offers: " + known);
}

std::atomic<const Level*> chosen{nullptr};

const Level& active_level() {
  const Level* level = chosen.load(std::memory_order_acquire);
  if (!level) {
    const char* forced = std::getenv("PYNEURO_ISA");
    chosen = level = forced && *forced ? &find_level(forced) : &levels().back();
  }
  return *level;
}

}  // namespace

std::vector<std::string> available_isas() {
  std::vector<std::string> names;
  for (const Level& level : levels()) names.emplace_back(level.name);
  return names;
}

std::string active_isa() { return active_level().name; }
void set_isa(const std::string& name) { chosen = &find_level(name); }
const KernelSet& kernel_set() { return *active_level().kernels; }

}  // namespace pyneuro
