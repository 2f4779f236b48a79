#include "bindings/common.hpp"

namespace pyneuro {

void bind_maps(py::module_) {}

}  // namespace pyneuro
