#include "bindings/common.hpp"

namespace pyneuro {

void bind_spiking(py::module_) {}

}  // namespace pyneuro
