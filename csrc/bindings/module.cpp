#include "bindings/common.hpp"

namespace pyneuro {
void bind_runtime(py::module_& module);
void bind_tables(py::module_& module);
void bind_predictor(py::module_& module);
void bind_linalg(py::module_& module);
void bind_nets(py::module_& module);
void bind_distributed(py::module_ module);
void bind_encoding(py::module_ module);
void bind_bayes(py::module_ module);
void bind_maps(py::module_ module);
void bind_memories(py::module_ module);
void bind_swarm(py::module_ module);
void bind_spiking(py::module_ module);
}  // namespace pyneuro

PYBIND11_MODULE(_core, module) {
  module.doc() = "pyneuro's native core. Private: use the estimators.";
  pyneuro::bind_runtime(module);
  pyneuro::bind_tables(module);
  pyneuro::bind_predictor(module);
  pyneuro::bind_linalg(module);
  pyneuro::bind_nets(module);
  pyneuro::bind_distributed(module.def_submodule("distributed"));
  pyneuro::bind_encoding(module.def_submodule("encoding"));
  pyneuro::bind_bayes(module.def_submodule("bayes"));
  pyneuro::bind_maps(module.def_submodule("maps"));
  pyneuro::bind_memories(module.def_submodule("memories"));
  pyneuro::bind_swarm(module.def_submodule("swarm"));
  pyneuro::bind_spiking(module.def_submodule("spiking"));
}
