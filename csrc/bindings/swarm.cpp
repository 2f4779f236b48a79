// The search, and the objectives that it calls.
#include <chrono>

#include "bindings/swarm.hpp"
#include "swarm/search.hpp"

namespace pyneuro {
namespace {

using namespace swarm;

Method parse_method(const std::string& name) {
  using enum Method;
  return parse<Method>(name, {{"auto", automatic},
                              {"standard", standard},
                              {"hybrid", hybrid},
                              {"composite", composite},
                              {"ga", genetic}});
}

Topology parse_topology(const std::string& name) {
  using enum Topology;
  return parse<Topology>(name, {{"global", global}, {"ring", ring}, {"random", random}});
}

TestFunction parse_test_function(const std::string& name) {
  using enum TestFunction;
  return parse<TestFunction>(name, {{"sphere", sphere},
                                    {"rosenbrock", rosenbrock},
                                    {"rastrigin", rastrigin},
                                    {"griewank", griewank},
                                    {"ackley", ackley}});
}

std::unique_ptr<Search> make_search(const Point& low, const Point& high,
                                    const std::vector<bool>& integer,
                                    const std::vector<Point>& starts, const std::string& method,
                                    Index particles, Index planned, bool limited,
                                    std::uint64_t seed, std::pair<double, double> inertia,
                                    bool adaptive, double c1, double c2,
                                    const std::string& topology, double max_velocity,
                                    double selection, double crossover, double mutation) {
  const SearchOptions options{
      parse_method(method),
      {particles, inertia.first, inertia.second, adaptive, c1, c2, parse_topology(topology),
       max_velocity, selection, crossover, mutation},
      planned,
      limited,
      seed};
  const auto make = [&] { return std::make_unique<Search>(low, high, integer, starts, options); };
  return run_released_unless_brief(16 * std::min(particles, kMostSwarmValues) * std::ssize(low),
                                   make);
}

py::array as_rows(const Points& points) {
  py::array rows = new_array<double>(points.count, points.dims, false);
  kernels<double>().scatter(points.data, points.stride, points.count, points.dims,
                            static_cast<double*>(rows.mutable_data()), points.dims);
  return rows;
}

Array<double> as_array(const std::vector<double>& values) {
  return Array<double>(std::ssize(values), values.data());
}

// These two need the GIL. Each call gets an array of its own. An answer of the plainest type is
// read here, and any other is first passed through `tidy(answer, count)`.
class PythonCost : public Cost {
 public:
  PythonCost(py::object function, py::object tidy)
      : function_(std::move(function)), tidy_(std::move(tidy)) {}

 protected:
  py::object call(const py::array& argument) const {
    PyObject* const answer = PyObject_CallOneArg(function_.ptr(), argument.ptr());
    if (!answer || PyErr_CheckSignals() != 0) {
      Py_XDECREF(answer);
      throw py::error_already_set();
    }
    return py::reinterpret_steal<py::object>(answer);
  }
  void read(py::object answer, Index count, double* out) const {
    const auto plain = [&] {
      if (Py_TYPE(answer.ptr()) != py::detail::npy_api::get().PyArray_Type_) return false;
      if (!py::isinstance<Array<double>>(answer)) return false;
      const auto array = py::reinterpret_borrow<py::array>(answer);
      return array.ndim() == 1 && array.size() == count;
    };
    if (!plain()) answer = tidy_(answer, count);
    require(plain(), "the costs have the wrong shape");
    std::memcpy(out, py::reinterpret_borrow<py::array>(answer).data(), count * sizeof(double));
  }
  static constexpr Index kWorkPerCall = 1 << 19;  // it may be slow, so the clock is read each time

  const py::object function_, tidy_;
};

class PlainCost final : public PythonCost {
 public:
  using PythonCost::PythonCost;

  void evaluate(const Points& points, double* cost) override {
    for (Index i = 0; i < points.count; ++i) {
      py::array x = new_array<double>(points.dims, 0, true);
      points.copy(i, static_cast<double*>(x.mutable_data()));
      const py::object answer = call(x);
      if (PyFloat_Check(answer.ptr())) cost[i] = PyFloat_AS_DOUBLE(answer.ptr());
      else read(answer, 1, cost + i);
    }
    checkpoint(kWorkPerCall);
  }
};

class VectorisedCost final : public PythonCost {
 public:
  using PythonCost::PythonCost;

  void evaluate(const Points& points, double* cost) override {
    read(call(as_rows(points)), points.count, cost);
    checkpoint(kWorkPerCall);
  }
};

// `capsule` is a LowLevelCallable's, whose signature Python has checked.
template <class Size>
PointCost::Function compiled_function(const py::capsule& capsule, bool takes_data) {
  void *const address = capsule.get_pointer(), *const data = PyCapsule_GetContext(capsule.ptr());
  if (takes_data) {
    return [f = reinterpret_cast<double (*)(Size, double*, void*)>(address), data](
               double* x, Index dims) { return f(static_cast<Size>(dims), x, data); };
  }
  return [f = reinterpret_cast<double (*)(Size, double*)>(address)](double* x, Index dims) {
    return f(static_cast<Size>(dims), x);
  };
}

// The costs of the rows of x.
Array<double> evaluate_rows(Cost& cost, py::handle x) {
  constexpr Index kValuesAtOnce = 1 << 16;
  const Table table = table_view(x);
  require(!table.sparse() && table.cols > 0, "the points must be a dense table");
  require(!dynamic_cast<PythonCost*>(&cost), "call a Python function directly");
  Array<double> result(table.rows);
  double* const out = result.mutable_data();
  const auto job = [&] {
    const Index most = std::min(table.rows, round_up(kValuesAtOnce / table.cols + 1, kBlockAlign));
    const PointBlock block(table.cols, most);
    const Buffer<double> costs(most + kBlockAlign);
    for (Index first = 0; first < table.rows; first += most) {
      const Index count = std::min(most, table.rows - first);
      load_block(table, {nullptr, first, count}, {}, block.data(), block.stride());
      cost.evaluate(block.first(count), costs.data());
      std::copy_n(costs.data(), count, out + first);
    }
  };
  const bool quick = dynamic_cast<TestCost*>(&cost) != nullptr;
  run_released_unless_brief(quick ? 8 * table.rows * table.cols : Index{1} << 60, job);
  return result;
}

// Returns why it ended.
const char* run_search(Search& search, Cost& cost, double goal, double seconds, py::handle callback,
                       py::handle progress) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const char* reason = "max_evals";
  const auto stop = [&] {
    if (!callback.is_none()) {
      const py::gil_scoped_acquire gil;
      if (callback().cast<bool>()) return reason = "callback", true;
    }
    if (search.best().cost <= goal && search.best().cost < kInfinity) return reason = "goal", true;
    if (seconds < kInfinity &&
        std::chrono::duration<double>(Clock::now() - start).count() >= seconds) {
      return reason = "time_limit", true;
    }
    return false;
  };
  const bool needs_gil = dynamic_cast<PythonCost*>(&cost) != nullptr;
  run_released(
      [&] {
        std::optional<py::gil_scoped_acquire> gil;
        if (needs_gil) gil.emplace();
        search.run(cost, stop);
      },
      progress);
  return reason;
}

void bind_costs(py::module_& module) {
  py::class_<Cost>(module, "Cost").def("of_rows", &evaluate_rows, "x"_a);
  module.def(
      "test_cost",
      [](const std::string& name, Index dims) -> std::unique_ptr<Cost> {
        require(dims > 0, "a point needs at least one variable");
        return std::make_unique<TestCost>(parse_test_function(name), dims);
      },
      "name"_a, "dims"_a);
  module.def(
      "compiled_cost",
      [](const py::capsule& capsule, bool wide, bool takes_data,
         Index threads) -> std::unique_ptr<Cost> {
        return std::make_unique<PointCost>(wide ? compiled_function<Index>(capsule, takes_data)
                                                : compiled_function<int>(capsule, takes_data),
                                           threads);
      },
      "capsule"_a, "wide"_a, "takes_data"_a, "threads"_a);
  module.def(
      "plain_cost",
      [](py::object function, py::object tidy) -> std::unique_ptr<Cost> {
        return std::make_unique<PlainCost>(function, tidy);
      },
      "function"_a, "tidy"_a);
  module.def(
      "vectorised_cost",
      [](py::object function, py::object tidy) -> std::unique_ptr<Cost> {
        return std::make_unique<VectorisedCost>(function, tidy);
      },
      "function"_a, "tidy"_a);
}

}  // namespace

void bind_swarm(py::module_ module) {
  module.attr("MOST_VALUES") = kMostSwarmValues;
  bind_costs(module);
  bind_swarm_clustering(module);
  py::class_<Search>(module, "Search")
      .def(py::init(&make_search), "low"_a, "high"_a, "integer"_a, "starts"_a, "method"_a,
           "particles"_a, "planned"_a, "limited"_a, "seed"_a, "inertia"_a, "adaptive"_a, "c1"_a,
           "c2"_a, "topology"_a, "max_velocity"_a, "selection"_a, "crossover"_a, "mutation"_a)
      .def_property_readonly("done", &Search::done)
      .def_property_readonly("asked", &Search::asked)
      .def_property_readonly("evaluations", &Search::evaluations)
      .def_property_readonly("steps", [](const Search& self) { return self.history_cost().size(); })
      .def_property_readonly("coefficients", &Search::coefficients)
      .def("ask", [](Search& self) { return as_rows(self.ask()); })
      .def(
          "tell",
          [](Search& self, const Array<double>& cost, const OptionalArray<double>& violation) {
            self.tell(sized(cost, self.asked()), sized(violation, self.asked()));
          },
          "cost"_a.noconvert(), "violation"_a.noconvert())
      .def("run", &run_search, "cost"_a, "goal"_a, "seconds"_a, "callback"_a, "progress"_a)
      .def("best",
           [](const Search& self) {
             require(self.evaluations() > 0, "no cost has been told yet");
             return std::tuple(as_array(self.best_point()), self.best_cost(),
                               self.best().violation);
           })
      .def("history",
           [](const Search& self) {
             return std::pair(as_array(self.history_cost()), as_array(self.history_evaluations()));
           })
      .def("state",
           [](Search& self) {
             Archive archive;
             self.keep(archive);
             return as_array(archive.saved());
           })
      .def(
          "restore",
          [](Search& self, const Array<double>& state) {
            Archive archive({state.data(), static_cast<std::size_t>(state.size())});
            self.keep(archive);
            require(archive.all_read(), "the saved search is damaged");
          },
          "state"_a.noconvert());
}

}  // namespace pyneuro
