// From a network's synapses to a multicast tree for each core, and a table for each router.
#pragma once

#include "spiking/layout.hpp"
#include "spiking/projection.hpp"

namespace pyneuro {

struct MappingLimits {
  Index table_size, synapses_per_core;
  bool minimize;
};

struct Mapping {
  std::vector<RouterTable> tables;  // for each chip
  std::vector<Index> unminimized;   // the entries that each would need without merging
  std::vector<Index> unicast_hops;  // for each neuron, with a packet to each of its targets' cores
};

// Throws std::invalid_argument, naming the router or the core, if the network does not fit.
Mapping map_network(const Layout& layout, std::span<const std::shared_ptr<Projection>> projections,
                    const MappingLimits& limits);

}  // namespace pyneuro
