#include "nets/train.hpp"

#include "core/float_mode.hpp"
#include "core/pool.hpp"
#include "core/solvers/full_batch.hpp"
#include "core/watch.hpp"
#include "nets/curvature.hpp"

namespace pyneuro {
namespace {

template <class T>
History solve(const Network& network, const Dataset& data, T* weights, MinibatchState<T>& state,
              const TrainOptions& options, Monitor<T>& monitor) {
  const bool in_batches = options.solver <= Solver::adam;
  NetworkObjective<T> objective(network, data, options.loss,
                                in_batches ? options.minibatch.batch_size : data.rows.count);
  if (!in_batches) {
    const FullBatch<T> problem{objective,
                               [&] { return make_curvature<T>(network, data, options.loss.loss); },
                               network.outputs(), data.rows.count, data.mean_weight};
    return minimize_full_batch(problem, weights, options, monitor);
  }
  MinibatchOptions minibatch = options.minibatch;
  minibatch.adam = options.solver == Solver::adam;
  return monitor.finish(minimize_minibatch(objective, weights, state, minibatch, monitor), weights);
}

}  // namespace

template <class T>
History minimize_full_batch(const FullBatch<T>& problem, T* weights, const TrainOptions& options,
                            Monitor<T>& monitor) {
  const LossKind loss = options.loss.loss.kind;
  Evidence evidence{problem.outputs, loss != LossKind::softmax && loss != LossKind::logistic};
  const auto minimize = [&] {
    switch (options.solver) {
      case Solver::lm:
      case Solver::bayes:
        // Weights count as repeats, unless they are so small that they can only be relative.
        return minimize_lm(problem.objective, *problem.curvature(), weights,
                           problem.rows * std::max(problem.mean_weight, 1.0),
                           options.loss.alpha / problem.mean_weight / problem.rows, options.damping,
                           options.solver == Solver::bayes ? &evidence : nullptr, monitor);
      case Solver::rprop:
        return minimize_rprop(problem.objective, weights, monitor);
      case Solver::scg:
        return minimize_scg(problem.objective, weights, monitor);
      case Solver::lbfgs:
        return minimize_lbfgs(problem.objective, weights, monitor);
      default:
        throw std::invalid_argument("this solver takes the rows in batches");
    }
  };
  History history = monitor.finish(minimize(), weights);
  history.effective_parameters = evidence.effective_parameters, history.penalty = evidence.penalty;
  return history;
}

template History minimize_full_batch(const FullBatch<double>&, double*, const TrainOptions&,
                                     Monitor<double>&);

void check_fit(const Network& network, const Dataset& data) {
  require(data.inputs() == network.inputs() && data.outputs == network.outputs(),
          "the data's columns do not match the network");
  require(data.rows.count > 0 && data.mean_weight > 0, "there are no rows of positive weight");
}

template <class T>
History train(const Network& network, T* weights, MinibatchState<T>& state, const Dataset& data,
              const Dataset* validation, const TrainOptions& options) {
  check_fit(network, data);
  require(options.minibatch.batch_size > 0, "the batch size must be positive");
  require(options.damping.mu > 0 && options.damping.increase > 1,
          "the damping must be able to rise");
  const FloatMode mode(FloatMode::flushing_denormals());

  std::optional<NetworkObjective<T>> held_out;
  typename Monitor<T>::Validator validator;
  if (validation) {
    check_fit(network, *validation);
    held_out.emplace(network, *validation, options.loss, validation->rows.count);
    validator = [&](const T* w) { return held_out->validate(w); };
  }
  Monitor<T> monitor(options.stop, network.size(), validator);

  // The caller's arrays may straddle cache lines, which halves the speed of every update.
  const Index n = network.size();
  const Buffer<T> aligned(weights, n), first(state.first, state.first ? n : 0),
      second(state.second, state.second ? n : 0);
  MinibatchState<T> working{first.data(), second.data(), state.steps, state.rows_seen};
  std::vector<double> swarm_loss;
  if (options.swarm.steps > 0) {
    swarm_loss = search_weights(network, aligned.data(), data, options.loss, options.stop.goal,
                                options.swarm);
  }
  History history = solve(network, data, aligned.data(), working, options, monitor);
  history.swarm_loss = std::move(swarm_loss);
  std::copy_n(aligned.data(), n, weights);
  std::copy_n(first.data(), first.size(), state.first);
  std::copy_n(second.data(), second.size(), state.second);
  state.steps = working.steps, state.rows_seen = working.rows_seen;
  if (!std::isfinite(kernels<T>().dot(weights, weights, n))) history.reason = StopReason::diverged;
  return history;
}

template History train(const Network&, float*, MinibatchState<float>&, const Dataset&,
                       const Dataset*, const TrainOptions&);
template History train(const Network&, double*, MinibatchState<double>&, const Dataset&,
                       const Dataset*, const TrainOptions&);

bool input_gradients(const Network& network, const double* weights, const Table& x, Affine scaling,
                     double* out) {
  require(x.cols == network.inputs(), "the table's columns do not match the network");
  constexpr Index kRows = 32;
  const Index inputs = network.inputs(), outputs = network.outputs();
  Dataset data;
  data.x = x, data.x_scaling = scaling;
  const Index tasks = std::clamp<Index>(x.rows / 256, 1, num_threads());
  std::atomic<bool> finite{true};
  parallel_for(tasks, [&](Index task, Index) {
    Backprop<double> pass(network, data, kRows);
    const Index stride = pass.stride();
    const Buffer<double> slopes(inputs * stride);
    const auto [first, count] = part_of(x.rows, tasks, task, kRows);
    for (Index row = first; row < first + count; row += kRows) {
      const Index rows = std::min(kRows, first + count - row);
      if (!pass.forward(weights, {nullptr, row, rows}, Keep::for_backward)) finite = false;
      for (Index output = 0; output < outputs; ++output) {
        std::fill_n(pass.outputs(), outputs * stride, 0.0);
        std::fill_n(pass.outputs() + output * stride, stride, 1.0);
        for (Index l = network.depth() - 1; l >= 0; --l) pass.propagate(weights, l, slopes.data());
        kernels<double>().scatter(slopes.data(), stride, rows, inputs,
                                  out + (row * outputs + output) * inputs, outputs * inputs);
        checkpoint(rows * network.size());
      }
    }
  });
  return finite;
}

}  // namespace pyneuro
