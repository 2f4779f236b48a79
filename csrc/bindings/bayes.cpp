#include "bindings/common.hpp"

namespace pyneuro {

void bind_bayes(py::module_) {}

}  // namespace pyneuro
