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

const KernelSet& kernel_set();

template <class T>
const Kernels<T>& kernels() {
  if constexpr (std::is_same_v<T, float>) return kernel_set().f32;
  else return kernel_set().f64;
}

}  // namespace pyneuro
