// The machine's chips and links, where the neurons lie on it, and what its routers hold.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/buffer.hpp"

namespace pyneuro {

constexpr int kLinks = 6;  // east, north-east, north, west, south-west, south
constexpr int kMaxCores = 18;
constexpr int kNeuronBits = 11, kCoreBits = 5, kSideBits = 8;  // of a key: x, y, core, neuron
constexpr std::uint32_t kCoreMask = ~std::uint32_t{0} << kNeuronBits;

constexpr int opposite(int link) { return (link + 3) % kLinks; }

// It matches a packet if (packet & mask) == key. Route bits 0 to 5 are links, and 6 to 23 cores.
struct Entry {
  std::uint32_t key, mask, route;
};
using RouterTable = std::vector<Entry>;

// Chip (x, y) has the number x * height + y. Cores are numbered in the order that they are filled.
struct Layout {
  Index width, height, cores_per_chip, neurons_per_core, neurons;
  std::vector<Index> filled;       // the chips, in the order that they take neurons
  std::vector<std::uint8_t> dead;  // for each chip, a bit for each dead link

  Index chips() const { return width * height; }
  Index cores() const { return ceil_div(neurons, neurons_per_core); }
  Index chip_of(Index core) const { return filled[core / cores_per_chip]; }
  bool is_alive(Index chip, int link) const { return !(dead[chip] >> link & 1); }

  Index neighbour(Index chip, int link) const {
    constexpr int kEast[] = {1, 1, 0, -1, -1, 0}, kNorth[] = {0, 1, 1, 0, -1, -1};
    return (chip / height + kEast[link] + width) % width * height +
           (chip % height + kNorth[link] + height) % height;
  }

  // Of the core's first neuron.
  std::uint32_t key_of(Index core) const {
    const Index chip = chip_of(core), place = chip / height << kSideBits | chip % height;
    return static_cast<std::uint32_t>((place << kCoreBits | core % cores_per_chip) << kNeuronBits);
  }

  std::string chip_name(Index chip) const {
    return "chip (" + std::to_string(chip / height) + ", " + std::to_string(chip % height) + ")";
  }
  std::string core_name(Index core) const {
    return "core " + std::to_string(core % cores_per_chip) + " of " + chip_name(chip_of(core));
  }

  void check() const {
    const auto within = [](Index value, Index most) { return value >= 1 && value <= most; };
    require(within(width, 1 << kSideBits) && within(height, 1 << kSideBits) &&
                within(cores_per_chip, kMaxCores) && within(neurons_per_core, 1 << kNeuronBits) &&
                std::ssize(dead) == chips() && std::ssize(filled) == chips() &&
                within(neurons, chips() * cores_per_chip * neurons_per_core),
            "the machine's sizes do not agree");
    for (const Index chip : filled)
      require(within(chip + 1, chips()), "a chip is not on the torus");
  }
};

}  // namespace pyneuro
