// Compiled once per instruction set, which PYNEURO_LEVEL names. It exports one symbol.
#include "kernels/draws.hpp"
#include "kernels/math.hpp"
#include "kernels/spiking/api.hpp"

namespace pyneuro {
namespace {

using V = Vec<float>;
using Ints = Mask<V>;
constexpr int L = kLanes<float>;
constexpr Index kRun = 128;  // neurons between two looks for a spike

// Steps the vector of neurons at `at`, and returns their new v. c(k) is their k-th coefficient.
template <Neuron Model, class Coefficient, class Read, class Write>
PYNEURO_INLINE V step(const NeuronBlock& b, Index at, Coefficient c, Read read, Write write) {
  V v = read(b.v + at);
  if constexpr (Model == Neuron::current) {  // the exact solution of the linear equations
    const V e = read(b.excitation + at), i = read(b.inhibition + at);
    v = fma(v, c(0), fma(e, c(2), fma(i, c(3), c(1))));
    write(b.excitation + at, e * c(4)), write(b.inhibition + at, i * c(5));
  } else if constexpr (Model == Neuron::conductance) {  // exponential Euler; i is negative
    const V e = read(b.excitation + at), i = read(b.inhibition + at), total = 1 + e - i;
    const V goal = fma(e, c(2), fma(i, c(3), c(1))) / total;
    v = fma(v - goal, exp_of_small(total * c(0)), goal);
    write(b.excitation + at, e * c(4)), write(b.inhibition + at, i * c(5));
  } else if constexpr (Model == Neuron::delta) {
    v = fma(v, c(0), c(1));
  } else if constexpr (Model == Neuron::izhikevich) {  // Euler; `excitation` holds u
    const V u = read(b.excitation + at), volts = v + 30;
    v = fma(fma(fma(volts, splat(0.04f), splat(5.0f)), volts, c(1) - u), c(0), v);
    write(b.excitation + at, fma(fma(volts, c(3), -u), c(2), u));
  } else {
    v = c(0) - __builtin_convertvector((Ints)(Draws(b.key, at).next() >> 1), V);
  }
  write(b.v + at, v);
  return v;
}

template <Neuron Model, bool Shared>
PYNEURO_INLINE Index advance_with(const NeuronBlock b, std::uint32_t* fired) {
  constexpr int kCount = kCoefficients[static_cast<int>(Model)];
  V shared[kCount] = {};
  if constexpr (Shared) {
    PYNEURO_UNROLL
    for (int k = 0; k < kCount; ++k) shared[k] = splat(b.coefficients[k]);
  }
  const auto step_at = [&](Index at, auto read, auto write) PYNEURO_LAMBDA {
    const auto coefficient = [&](int k) PYNEURO_LAMBDA {
      return Shared ? shared[k] : read(b.coefficients + k * b.stride + (at - b.first));
    };
    return step<Model>(b, at, coefficient, read, write);
  };
  std::uint32_t* out = fired;
  const auto list = [&](Index at, std::uint64_t lanes) PYNEURO_LAMBDA {
    for (; lanes; lanes &= lanes - 1)
      *out++ = static_cast<std::uint32_t>(at + __builtin_ctzll(lanes));
  };
  const Index end = b.first + b.count;
  for (Index at = b.first; at < end;) {
    if (at % L == 0 && at + kRun <= end) {
      V highest[2] = {};  // `max` passes over a NaN in its first argument
      PYNEURO_UNROLL
      for (int r = 0; r < kRun / L; ++r) {
        const V v = step_at(
            at + r * L, [](const float* from) PYNEURO_LAMBDA { return load(from); },
            [](float* to, V x) PYNEURO_LAMBDA { store(to, x); });
        highest[r % 2] = max(v, highest[r % 2]);
      }
      if (lane_bits(max(highest[0], highest[1]) > 0)) {
        for (Index half = at; half < at + kRun; half += 64) {
          std::uint64_t lanes = 0;
          PYNEURO_UNROLL
          for (int r = 0; r < 64; r += L) lanes |= lane_bits(load(b.v + half + r) > 0) << r;
          list(half, lanes);
        }
      }
      at += kRun;
    } else {
      const Index count = least(L - at % L, end - at);
      for_each_vector<float>(count, [&](Index, auto read, auto write) PYNEURO_LAMBDA {
        list(at, lane_bits(step_at(at, read, write) > 0) & ((std::uint64_t{1} << count) - 1));
      });
      at += count;
    }
  }
  return out - fired;
}

template <Neuron Model>
Index advance(const NeuronBlock& block, std::uint32_t* fired) {
  return block.stride ? advance_with<Model, false>(block, fired)
                      : advance_with<Model, true>(block, fired);
}

void add_counts(float* to, Index first, Index count, const PoissonCounts& law, float weight,
                std::uint64_t key) {
  Draws draws(key, first);
  const PoissonCounts own = law;
  for_each_vector<float>(count, [&](Index i, auto read, auto write) PYNEURO_LAMBDA {
    const Ints words = (Ints)(draws.next() >> 1);
    Ints counts = Ints{} + static_cast<std::int32_t>(own.least);
    for (Index k = 0; k < own.n_bounds; ++k) {
      const Ints above = words > own.bounds[k];
      counts -= above;
    }
    float* const at = to + first + i;
    write(at, fma(__builtin_convertvector(counts, V), splat(weight), read(at)));
  });
}

void scaled_logs(double* out, Index n, double scale, std::uint64_t key) {
  Draws draws(key, 0);
  for (Index i = 0; i < n; i += L) {
    const auto [a, b] = uniforms(draws.next());  // from the odd and the even words
    const Doubles odd = scale * log(2 - a), even = scale * log(2 - b);
    PYNEURO_UNROLL
    for (int l = 0; l < kWidth; ++l) out[i + 2 * l] = even[l], out[i + 2 * l + 1] = odd[l];
  }
}

}  // namespace

template <>
const SpikingKernels& table_at<SpikingKernels, Level::PYNEURO_LEVEL>() {
  static constexpr SpikingKernels table = {
      {advance<Neuron::current>, advance<Neuron::conductance>, advance<Neuron::delta>,
       advance<Neuron::izhikevich>, advance<Neuron::poisson>},
      add_counts,
      scaled_logs};
  return table;
}

}  // namespace pyneuro
