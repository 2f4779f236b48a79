// A spiking network in motion.
//
// A step delivers the spikes that are due, releases the neurons whose refractory time is over, and
// integrates. Each thread owns a range of neurons, and does all three for them. A neuron adds its
// inputs in an order that the ranges do not change, so neither do the threads.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "kernels/spiking/api.hpp"
#include "spiking/fabric.hpp"
#include "spiking/projection.hpp"

namespace pyneuro {

struct Population {
  Neuron model;
  Range neurons;
  std::vector<float> coefficients;  // [coefficient], or [coefficient][neuron]
  // These three have one value, or one for each neuron.
  std::vector<float> reset, recovery_jump;
  std::vector<Index> refractory;  // steps from a spike to the next integration, at least 1
  std::vector<std::pair<Index, NeuronId>> script;  // (step, neuron), sorted
};

// Independent Poisson spikes into each neuron of a range.
struct Background {
  Range neurons;
  std::vector<std::int32_t> bounds;  // as in PoissonCounts
  Index least;
  float weight;
};

struct Recording {
  std::span<const NeuronId> watched;
  float* voltages;               // [step][watched], at the start of each step
  Index* counts;                 // of spikes in each step
  std::vector<NeuronId> spikes;  // by step, then by neuron
};

class Simulation {
 public:
  // The populations cover the neurons in order. `v` and `recovery` are their first states.
  Simulation(std::vector<Population> populations,
             std::vector<std::shared_ptr<Projection>> projections,
             std::vector<Background> backgrounds, const float* v, const float* recovery,
             std::uint64_t seed);

  Index neurons() const { return neurons_; }
  Index steps_done() const { return step_; }
  void set_coefficients(Index population, std::vector<float> coefficients);
  // With a fabric, a spike gets only to the cores that its packet reaches.
  void run(Index steps, Recording& recording, Fabric* fabric);

 private:
  struct Event {
    std::uint32_t cell;  // in state_
    float weight;
  };
  // Where positive and negative weights go, as offsets in state_.
  struct Inlets {
    Index positive, negative;
    Index of(float weight) const { return weight < 0 ? negative : positive; }
  };
  struct alignas(64) Part {
    Range neurons;
    Buffer<NeuronId> fired;
    Index n_fired = 0;
    // Wheels, with a slot for each of the coming steps.
    std::vector<std::vector<NeuronId>> releases;
    std::vector<std::vector<Event>> events;  // of synapses with their own delays
  };

  const Population& population_of(Index neuron) const;
  Inlets inlets_of(Range targets) const;
  void divide(Index n_parts);
  void deliver(Part& part, const Projection& projection, Inlets inlets, const Fabric* fabric);
  void receive(Part& part, const Fabric* fabric);
  void integrate(Part& part);
  std::uint64_t key(Index stream) const;

  std::vector<Population> populations_;
  std::vector<std::shared_ptr<Projection>> projections_;
  std::vector<Background> backgrounds_;
  std::vector<Inlets> inlets_;  // of the projections, then of the backgrounds
  const std::uint64_t seed_;
  Index neurons_ = 0, stride_ = 0, step_ = 0;
  Index work_ = 0;  // of a usual step, in neuron updates
  Index release_slots_ = 1, event_slots_ = 1, most_scripted_ = 0;
  Buffer<float> state_;                         // [v, excitation, inhibition][stride_]
  std::vector<std::vector<NeuronId>> history_;  // a wheel of the last steps' spikes
  std::vector<Part> parts_;
};

}  // namespace pyneuro
