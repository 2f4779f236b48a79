// Trains a network on the caller's arrays, and describes it as steps.
#include <cmath>
#include <cstring>

#include "capi/guard.hpp"
#include "capi/model.hpp"
#include "capi/steps_file.hpp"
#include "core/activation_names.hpp"
#include "core/summary.hpp"
#include "core/watch.hpp"
#include "nets/train.hpp"

using namespace pyneuro;
using namespace pyneuro::capi;

namespace {

constexpr Index kMostWeights = 500'000'000, kLargestMatrix = 20'000;
constexpr std::size_t kUsualHidden[] = {10};

// Mean 0 and variance 1. A column that never varies gets the factor 0, and so is ignored.
struct Standard {
  Standard(const double* values, Index rows, Index cols, const char* name) {
    for (const Summary& s : summarise_columns(matrix_view(values, rows, cols), nullptr)) {
      if (!std::isfinite(s.mean)) require_finite(values, rows, cols, name);
      const double size = std::max(std::abs(s.low), std::abs(s.high));
      const bool varies = s.high / 2 - s.low / 2 > 4e-16 * size && s.spread > 1e-300;
      center.push_back(s.mean), spread.push_back(varies ? s.spread : 0);
      factor.push_back(varies ? 1 / s.spread : 0);
    }
  }
  Affine affine() const { return {center.data(), factor.data()}; }

  std::vector<double> center, factor, spread;
};

class StepList {
 public:
  explicit StepList(StepsWriter& file) : file_(file) {}
  // Gives the start of the names of the step's fields.
  std::string add(const char* kind) {
    const std::string name = "steps." + std::to_string(count_++);
    file_.add_texts(name, {kind});
    return name + ".";
  }
  void finish() { file_.add_count("steps", count_); }

 private:
  StepsWriter& file_;
  Index count_ = 0;
};

std::vector<std::string> numbered(const std::string& start, Index count, const char* end = "") {
  std::vector<std::string> names;
  for (Index i = 0; i < count; ++i) names.push_back(start + std::to_string(i) + end);
  return names;
}

pyneuro_train_options completed(const pyneuro_train_options* given) {
  pyneuro_train_options options;
  pyneuro_train_defaults(&options, sizeof options);
  if (!given) return options;
  require(given->size == sizeof options, "fill the options with pyneuro_train_defaults first");
  require(given->solver >= PYNEURO_ADAM && given->solver <= PYNEURO_BAYES, "the solver is unknown");
  require(given->activation >= PYNEURO_TANH && given->activation <= PYNEURO_SILU,
          "the activation is unknown");
  require(given->alpha >= 0 && std::isfinite(given->alpha), "alpha must not be negative");
  require(given->learning_rate > 0, "the learning rate must be positive");
  require(given->hidden || !given->n_hidden, "hidden must not be NULL");
  return *given;
}

Network network_for(const pyneuro_train_options& options, const Dataset& data) {
  std::vector<Index> sizes{data.x.cols};
  for (std::size_t l = 0; l < options.n_hidden; ++l) {
    sizes.push_back(checked_size(options.hidden[l], "a hidden layer's size"));
  }
  sizes.push_back(data.outputs);
  double weights = 0;
  for (std::size_t l = 1; l < sizes.size(); ++l) weights += (sizes[l - 1] + 1.0) * sizes[l];
  require(weights <= kMostWeights, "a network may have 500,000,000 weights");
  require(options.solver < PYNEURO_LM || weights <= kLargestMatrix ||
              data.x.rows * data.outputs <= kLargestMatrix,
          "Levenberg-Marquardt takes up to 20,000 weights; use PYNEURO_ADAM or PYNEURO_LBFGS");
  using enum Activation;
  constexpr Activation kActivations[] = {tanh, relu, logistic, silu};
  return {sizes, kActivations[options.activation]};
}

TrainOptions core_options(const pyneuro_train_options& given, const Dataset& data) {
  using enum Solver;
  constexpr Solver kSolvers[] = {adam, sgd, rprop, scg, lbfgs, lm, bayes};
  TrainOptions options;
  options.solver = kSolvers[given.solver];
  options.loss.loss.kind = data.labels ? LossKind::softmax : LossKind::squared;
  options.loss.alpha = options.solver == bayes ? 0 : given.alpha;
  options.stop.max_iter = options.stop.patience = checked_size(given.max_iter, "max_iter");
  options.stop.tol = given.solver >= PYNEURO_LM ? 1e-7 : 1e-5;
  options.minibatch.batch_size =
      std::min(checked_size(given.batch_size, "batch_size"), data.x.rows);
  options.minibatch.schedule = Schedule::one_cycle;
  options.minibatch.rate = given.learning_rate, options.minibatch.seed = given.seed;
  return options;
}

// Trains, and appends the layers.
template <class T>
void train_layers(const pyneuro_train_options& options, const Dataset& data, StepsWriter& file,
                  StepList& steps) {
  const Network network = network_for(options, data);
  const std::vector<double> start = initial_weights(network, Init::glorot, 0, options.seed);
  std::vector<T> weights(start.begin(), start.end());
  const Buffer<T> first(network.size()), second(network.size());
  MinibatchState<T> state{first.data(), second.data()};
  const Watch watch([&](const Progress& now) {
    if (options.progress && options.progress(now.done, now.loss, options.context)) {
      throw Failure(PYNEURO_CANCELLED, "the progress function cancelled training");
    }
  });
  const History history =
      train(network, weights.data(), state, data, nullptr, core_options(options, data));
  if (history.reason == StopReason::diverged) {
    throw Failure(PYNEURO_DIVERGED, "training diverged; lower the learning rate");
  }
  const std::span<const T> all(weights);
  for (const Layer& layer : network.layers) {
    const std::string dense = steps.add("Dense");
    file.add(dense + "weights", all.subspan(layer.matrix, layer.inputs * layer.outputs));
    file.add(dense + "bias", all.subspan(layer.bias, layer.outputs));
    if (&layer == &network.layers.back()) break;
    file.add_texts(steps.add("Activate") + "function",
                   {kActivationNames[static_cast<int>(network.activation)]});
  }
}

// Exactly one of `y` and `labels` is meant to be given.
pyneuro_status train_model(const double* x, const double* y, const std::int32_t* labels,
                           size_t rows, size_t inputs, size_t outputs,
                           const pyneuro_train_options* given, pyneuro_model** model) {
  return guarded([&] {
    if (model) *model = nullptr;
    require(x && (y || labels) && model, "the arrays and model must not be NULL");
    const pyneuro_train_options options = completed(given);
    const Index n = checked_size(rows, "rows"), cols = checked_size(inputs, "inputs");
    const Standard scaling(x, n, cols, "x");
    Dataset data;
    data.x = matrix_view(x, n, cols), data.x_scaling = scaling.affine();
    data.rows = {nullptr, 0, n}, data.labels = labels;
    data.outputs = checked_size(outputs, labels ? "classes" : "targets");
    std::optional<Standard> units;
    if (labels) {
      const auto is_class = [&](std::int32_t label) { return label >= 0 && label < data.outputs; };
      require(outputs > 1 && std::all_of(labels, labels + n, is_class),
              "there must be two classes or more, and labels from 0 to classes - 1");
    } else {
      data.y = matrix_view(y, n, data.outputs);
      data.y_scaling = units.emplace(y, n, data.outputs, "y").affine();
    }

    StepsWriter file;
    StepList steps(file);
    const std::string scale = steps.add("Scale");
    file.add(scale + "center", scaling.center), file.add(scale + "factor", scaling.factor);
    (options.solver <= PYNEURO_SGD ? train_layers<float> : train_layers<double>)(options, data,
                                                                                 file, steps);
    const std::string last = steps.add(labels ? "Softmax" : "Unscale");
    if (units) file.add(last + "factor", units->spread), file.add(last + "offset", units->center);
    steps.finish();
    file.add_texts("inputs", numbered("x", cols));
    file.add_texts("outputs",
                   labels ? numbered("P(", data.outputs, ")") : numbered("y", data.outputs));
    *model = new pyneuro_model(file.bytes());
  });
}

}  // namespace

void pyneuro_train_defaults(pyneuro_train_options* options, size_t size) {
  const pyneuro_train_options usual{size, kUsualHidden, 1, PYNEURO_TANH, PYNEURO_BAYES, 200, 1e-4,
                                    0.01, 32,           0, nullptr,      nullptr};
  if (options) std::memcpy(options, &usual, std::min(size, sizeof usual));
}

pyneuro_status pyneuro_train_regressor(const double* x, const double* y, size_t rows, size_t inputs,
                                       size_t targets, const pyneuro_train_options* options,
                                       pyneuro_model** model) {
  return train_model(x, y, nullptr, rows, inputs, targets, options, model);
}

pyneuro_status pyneuro_train_classifier(const double* x, const int32_t* labels, size_t rows,
                                        size_t inputs, size_t classes,
                                        const pyneuro_train_options* options,
                                        pyneuro_model** model) {
  return train_model(x, nullptr, labels, rows, inputs, classes, options, model);
}
