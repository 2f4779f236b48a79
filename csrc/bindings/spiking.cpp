// Spiking networks, and their mapping to a machine.
#include "bindings/common.hpp"
#include "spiking/mapping.hpp"
#include "spiking/simulation.hpp"

namespace pyneuro {
namespace {

using Pair = std::pair<Index, Index>;
using Projections = std::vector<std::shared_ptr<Projection>>;
using Floats = const Array<float>&;
using Indices = const Array<Index>&;
using Neurons = const Array<NeuronId>&;

Range range_of(Pair pair) { return {pair.first, pair.second}; }

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::vector<T> vector_of(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
Array<T> array_of(std::vector<T> values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  const auto* kept = owned.release();
  return Array<T>(std::ssize(*kept), kept->data(), owner);
}

template <class T>
std::unique_ptr<T[]> copy_of(const Array<T>& array, Index size) {
  auto copy = std::make_unique_for_overwrite<T[]>(size);
  std::copy_n(sized(array, size), size, copy.get());
  return copy;
}

Projection from_matrix(Pair sources, Pair targets, Indices starts, Neurons columns, Floats weights,
                       const OptionalArray<std::uint16_t>& delays) {
  Projection made =
      connect_rows(range_of(sources), range_of(targets), span_of(starts), span_of(columns));
  made.weights = copy_of(weights, made.size());
  if (delays && made.size()) {
    made.delays = copy_of(*delays, made.size());
    made.delay = std::ranges::max(span_of(*delays));
  }
  return made;
}

py::tuple projection_arrays(const Projection& self) {
  const auto each = [&]<class T>(const std::unique_ptr<T[]>& own, T shared) {
    return array_of(own ? std::vector<T>(own.get(), own.get() + self.size())
                        : std::vector<T>(self.size(), shared));
  };
  return py::make_tuple(array_of(self.starts), each(self.to, NeuronId{}),
                        each(self.weights, self.weight),
                        each(self.delays, static_cast<std::uint16_t>(self.delay)));
}

Population make_population(const std::string& model, Pair neurons, Floats coefficients,
                           Floats reset, Floats recovery_jump, Indices refractory,
                           Indices script_steps, Neurons script_neurons) {
  Population made{parse<Neuron>(model, {{"current", Neuron::current},
                                        {"conductance", Neuron::conductance},
                                        {"delta", Neuron::delta},
                                        {"izhikevich", Neuron::izhikevich},
                                        {"poisson", Neuron::poisson},
                                        {"scripted", Neuron::scripted}}),
                  range_of(neurons),
                  vector_of(coefficients),
                  vector_of(reset),
                  vector_of(recovery_jump),
                  vector_of(refractory),
                  {}};
  const NeuronId* neuron = sized(script_neurons, script_steps.size());
  for (const Index step : span_of(script_steps)) made.script.emplace_back(step, *neuron++);
  return made;
}

Simulation make_simulation(std::vector<Population> populations, Projections projections,
                           std::vector<Background> backgrounds, Floats v, Floats recovery,
                           std::uint64_t seed) {
  Index neurons = 0;
  for (const Population& population : populations) neurons += population.neurons.count;
  return {std::move(populations), std::move(projections),   std::move(backgrounds),
          sized(v, neurons),      sized(recovery, neurons), seed};
}

py::tuple run(Simulation& self, Index steps, Neurons watched, Fabric* fabric, py::handle progress) {
  Array<float> voltages({steps, static_cast<Index>(watched.size())});
  Array<Index> counts(steps);
  Recording recording{span_of(watched), voltages.mutable_data(), counts.mutable_data(), {}};
  run_released([&] { self.run(steps, recording, fabric); }, progress);
  return py::make_tuple(counts, array_of(std::move(recording.spikes)), voltages);
}

Layout make_layout(Pair shape, Index cores_per_chip, Index neurons_per_core, Index neurons,
                   Indices filled, const Array<std::uint8_t>& dead) {
  Layout made{shape.first, shape.second,      cores_per_chip, neurons_per_core,
              neurons,     vector_of(filled), vector_of(dead)};
  made.check();
  return made;
}

Array<std::uint32_t> core_keys(const Layout& self) {
  std::vector<std::uint32_t> keys;
  for (Index core = 0; core < self.cores(); ++core) keys.push_back(self.key_of(core));
  return array_of(std::move(keys));
}

py::tuple map(const Layout& layout, const Projections& projections, Index table_size,
              Index synapses_per_core, bool minimize) {
  Mapping made = run_released(
      [&] { return map_network(layout, projections, {table_size, synapses_per_core, minimize}); });
  py::list tables;
  for (const RouterTable& table : made.tables) {
    std::vector<std::uint32_t> words;
    for (const auto [key, mask, route] : table) words.insert(words.end(), {key, mask, route});
    tables.append(array_of(std::move(words)));
  }
  return py::make_tuple(tables, array_of(std::move(made.unminimized)),
                        array_of(std::move(made.unicast_hops)));
}

Fabric make_fabric(const Layout& layout, const std::vector<Array<std::uint32_t>>& arrays) {
  std::vector<RouterTable> tables;
  for (const auto& words : arrays) {
    require(words.ndim() == 2 && words.shape(1) == 3, "A table has a key, mask and route a row.");
    RouterTable& table = tables.emplace_back();
    for (Index row = 0; row < words.shape(0); ++row) {
      table.push_back({*words.data(row, 0), *words.data(row, 1), *words.data(row, 2)});
    }
  }
  return {layout, std::move(tables)};
}

py::tuple traffic(const Fabric& self) {
  Traffic total = self.traffic();
  return py::make_tuple(array_of(std::move(total.links)), total.packets, total.dropped,
                        total.longest_path);
}

template <auto Connect, class Amount>
Projection connect(Pair sources, Pair targets, Amount amount, bool allow_self, std::uint64_t seed) {
  return run_released(
      [&] { return Connect(range_of(sources), range_of(targets), amount, allow_self, seed); });
}

template <auto Draw, class Bound>
void draw(Projection& self, Bound low, Bound high, std::uint64_t seed) {
  run_released([&] { Draw(self, low, high, seed); });
}

}  // namespace

void bind_spiking(py::module_ module) {
  module.attr("MAX_NEURONS") = kMaxNeurons;
  module.attr("MAX_DELAY") = kMaxDelay;
  py::class_<Projection, std::shared_ptr<Projection>>(module, "Projection")
      .def_static("by_chance", &connect<connect_by_chance, double>)
      .def_static("by_degree", &connect<connect_by_degree, Index>)
      .def_static("from_matrix", &from_matrix)
      .def("draw_weights", &draw<draw_weights, double>)
      .def("draw_delays", &draw<draw_delays, Index>)
      .def("size", &Projection::size)
      .def("arrays", &projection_arrays);
  py::class_<Population>(module, "Population").def(py::init(&make_population));
  py::class_<Background>(module, "Background")
      .def(py::init([](Pair neurons, const Array<std::int32_t>& bounds, Index least, float weight) {
        return Background{range_of(neurons), vector_of(bounds), least, weight};
      }));
  py::class_<Layout>(module, "Layout")
      .def(py::init(&make_layout))
      .def("core_keys", &core_keys)
      .def("map", &map);
  py::class_<Fabric>(module, "Fabric").def(py::init(&make_fabric)).def("traffic", &traffic);
  py::class_<Simulation>(module, "Simulation")
      .def(py::init(&make_simulation))
      .def("steps_done", &Simulation::steps_done)
      .def("set_coefficients",
           [](Simulation& self, Index population, Floats coefficients) {
             self.set_coefficients(population, vector_of(coefficients));
           })
      .def("run", &run);
}

}  // namespace pyneuro
