// Chooses the kernels for this CPU.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "kernels/api.hpp"

namespace pyneuro {

// The levels that this build has and this CPU runs, slowest first.
std::vector<std::string> available_isas();
std::string active_isa();
// The default is $PYNEURO_ISA, or else the best. Not to be changed while a job runs.
void set_isa(const std::string& name);

Level active_level();

// A family's table of kernels, at the active level.
template <class Table>
const Table& kernel_table() {
  [[maybe_unused]] const Level level = active_level();
#ifdef PYNEURO_HAS_avx2
  if (level == Level::avx2) return table_at<Table, Level::avx2>();
  if (level == Level::avx512) return table_at<Table, Level::avx512>();
#endif
#ifdef PYNEURO_HAS_emulated512
  if (level == Level::emulated512) return table_at<Table, Level::emulated512>();
#endif
  return table_at<Table, Level::baseline>();
}

template <class T>
const Kernels<T>& kernels() {
  if constexpr (std::is_same_v<T, float>) return kernel_table<KernelSet>().f32;
  else return kernel_table<KernelSet>().f64;
}

}  // namespace pyneuro
