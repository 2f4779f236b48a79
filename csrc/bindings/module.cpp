#include "bindings/common.hpp"

PYBIND11_MODULE(_core, module) {
  module.doc() = "pyneuro's native core. Private: use the estimators.";
  pyneuro::bind_runtime(module);
  pyneuro::bind_tables(module);
  pyneuro::bind_predictor(module);
  pyneuro::bind_linalg(module);
  pyneuro::bind_nets(module);
}
