#include "spiking/fabric.hpp"

namespace pyneuro {

Fabric::Fabric(Layout layout, std::vector<RouterTable> tables)
    : layout_(std::move(layout)),
      tables_(std::move(tables)),
      first_core_(layout_.chips()),
      ways_(layout_.cores()) {
  require(std::ssize(tables_) == layout_.chips(), "each router needs a table");
  for (Index place = 0; place < layout_.chips(); ++place) {
    first_core_[layout_.filled[place]] = place * layout_.cores_per_chip;
    for (const Entry entry : tables_[place]) {
      require(!(entry.mask & ~kCoreMask), "A mask must leave a key's lowest 11 bits free.");
    }
  }
}

void Fabric::follow(Index core, Way& way) const {
  struct Packet {
    Index chip, hops;
    int heading;  // the link along which it travels
  };
  const std::uint32_t key = layout_.key_of(core);
  Way found;
  found.cores.resize(ceil_div(layout_.cores(), 64));
  std::vector<bool> was_here(layout_.chips());
  for (std::vector<Packet> packets{{layout_.chip_of(core), 0, 0}}; !packets.empty();) {
    const auto [chip, hops, heading] = packets.back();
    packets.pop_back();
    if (was_here[chip]) {
      throw std::invalid_argument("The tables bring a packet from " + layout_.core_name(core) +
                                  " to " + layout_.chip_name(chip) + " twice.");
    }
    was_here[chip] = true;
    found.longest_path = std::max(found.longest_path, hops);
    const RouterTable& table = tables_[chip];
    const auto match =
        std::ranges::find_if(table, [=](Entry e) { return (key & e.mask) == e.key; });
    // Unmatched, a packet from a link goes straight on, and one from a core goes nowhere.
    const std::uint32_t route = match != table.end() ? match->route : hops ? 1u << heading : 0;
    found.is_routed |= route != 0;
    for (int link = 0; link < kLinks; ++link) {
      if (!(route >> link & 1)) continue;
      if (!layout_.is_alive(chip, link)) {
        ++found.dropped;
        continue;
      }
      found.links.push_back(static_cast<std::uint32_t>(chip * kLinks + link));
      packets.push_back({layout_.neighbour(chip, link), hops + 1, link});
    }
    for (Index local = 0; local < layout_.cores_per_chip; ++local) {
      const Index reached = first_core_[chip] + local;
      if (!(route >> (kLinks + local) & 1) || reached >= layout_.cores()) continue;
      found.cores[reached / 64] |= std::uint64_t{1} << reached % 64;
    }
  }
  way = std::move(found);
}

void Fabric::look_up(std::span<const NeuronId> senders) {
  for (const NeuronId sender : senders) {
    const Index core = sender / layout_.neurons_per_core;
    if (ways_[core].cores.empty()) follow(core, ways_[core]);
  }
}

void Fabric::send(std::span<const NeuronId> senders) {
  look_up(senders);
  for (const NeuronId sender : senders) ++ways_[sender / layout_.neurons_per_core].packets;
}

Fabric::Reach Fabric::reach_of(NeuronId sender) const {
  return {ways_[sender / layout_.neurons_per_core].cores.data(),
          static_cast<std::uint64_t>(ceil_div(Index{1} << 40, layout_.neurons_per_core))};
}

Traffic Fabric::traffic() const {
  Traffic total{std::vector<Index>(layout_.chips() * kLinks)};
  for (const Way& way : ways_) {
    if (!way.packets || !way.is_routed) continue;
    for (const std::uint32_t link : way.links) total.links[link] += way.packets;
    total.packets += way.packets, total.dropped += way.packets * way.dropped;
    total.longest_path = std::max(total.longest_path, way.longest_path);
  }
  return total;
}

}  // namespace pyneuro
