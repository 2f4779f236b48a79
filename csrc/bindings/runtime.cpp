// Threads and instruction sets.
#include "bindings/common.hpp"
#include "core/pool.hpp"

// threadpoolctl tells this library from others called _core by this symbol.
extern "C" PYBIND11_EXPORT int pyneuro_num_threads() { return pyneuro::num_threads(); }

namespace pyneuro {

void bind_runtime(py::module_& module) {
  module.def("num_threads", &num_threads);
  module.def("set_num_threads", &set_num_threads, "count"_a);
  module.def(
      "run_tasks",
      [](Index count, const py::function& task) {
        const auto call = [&](Index i, Index) {
          const py::gil_scoped_acquire gil;
          task(i);
        };
        run_released([&] { parallel_for(count, call); });
      },
      "count"_a, "task"_a,
      "Calls task(i) on the pool's threads. Native work inside a task stays on its thread.");
  module.def("available_isas", &available_isas);
  module.def("active_isa", &active_isa);
  module.def("set_isa", &set_isa, "name"_a);
  module.attr("compiler") = PYNEURO_COMPILER;
}

}  // namespace pyneuro
