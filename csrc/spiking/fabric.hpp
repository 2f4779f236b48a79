// The routers at work. They know their tables and their links, and nothing of the network.
#pragma once

#include "spiking/layout.hpp"
#include "spiking/projection.hpp"

namespace pyneuro {

struct Traffic {
  std::vector<Index> links;  // [chip][link]: the packets that left by it
  Index packets = 0, dropped = 0, longest_path = 0;
};

// A packet is looked up router by router. No mask tests a neuron's bits, so the way of a core's
// first packet is that of all its packets, and is remembered.
class Fabric {
 public:
  Fabric(Layout layout, std::vector<RouterTable> tables);

  // The neurons on the cores that a packet reaches.
  struct Reach {
    const std::uint64_t* cores = nullptr;
    std::uint64_t reciprocal = 0;  // exact, as neuron * neurons_per_core < 2^40
    bool has(NeuronId neuron) const {
      const auto core =
          static_cast<std::uint64_t>(static_cast<__uint128_t>(neuron) * reciprocal >> 40);
      return cores[core / 64] >> core % 64 & 1;
    }
  };

  Index neurons() const { return layout_.neurons; }
  void look_up(std::span<const NeuronId> senders);
  void send(std::span<const NeuronId> senders);  // looks them up, and counts them
  Reach reach_of(NeuronId sender) const;         // once it has been looked up
  Traffic traffic() const;

 private:
  struct Way {
    std::vector<std::uint64_t> cores;  // a bit for each; empty until it is looked up
    std::vector<std::uint32_t> links;  // chip * kLinks + link
    Index dropped = 0, longest_path = 0, packets = 0;
    bool is_routed = false;  // the packets of a core without targets go nowhere
  };
  void follow(Index core, Way& way) const;

  const Layout layout_;
  const std::vector<RouterTable> tables_;
  std::vector<Index> first_core_;  // of each chip
  std::vector<Way> ways_;          // for each core
};

}  // namespace pyneuro
