#include "spiking/simulation.hpp"

#include <cmath>
#include <limits>

#include "core/dispatch.hpp"
#include "core/float_mode.hpp"
#include "core/random.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kWorkOfPart = 16384;  // with less, the threads' meeting at each step costs more
constexpr Index kAhead = 4;           // spikes whose rows are on their way from memory

Range overlap(Range a, Range b) {
  const Index first = std::max(a.first, b.first);
  return {first, std::min(a.first + a.count, b.first + b.count) - first};
}

bool holds(Range range, Index neuron) {
  return neuron >= range.first && neuron < range.first + range.count;
}

template <class T>
T value_for(const std::vector<T>& values, const Population& population, Index neuron) {
  return values[values.size() > 1 ? neuron - population.neurons.first : 0];
}

// A wheel's size is a power of two, so steps before the first find their slots too.
template <class Wheel>
auto& slot(Wheel& wheel, Index step) {
  return wheel[static_cast<std::size_t>(step) & (wheel.size() - 1)];
}

Index slots_for(Index longest) { return std::bit_ceil(static_cast<std::size_t>(longest + 1)); }

// The first of the ascending neurons that is not below `neuron`. Synapses lie about evenly among
// the targets, so a walk from a guess touches fewer cache lines than a bisection would.
const NeuronId* first_from(std::span<const NeuronId> row, Index neuron, float share) {
  const NeuronId *const begin = row.data(), *const end = begin + row.size();
  const NeuronId* at = std::min(begin + static_cast<Index>(share * std::ssize(row)), end);
  while (at > begin && at[-1] >= neuron) --at;
  while (at < end && *at < neuron) ++at;
  return at;
}

float share_before(Range range, Index neuron) {
  return static_cast<float>(neuron - range.first) / static_cast<float>(range.count);
}

void check(const Population& population) {
  const auto [first, count] = population.neurons;
  const auto fits = [count](Index size, Index each) {
    return size == each || size == each * count;
  };
  require(count > 0 && count <= kMaxNeurons - first &&
              fits(std::ssize(population.coefficients),
                   kCoefficients[static_cast<int>(population.model)]) &&
              fits(std::ssize(population.reset), 1) && fits(std::ssize(population.refractory), 1) &&
              fits(std::ssize(population.recovery_jump), 1),
          "a population's parameters do not match its size");
  const auto [shortest, longest] = std::ranges::minmax(population.refractory);
  require(shortest >= 1 && longest <= kMaxDelay, "a refractory time is out of bounds");
  require(std::ranges::is_sorted(population.script), "a script is out of order");
  for (const auto& spike : population.script) {
    require(holds(population.neurons, spike.second), "a script names another's neuron");
  }
}

}  // namespace

Simulation::Simulation(std::vector<Population> populations,
                       std::vector<std::shared_ptr<Projection>> projections,
                       std::vector<Background> backgrounds, const float* v, const float* recovery,
                       std::uint64_t seed)
    : populations_(std::move(populations)),
      projections_(std::move(projections)),
      backgrounds_(std::move(backgrounds)),
      seed_(seed) {
  for (const Population& population : populations_) {
    require(population.neurons.first == neurons_, "the populations must be in order");
    check(population);
    neurons_ += population.neurons.count;
    release_slots_ = std::max(release_slots_, slots_for(std::ranges::max(population.refractory)));
    const auto& script = population.script;  // one neuron may be listed twice in a step
    for (std::size_t at = 1; at < script.size(); ++at)
      most_scripted_ += script[at] == script[at - 1];
  }
  require(neurons_ > 0, "the network has no neurons");
  stride_ = round_up(neurons_, 1024) + 320;  // so that the three arrays use different cache sets
  state_ = Buffer<float>(3 * stride_);
  std::copy_n(v, neurons_, state_.data());
  std::copy_n(recovery, neurons_, state_.data() + stride_);
  work_ = neurons_;
  Index history_slots = 1;
  for (const auto& projection : projections_) {
    require(projection && projection->sources.first + projection->sources.count <= neurons_,
            "a projection's sources are not in the network");
    inlets_.push_back(inlets_of(projection->targets));
    Index& slots = projection->delays ? event_slots_ : history_slots;
    slots = std::max(slots, slots_for(projection->delay));
    work_ += projection->size() / 128;
  }
  for (const Background& background : backgrounds_) {
    inlets_.push_back(inlets_of(background.neurons));
    work_ += background.neurons.count * (1 + std::ssize(background.bounds) / 4);
  }
  history_.resize(history_slots);
}

const Population& Simulation::population_of(Index neuron) const {
  return std::ranges::upper_bound(populations_, neuron, {}, [](const Population& population) {
    return population.neurons.first;
  })[-1];
}

Simulation::Inlets Simulation::inlets_of(Range targets) const {
  require(targets.first >= 0 && targets.count > 0, "a range of targets is empty");
  const Population& population = population_of(targets.first);
  const Neuron model = population.model;
  require(holds(population.neurons, targets.first + targets.count - 1) &&
              model != Neuron::poisson && model != Neuron::scripted,
          "the targets must lie in one population, which is not a source");
  if (model == Neuron::current || model == Neuron::conductance) return {stride_, 2 * stride_};
  return {0, 0};
}

void Simulation::set_coefficients(Index index, std::vector<float> coefficients) {
  Population changed = populations_.at(index);
  changed.coefficients = std::move(coefficients);
  check(changed);
  populations_[index] = std::move(changed);
}

void Simulation::divide(Index n_parts) {
  if (n_parts == std::ssize(parts_)) return;
  std::vector<Part> parts(n_parts);
  for (Index at = 0; at < n_parts; ++at) {
    Part& part = parts[at];
    part.neurons = part_of(neurons_, n_parts, at, 16);
    part.fired = Buffer<NeuronId>(part.neurons.count + most_scripted_);
    part.releases.resize(release_slots_), part.events.resize(event_slots_);
    const auto take = [&](auto& wheel, const auto& from, auto neuron_of) {
      for (std::size_t turn = 0; turn < wheel.size(); ++turn) {
        for (const auto& item : from[turn]) {
          if (holds(part.neurons, neuron_of(item))) wheel[turn].push_back(item);
        }
      }
    };
    for (const Part& old : parts_) {
      take(part.releases, old.releases, [](NeuronId neuron) { return neuron; });
      take(part.events, old.events, [&](Event event) { return event.cell % stride_; });
    }
  }
  parts_ = std::move(parts);
}

void Simulation::deliver(Part& part, const Projection& projection, Inlets inlets,
                         const Fabric* fabric) {
  const Range own = overlap(part.neurons, projection.targets), sources = projection.sources;
  const auto& spikes = slot(history_, step_ - 1 - (projection.delays ? 0 : projection.delay));
  if (own.count <= 0 || spikes.empty()) return;
  auto spike = std::ranges::lower_bound(spikes, sources.first);
  const auto last = std::lower_bound(spike, spikes.end(), sources.first + sources.count);
  if (spike == last) return;
  const Index own_end = own.first + own.count;
  const bool is_whole = own.count == projection.targets.count;
  const float from = is_whole ? 0 : share_before(projection.targets, own.first);
  const float until = is_whole ? 1 : share_before(projection.targets, own_end);
  const auto prefetch = [&](NeuronId source) {
    const auto row = projection.row(source);
    const auto first = static_cast<Index>(from * std::ssize(row));
    const Index end = std::min(
        {static_cast<Index>(until * std::ssize(row)) + 16, first + 512, std::ssize(row) + 0});
    for (Index at = std::max<Index>(first - 8, 0); at < end; at += 16) __builtin_prefetch(&row[at]);
  };
  for (auto soon = spike; soon < last && soon - spike < 2 * kAhead; ++soon) {
    if (soon - spike < kAhead) prefetch(*soon);
    else __builtin_prefetch(&projection.starts[*soon - sources.first]);
  }
  const bool is_plain = !fabric && !projection.weights && !projection.delays;
  float* const state = state_.data();
  for (; spike < last; ++spike) {
    if (last - spike > 2 * kAhead) {
      __builtin_prefetch(&projection.starts[spike[2 * kAhead] - sources.first]);
    }
    if (last - spike > kAhead) prefetch(spike[kAhead]);
    const auto row = projection.row(*spike);
    const NeuronId *to = row.data(), *end = to + row.size();
    if (!is_whole) to = first_from(row, own.first, from), end = first_from(row, own_end, until);
    if (is_plain) {
      const float weight = projection.weight;
      float* const inlet = state + inlets.of(weight);
#pragma GCC unroll 4
      for (; to < end; ++to) inlet[*to] += weight;
      continue;
    }
    const Fabric::Reach reach = fabric ? fabric->reach_of(*spike) : Fabric::Reach{};
    for (; to < end; ++to) {
      if (fabric && !reach.has(*to)) continue;
      const Index at = to - projection.to.get();
      const float weight = projection.weights ? projection.weights[at] : projection.weight;
      const auto cell = static_cast<std::uint32_t>(inlets.of(weight) + *to);
      if (!projection.delays) state[cell] += weight;
      else slot(part.events, step_ + projection.delays[at]).push_back({cell, weight});
    }
  }
}

void Simulation::receive(Part& part, const Fabric* fabric) {
  const Inlets* inlets = inlets_.data();
  for (const auto& projection : projections_) deliver(part, *projection, *inlets++, fabric);
  auto& events = slot(part.events, step_);
  for (const Event event : events) state_[event.cell] += event.weight;
  events.clear();
  for (const Background& background : backgrounds_) {
    if (const Range own = overlap(part.neurons, background.neurons); own.count > 0) {
      kernel_table<SpikingKernels>().add_counts(
          state_.data() + inlets->of(background.weight), own.first, own.count,
          {background.bounds.data(), std::ssize(background.bounds), background.least},
          background.weight, key(1 + (&background - backgrounds_.data())));
    }
    ++inlets;
  }
  auto& released = slot(part.releases, step_);
  for (const NeuronId neuron : released) {
    const Population& population = population_of(neuron);
    state_[neuron] = value_for(population.reset, population, neuron);
    if (population.model == Neuron::izhikevich) {
      state_[stride_ + neuron] += value_for(population.recovery_jump, population, neuron);
    }
  }
  released.clear();
}

void Simulation::integrate(Part& part) {
  NeuronId* fired = part.fired.data();
  float* const v = state_.data();
  for (const Population& population : populations_) {
    const auto [first, count] = overlap(part.neurons, population.neurons);
    if (count <= 0) continue;
    if (population.model == Neuron::scripted) {
      const auto from = [&](Index neuron) {
        return std::ranges::lower_bound(population.script,
                                        std::pair(step_, static_cast<NeuronId>(neuron)));
      };
      for (auto at = from(first), end = from(first + count); at < end; ++at) *fired++ = at->second;
      continue;
    }
    const int model = static_cast<int>(population.model);
    const bool is_shared = std::ssize(population.coefficients) == kCoefficients[model];
    const Index n_fired = kernel_table<SpikingKernels>().advance[model](
        {v, v + stride_, v + 2 * stride_, first, count,
         population.coefficients.data() + (is_shared ? 0 : first - population.neurons.first),
         is_shared ? 0 : population.neurons.count,
         population.model == Neuron::poisson ? key(0) : 0},
        fired);
    for (Index at = 0; at < n_fired && population.model != Neuron::poisson; ++at) {
      v[fired[at]] = std::numeric_limits<float>::quiet_NaN();
      const Index wait = value_for(population.refractory, population, fired[at]);
      slot(part.releases, step_ + wait).push_back(fired[at]);
    }
    fired += n_fired;
  }
  part.n_fired = fired - part.fired.data();
}

std::uint64_t Simulation::key(Index stream) const {
  return Random(Random(seed_, stream).next(), step_).next();
}

void Simulation::run(Index steps, Recording& recording, Fabric* fabric) {
  const auto watched = recording.watched;
  for (const NeuronId neuron : watched) require(neuron < neurons_, "a watched neuron is missing");
  require(std::ranges::is_sorted(watched), "the watched neurons must be in order");
  require(!fabric || fabric->neurons() == neurons_, "the mapping is of another network");
  const FloatMode mode(FloatMode::flushing_denormals());  // idle synapses decay towards 0
  divide(std::clamp<Index>(std::min(work_ / kWorkOfPart, neurons_ / 16), 1, num_threads()));
  if (fabric) {
    for (const auto& under_way : history_) fabric->look_up(under_way);
  }
  for (Index done = 0; done < steps; ++done) {
    std::unique_ptr<Watch, void (*)(Watch*)> paused(Watch::current(), Watch::adopt);
    Watch::adopt(nullptr);  // so that an interrupted network stands between two steps
    parallel_for(std::ssize(parts_), [&](Index index, Index) {
      Part& part = parts_[index];
      receive(part, fabric);
      auto at = std::ranges::lower_bound(watched, part.neurons.first);
      for (; at < watched.end() && holds(part.neurons, *at); ++at) {
        recording.voltages[done * watched.size() + (at - watched.begin())] = state_[*at];
      }
      integrate(part);
    });
    auto& spikes = slot(history_, step_++);
    spikes.clear();
    for (const Part& part : parts_) {
      spikes.insert(spikes.end(), part.fired.data(), part.fired.data() + part.n_fired);
    }
    recording.counts[done] = std::ssize(spikes);
    recording.spikes.insert(recording.spikes.end(), spikes.begin(), spikes.end());
    if (fabric) fabric->send(spikes);
    paused.reset();
    report_progress({done + 1, 0});
    checkpoint(4 * work_ + 1000 * std::ssize(spikes));
  }
}

}  // namespace pyneuro
