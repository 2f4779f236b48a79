// The synapses from one range of neurons to another.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/pool.hpp"

namespace pyneuro {

using NeuronId = std::uint32_t;
constexpr Index kMaxNeurons = Index{1} << 28;
constexpr Index kMaxDelay = 0xffff;  // steps

struct Projection {
  Range sources, targets;
  std::vector<Index> starts;       // of each source's row, and the end of the last
  std::unique_ptr<NeuronId[]> to;  // ascending in each row
  float weight = 0;                // of every synapse, unless there are `weights`
  Index delay = 0;                 // in steps; with `delays`, the longest of them
  std::unique_ptr<float[]> weights;
  std::unique_ptr<std::uint16_t[]> delays;

  Index size() const { return starts.back(); }
  std::span<const NeuronId> row(Index source) const {
    const Index* const start = &starts[source - sources.first];
    return {to.get() + start[0], to.get() + start[1]};
  }
};

// Each pair is joined with that probability.
Projection connect_by_chance(Range sources, Range targets, double probability, bool allow_self,
                             std::uint64_t seed);
// Each target gets that many different sources.
Projection connect_by_degree(Range sources, Range targets, Index degree, bool allow_self,
                             std::uint64_t seed);
// From compressed rows, whose columns count from the first target.
Projection connect_rows(Range sources, Range targets, std::span<const Index> starts,
                        std::span<const NeuronId> columns);

// Uniform between the bounds. Equal bounds take no memory.
void draw_weights(Projection& projection, double low, double high, std::uint64_t seed);
void draw_delays(Projection& projection, Index low, Index high, std::uint64_t seed);

}  // namespace pyneuro
