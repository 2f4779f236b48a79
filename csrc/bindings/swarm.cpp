#include "bindings/common.hpp"

namespace pyneuro {

void bind_swarm(py::module_) {}

}  // namespace pyneuro
