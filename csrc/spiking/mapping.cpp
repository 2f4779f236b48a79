#include "spiking/mapping.hpp"

#include <atomic>
#include <utility>

#include "core/watch.hpp"
#include "spiking/minimize.hpp"

namespace pyneuro {
namespace {

constexpr int kUnreached = -1, kFromCore = kLinks, kOffTree = kLinks + 1;

// Breadth first, over the living links.
std::vector<int> distances_from(const Layout& layout, Index origin, std::vector<Index>& nearest) {
  std::vector<int> distance(layout.chips(), kUnreached);
  distance[origin] = 0, nearest = {origin};
  for (std::size_t at = 0; at < nearest.size(); ++at) {
    const Index chip = nearest[at];
    for (int link = 0; link < kLinks; ++link) {
      const Index next = layout.neighbour(chip, link);
      if (!layout.is_alive(chip, link) || distance[next] != kUnreached) continue;
      distance[next] = distance[chip] + 1, nearest.push_back(next);
    }
  }
  return distance;
}

// Adds link bits to `routes`, which has each chip's core bits, so that they form a tree of shortest
// paths. Returns the link along which the packet travels to each chip.
//
// The nearest chips join first. A path back to the origin turns into the tree where it can, to
// share links, and else runs straight, which default routing does without an entry.
std::vector<std::uint8_t> grow_tree(const Layout& layout, const std::vector<int>& distance,
                                    const std::vector<Index>& nearest,
                                    std::vector<std::uint32_t>& routes) {
  std::vector<std::uint8_t> heading(layout.chips(), kOffTree);
  heading[nearest[0]] = kFromCore;
  for (Index chip : nearest) {
    for (int onward = kFromCore; routes[chip] && heading[chip] == kOffTree;) {
      int best = 0, best_merit = -1;
      for (int link = 0; link < kLinks; ++link) {
        const Index parent = layout.neighbour(chip, opposite(link));
        if (distance[parent] != distance[chip] - 1 || !layout.is_alive(parent, link)) continue;
        const int merit =
            4 * (heading[parent] != kOffTree) + 2 * (link == onward) + (heading[parent] == link);
        if (merit > best_merit) best = link, best_merit = merit;
      }
      heading[chip] = static_cast<std::uint8_t>(onward = best);
      chip = layout.neighbour(chip, opposite(best));
      routes[chip] |= 1u << best;
    }
  }
  return heading;
}

// Builds the trees of one chip's cores, and adds their passages to each router's list.
class TreeBuilder {
 public:
  TreeBuilder(const Layout& layout, std::span<const std::shared_ptr<Projection>> projections)
      : synapses(layout.cores()),
        passages(layout.chips()),
        layout_(layout),
        projections_(projections),
        last_sender_(layout.cores(), -1) {
    for (Index core = 0; core < layout.cores(); ++core) {
      const auto bit = 1u << (kLinks + core % layout.cores_per_chip);
      homes_.push_back({static_cast<std::uint32_t>(layout.chip_of(core)), bit});
    }
  }

  void add_chip(Index first_core, Index* unicast_hops) {
    std::vector<Index> nearest;
    const auto distance = distances_from(layout_, layout_.chip_of(first_core), nearest);
    const Index end = std::min(first_core + layout_.cores_per_chip, layout_.cores());
    for (Index core = first_core; core < end; ++core) {
      auto routes = destinations(core, distance, unicast_hops);
      const auto heading = grow_tree(layout_, distance, nearest, routes);
      for (const Index chip : nearest) {
        // A core without targets still sends. Its empty route keeps merged entries off its key.
        if (heading[chip] == kOffTree) continue;
        const std::uint32_t usual = heading[chip] == kFromCore ? 0 : 1u << heading[chip];
        passages[chip].push_back({layout_.key_of(core), routes[chip], routes[chip] == usual});
      }
      checkpoint(100 * layout_.chips());
    }
  }

  std::vector<Index> synapses;                 // into each core
  std::vector<std::vector<Passage>> passages;  // through each router

 private:
  // For each chip, the bits of its cores that hold a target of the core's neurons.
  std::vector<std::uint32_t> destinations(Index core, const std::vector<int>& distance,
                                          Index* unicast_hops) {
    std::vector<std::uint32_t> routes(layout_.chips());
    const auto per_core = static_cast<NeuronId>(layout_.neurons_per_core);
    const Index end = std::min((core + 1) * per_core, layout_.neurons);
    for (Index neuron = core * per_core; neuron < end; ++neuron) {
      for (const auto& projection : projections_) {
        const Range sources = projection->sources;
        if (neuron < sources.first || neuron >= sources.first + sources.count) continue;
        const auto row = projection->row(neuron);
        for (const NeuronId target : row) {
          const Index its_core = target / per_core;
          ++synapses[its_core];
          if (std::exchange(last_sender_[its_core], neuron) == neuron) continue;
          const auto [chip, bit] = homes_[its_core];
          if (distance[chip] == kUnreached) {
            throw std::invalid_argument("Dead links cut " + layout_.core_name(its_core) +
                                        " off from " + layout_.core_name(core) + ".");
          }
          routes[chip] |= bit, unicast_hops[neuron] += distance[chip];
        }
        checkpoint(10 * std::ssize(row));
      }
    }
    return routes;
  }

  const Layout& layout_;
  const std::span<const std::shared_ptr<Projection>> projections_;
  std::vector<Index> last_sender_;                              // to each core
  std::vector<std::pair<std::uint32_t, std::uint32_t>> homes_;  // each core's chip and route bit
};

}  // namespace

Mapping map_network(const Layout& layout, std::span<const std::shared_ptr<Projection>> projections,
                    const MappingLimits& limits) {
  for (const auto& projection : projections) {
    require(projection && projection->targets.first + projection->targets.count <= layout.neurons,
            "a projection's targets are not in the network");
  }
  Mapping made{std::vector<RouterTable>(layout.chips()), std::vector<Index>(layout.chips()),
               std::vector<Index>(layout.neurons)};
  const Index used_chips = ceil_div(layout.cores(), layout.cores_per_chip);
  std::vector<TreeBuilder> builders(std::min<Index>(num_threads(), used_chips),
                                    {layout, projections});
  parallel_for(std::ssize(builders), [&](Index part, Index) {
    const auto [first, count] = part_of(used_chips, std::ssize(builders), part);
    for (Index chip = first; chip < first + count; ++chip) {
      builders[part].add_chip(chip * layout.cores_per_chip, made.unicast_hops.data());
    }
  });
  for (Index core = 0; core < layout.cores(); ++core) {
    Index synapses = 0;
    for (const TreeBuilder& builder : builders) synapses += builder.synapses[core];
    if (synapses > limits.synapses_per_core) {
      throw std::invalid_argument("The neurons on " + layout.core_name(core) + " have " +
                                  std::to_string(synapses) + " synapses, and a core holds " +
                                  std::to_string(limits.synapses_per_core) +
                                  ". Put fewer neurons on a core.");
    }
  }

  std::atomic<Index> first_full = layout.chips();  // so the threads do not decide which is named
  parallel_for(layout.chips(), [&](Index chip, Index) {
    if (chip > first_full) return;
    std::vector<Passage> passages;
    for (const TreeBuilder& builder : builders) {
      passages.insert(passages.end(), builder.passages[chip].begin(), builder.passages[chip].end());
    }
    RouterTable& table = made.tables[chip];
    for (const auto [key, route, is_default] : passages) {
      if (!is_default) table.push_back({key, kCoreMask, route});
    }
    made.unminimized[chip] = std::ssize(table);
    if (limits.minimize) table = minimized_table(std::move(passages));
    for (Index seen = first_full; std::ssize(table) > limits.table_size && chip < seen;) {
      if (first_full.compare_exchange_weak(seen, chip)) break;
    }
  });
  if (const Index chip = first_full; chip < layout.chips()) {
    throw std::invalid_argument("The router of " + layout.chip_name(chip) + " needs " +
                                std::to_string(made.tables[chip].size()) + " entries, and holds " +
                                std::to_string(limits.table_size) +
                                ". More neurons on a core would need fewer.");
  }
  return made;
}

}  // namespace pyneuro
