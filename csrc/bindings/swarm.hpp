// The parts of the swarm's submodule that have files of their own.
#pragma once

#include "bindings/common.hpp"

namespace pyneuro {

void bind_swarm_clustering(py::module_& module);

}  // namespace pyneuro
