#include "spiking/projection.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "core/buffer.hpp"
#include "core/dispatch.hpp"
#include "core/random.hpp"
#include "core/watch.hpp"
#include "kernels/spiking/api.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace pyneuro {
namespace {

constexpr Index kChunk = 1 << 14;  // synapses drawn from one stream

// Spikes read rows all over it, and with small pages each would miss the TLB.
template <class T>
std::unique_ptr<T[]> synapse_array(Index count) {
  auto array = std::make_unique_for_overwrite<T[]>(count);
#ifdef MADV_HUGEPAGE
  constexpr Index kPage = 1 << 21;
  const auto start = reinterpret_cast<Index>(array.get()), first = round_up(start, kPage);
  const Index size = (start + count * Index{sizeof(T)} - first) / kPage * kPage;
  if (size > 0) madvise(reinterpret_cast<void*>(first), size, MADV_HUGEPAGE);
#endif
  return array;
}

Projection empty_projection(Range sources, Range targets) {
  for (const Range range : {sources, targets}) {
    require(range.first >= 0 && range.count > 0 && range.count <= kMaxNeurons - range.first,
            "a range of neurons is out of bounds");
  }
  Projection made{};
  made.sources = sources, made.targets = targets;
  made.starts.resize(sources.count + 1);
  return made;
}

// Turns the rows' lengths, which stand one place late in `starts`, into their starts.
void allocate(Projection& made) {
  std::partial_sum(made.starts.begin(), made.starts.end(), made.starts.begin());
  made.to = synapse_array<NeuronId>(made.size());
}

// Calls visit(row, column) for the chosen cells of some rows, in order. The gaps between them are
// geometric, so the cost is that of the synapses and not of the pairs.
template <class Visit>
void for_each_chosen(Range rows, Index cols, double probability, Random random, Visit visit) {
  constexpr Index kBatch = 256;
  const auto scaled_logs = kernel_table<SpikingKernels>().scaled_logs;
  const double scale = 1 / std::log1p(-probability), all = static_cast<double>(rows.count * cols);
  double gaps[kBatch];
  for (Index row = rows.first, column = -1;; checkpoint(10 * kBatch)) {
    scaled_logs(gaps, kBatch, scale, random.next());
    for (const double gap : gaps) {
      column += 1 + static_cast<Index>(std::min(all, gap));
      if (column >= cols) {
        row += column / cols, column %= cols;
        if (row >= rows.first + rows.count) return;
      }
      visit(row, column);
    }
  }
}

template <class T, class Draw>
std::unique_ptr<T[]> draw_each(Index count, std::uint64_t seed, Draw draw) {
  auto values = synapse_array<T>(count);
  parallel_for(ceil_div(count, kChunk), [&](Index chunk, Index) {
    Random random(seed, chunk);
    const Index end = std::min(count, (chunk + 1) * kChunk);
    for (Index at = chunk * kChunk; at < end; ++at) values[at] = static_cast<T>(draw(random));
    checkpoint(4 * kChunk);
  });
  return values;
}

}  // namespace

Projection connect_by_chance(Range sources, Range targets, double probability, bool allow_self,
                             std::uint64_t seed) {
  require(probability >= 0 && probability <= 1, "the probability must be from 0 to 1");
  Projection made = empty_projection(sources, targets);
  if (probability == 0) return allocate(made), std::move(made);
  const double expected = probability * static_cast<double>(sources.count * targets.count);
  const auto chunks = static_cast<Index>(std::min(expected / kChunk + 1, 1.0 * sources.count));
  // The same numbers are drawn twice: to count each row, and to fill it.
  const auto pass = [&](auto start_chunk) {
    parallel_for(chunks, [&](Index chunk, Index) {
      const Range rows = part_of(sources.count, chunks, chunk);
      const Index self = allow_self ? -kMaxNeurons : sources.first - targets.first;
      for_each_chosen(rows, targets.count, probability, Random(seed, chunk),
                      [self, visit = start_chunk(rows.first)](Index row, Index column) mutable {
                        if (column != row + self) visit(row, column);
                      });
    });
  };
  pass([&](Index) { return [lengths = &made.starts[1]](Index row, Index) { ++lengths[row]; }; });
  allocate(made);
  pass([&](Index first_row) {
    return [out = made.to.get() + made.starts[first_row], first = targets.first](
               Index, Index column) mutable { *out++ = static_cast<NeuronId>(first + column); };
  });
  return made;
}

Projection connect_by_degree(Range sources, Range targets, Index degree, bool allow_self,
                             std::uint64_t seed) {
  Projection made = empty_projection(sources, targets);
  // Each target has its own stream, so the parts change nothing.
  const Index parts = std::clamp<Index>(degree * targets.count / (sources.count + kChunk), 1,
                                        std::min<Index>(num_threads(), targets.count));
  std::vector<std::vector<NeuronId>> places(parts, std::vector<NeuronId>(sources.count));
  const auto pass = [&](auto visit) {
    parallel_for(parts, [&](Index part, Index) {
      const Range own = part_of(targets.count, parts, part);
      std::vector<bool> is_taken(sources.count);
      std::vector<Index> chosen;
      for (Index target = targets.first + own.first, n = 0; n < own.count; ++target, ++n) {
        const Index place = target - sources.first;
        const bool skips_self = !allow_self && place >= 0 && place < sources.count;
        const Index choices = sources.count - skips_self;
        require(degree >= 0 && degree <= choices, "the in-degree exceeds the number of sources");
        Random random(seed, target);
        chosen.clear();
        for (Index top = choices - degree; top < choices; ++top) {  // Floyd's sampling
          const Index pick = random.below(top + 1);
          is_taken[chosen.emplace_back(is_taken[pick] ? top : pick)] = true;
        }
        for (const Index pick : chosen) {
          is_taken[pick] = false;
          const Index row = pick + (skips_self && pick >= place);
          visit(row, places[part][row]++, target);
        }
        checkpoint(20 * degree);
      }
    });
  };
  pass([](Index, Index, Index) {});
  for (Index row = 0; row < sources.count; ++row) {
    Index& length = made.starts[row + 1];
    for (auto& part : places) length += std::exchange(part[row], static_cast<NeuronId>(length));
  }
  allocate(made);
  pass([&](Index row, Index place, Index target) {
    made.to[made.starts[row] + place] = static_cast<NeuronId>(target);
  });
  return made;
}

Projection connect_rows(Range sources, Range targets, std::span<const Index> starts,
                        std::span<const NeuronId> columns) {
  Projection made = empty_projection(sources, targets);
  require(starts.size() == made.starts.size() && starts.front() == 0 &&
              starts.back() == std::ssize(columns) && std::ranges::is_sorted(starts),
          "the matrix's rows do not match its entries");
  std::ranges::copy(starts, made.starts.begin());
  made.to = synapse_array<NeuronId>(made.size());
  for (Index row = 0; row < sources.count; ++row) {
    for (Index at = starts[row]; at < starts[row + 1]; ++at) {
      require(columns[at] < targets.count && (at == starts[row] || columns[at - 1] <= columns[at]),
              "the matrix's columns are out of bounds or out of order");
      made.to[at] = static_cast<NeuronId>(targets.first + columns[at]);
    }
  }
  return made;
}

void draw_weights(Projection& projection, double low, double high, std::uint64_t seed) {
  projection.weight = static_cast<float>(low);
  if (low == high) return;
  projection.weights = draw_each<float>(projection.size(), seed, [=](Random& random) {
    return low + (high - low) * random.uniform();
  });
}

void draw_delays(Projection& projection, Index low, Index high, std::uint64_t seed) {
  require(0 <= low && low <= high && high <= kMaxDelay, "a delay is out of bounds");
  projection.delay = high;
  if (low == high) return;
  projection.delays = draw_each<std::uint16_t>(
      projection.size(), seed, [=](Random& random) { return low + random.below(high - low + 1); });
}

}  // namespace pyneuro
