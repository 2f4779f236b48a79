#include "bindings/common.hpp"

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
}
