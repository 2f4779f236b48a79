#include "core/dispatch.hpp"

#include <atomic>
#include <cstdlib>
#include <stdexcept>

namespace pyneuro {

namespace {

struct Choice {
  const char* name;
  Level level;
};

const std::vector<Choice>& levels() {
  static const std::vector<Choice> found = [] {
    std::vector<Choice> list;
#ifdef PYNEURO_HAS_emulated512
    list.push_back({"emulated512", Level::emulated512});
#endif
#ifdef __aarch64__
    list.push_back({"neon", Level::baseline});
#else
    list.push_back({"baseline", Level::baseline});
#endif
#ifdef PYNEURO_HAS_avx2
    // These also ask whether the operating system saves the wide registers.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      list.push_back({"avx2", Level::avx2});
      if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
        list.push_back({"avx512", Level::avx512});
      }
    }
#endif
    return list;
  }();
  return found;
}

const Choice& find_level(const std::string& name) {
  std::string known;
  for (const Choice& level : levels()) {
    if (name == level.name) return level;
    known += (known.empty() ? "" : ", ") + std::string(level.name);
  }
  throw std::invalid_argument("PYNEURO_ISA is '" + name + "', but this CPU offers: " + known);
}

std::atomic<const Choice*> chosen{nullptr};

const Choice& active_choice() {
  const Choice* level = chosen.load(std::memory_order_acquire);
  if (!level) {
    const char* forced = std::getenv("PYNEURO_ISA");
    chosen = level = forced && *forced ? &find_level(forced) : &levels().back();
  }
  return *level;
}

}  // namespace

std::vector<std::string> available_isas() {
  std::vector<std::string> names;
  for (const Choice& level : levels()) names.emplace_back(level.name);
  return names;
}

std::string active_isa() { return active_choice().name; }
void set_isa(const std::string& name) { chosen = &find_level(name); }
Level active_level() { return active_choice().level; }

}  // namespace pyneuro
