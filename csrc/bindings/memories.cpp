#include "bindings/common.hpp"

namespace pyneuro {

void bind_memories(py::module_) {}

}  // namespace pyneuro
