// Backpropagation one sample at a time, with vectors running along each layer's units.
//
// A sample's update is put off until the next sample's forward pass, so each weight is loaded and
// stored once per sample.
#pragma once

#include "kernels/dots.hpp"
#include "kernels/losses.hpp"

namespace pyneuro {
namespace {

enum class Rule { plain, penalised, momentum };

// N vectors of a layer's units from column j: moves their weights by the outer product of `before`
// and the layer's delta, then sums `now` through them into `sums`.
template <Rule rule, int N, class T>
PYNEURO_INLINE void online_tile(const Online<T>& o, const OnlineLayer<T>& layer, const T* before,
                                const T* now, Index step, T penalty, T* sums, Index j) {
  using V = Vec<T>;
  constexpr int chains = N <= 2 ? 4 : N <= 3 ? 2 : 1;  // separate sums hide the adder's latency
  const Index stride = layer.stride, inputs = layer.inputs;
  const V momentum = splat(o.momentum);
  const V ahead = splat(o.nesterov ? o.momentum : T{1}), direct = splat(o.nesterov ? T{1} : T{0});
  T* w = layer.weights + j;
  T* velocity = layer.velocity + j;
  V delta[N], acc[chains][N] = {};
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) delta[v] = -o.rate * load(layer.delta + j + v * kLanes<T>);

  const auto visit = [&](V(&into)[N], V old_input, V input, V decay) PYNEURO_LAMBDA {
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) {
      V weight = load(w + v * kLanes<T>);
      if constexpr (rule == Rule::momentum) {
        const V move = fma(old_input, delta[v], decay * weight);
        const V speed = fma(momentum, load(velocity + v * kLanes<T>), move);
        store(velocity + v * kLanes<T>, speed);
        weight = fma(ahead, speed, fma(direct, move, weight));
      } else {
        if constexpr (rule == Rule::penalised) weight = fma(decay, weight, weight);
        weight = fma(old_input, delta[v], weight);
      }
      store(w + v * kLanes<T>, weight);
      into[v] = fma(input, weight, into[v]);
    }
    w += stride, velocity += stride;
  };
  const V decay = splat(-o.rate * penalty);
  Index k = 0;
  for (; k + chains <= inputs; k += chains) {
    PYNEURO_UNROLL
    for (int c = 0; c < chains; ++c, before += step, now += step) {
      visit(acc[c], splat(*before), splat(*now), decay);
    }
  }
  for (; k < inputs; ++k, before += step, now += step) {
    visit(acc[0], splat(*before), splat(*now), decay);
  }
  visit(acc[chains - 1], splat(T{1}), splat(T{1}), V{});  // the bias
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    if constexpr (chains == 4) acc[0][v] += acc[2][v], acc[1][v] += acc[3][v];
    if constexpr (chains >= 2) acc[0][v] += acc[1][v];
    store(sums + j + v * kLanes<T>, acc[0][v]);
  }
}

// The forward pass alone, for a block's first sample, which has no update waiting.
template <class T>
void online_first_sums(const OnlineLayer<T>& layer, const T* now, Index step, T* sums) {
  for (Index j = 0; j < layer.stride; j += kLanes<T>) {
    Vec<T> acc = load(layer.weights + layer.inputs * layer.stride + j);
    for (Index k = 0; k < layer.inputs; ++k) {
      acc = fma(splat(now[k * step]), load(layer.weights + k * layer.stride + j), acc);
    }
    store(sums + j, acc);
  }
}

// Sets the last layer's delta from its sums z, and returns the loss, spread over the lanes.
// `live` is 1 for the real outputs, and 0 for the padding.
template <class T>
PYNEURO_INLINE Vec<T> online_loss(Loss loss, const T* z, const T* targets, const T* live, T weight,
                                  T* delta, Index n) {
  using V = Vec<T>;
  V total{};
  if (loss.kind != LossKind::softmax) {
    with_loss<V>(loss, [&](auto f) PYNEURO_LAMBDA {
      for (Index j = 0; j < n; j += kLanes<T>) {
        const auto error = f(load(z + j), load(targets + j));
        const V w = weight * load(live + j);
        store(delta + j, w * error.derivative);
        total = fma(w, error.loss, total);
      }
    });
    return total;
  }
  V tops = splat(z[0]), norms{};
  for (Index j = 0; j < n; j += kLanes<T>)
    tops = max(tops, load(live + j) > 0 ? load(z + j) : tops);
  const V top = splat(largest(tops));
  for (Index j = 0; j < n; j += kLanes<T>) {
    const V e = load(live + j) * exp(load(z + j) - top);
    store(delta + j, e);
    norms += e;
  }
  const V norm = splat(sum(norms)), share = 1 / norm, log_norm = log(norm);
  for (Index j = 0; j < n; j += kLanes<T>) {
    const V t = load(targets + j);
    store(delta + j, weight * fma(load(delta + j), share, -t));
    total = fma(weight * t, top - load(z + j) + log_norm, total);
  }
  return total;
}

template <Rule rule, class T>
double online_with(const Online<T> o) {
  using V = Vec<T>;
  constexpr int kWidest = kRegisters == 32 ? 8 : 5;
  const OnlineLayer<T>& last = o.layers[o.n_layers - 1];
  T* const targets = o.scratch;
  T* const live = o.scratch + last.stride;
  for (Index j = 0; j < last.stride; ++j) targets[j] = 0, live[j] = j < last.outputs;

  V total{};
  const Index burst = (o.n_upcoming + o.rows - 1) / o.rows;
  // The turn after the last sample only applies its update.
  for (Index i = 0; i <= o.rows; ++i) {
    const Index sample = least(i, o.rows - 1);
    for (Index j = 0; j < last.outputs; ++j) targets[j] = o.y[j * o.stride + sample];
    for (Index at = i * burst; at < least(o.n_upcoming, (i + 1) * burst); ++at) {
      __builtin_prefetch(o.upcoming[at], 0, 2);
    }
    const T* before = o.x + (i ? i - 1 : 0);
    const T* now = o.x + sample;
    Index step = o.stride;
    for (const OnlineLayer<T>* layer = o.layers; layer <= &last; ++layer) {
      T* const sums = layer->values[i & 1];
      if (i == 0) online_first_sums(*layer, now, step, sums);
      for (Index j = 0; i && j < layer->stride; j += kWidest * kLanes<T>) {
        with_constant<kWidest>((layer->stride - j) / kLanes<T>, [&](auto n) PYNEURO_LAMBDA {
          online_tile<rule, decltype(n)::value>(o, *layer, before, now, step, o.penalty, sums, j);
        });
      }
      if (layer == &last) break;
      activate(o.activation, sums, layer->slope, 1, layer->stride, layer->stride);
      before = layer->values[~i & 1], now = sums, step = 1;
    }
    if (i == o.rows) break;

    total += online_loss(o.loss, last.values[i & 1], targets, live, o.sample_weight[i], last.delta,
                         last.stride);
    for (const OnlineLayer<T>* layer = &last; layer > o.layers; --layer) {
      const OnlineLayer<T>& below = layer[-1];
      // Whole groups of units, so this reads up to three rows past the inputs: see OnlineLayer.
      for (Index k = 0; k < layer->inputs; k += kDotCols) {
        T sums[kDotCols];
        dots_tile<1, kDotCols>(layer->delta, 0, layer->weights + k * layer->stride, layer->stride,
                               layer->stride, sums, 0, false);
        for (int s = 0; s < kDotCols && k + s < below.stride; s += kGroup<T>) {
          const Group<T> slope = load_as<Group<T>>(below.slope + k + s);
          Group<T> unit{};
          for (int l = 0; l < kGroup<T>; ++l) unit[l] = static_cast<T>(l);
          const auto real = unit < static_cast<T>(layer->inputs - k - s);
          store(below.delta + k + s, keep(real, load_as<Group<T>>(sums + s) * slope));
        }
      }
    }
  }
  return sum(total);
}

template <class T>
double online(const Online<T>& o) {
  if (o.momentum != 0) return online_with<Rule::momentum>(o);
  return o.penalty != 0 ? online_with<Rule::penalised>(o) : online_with<Rule::plain>(o);
}

}  // namespace
}  // namespace pyneuro
