// Feed-forward networks and their training.
#include "bindings/dataset.hpp"
#include "nets/curvature.hpp"
#include "nets/hidden_moments.hpp"
#include "nets/train.hpp"

namespace pyneuro {
namespace {

LossKind parse_loss(const std::string& name) {
  using enum LossKind;
  return parse<LossKind>(name, {{"softmax", softmax},
                                {"logistic", logistic},
                                {"squared_error", squared},
                                {"squared_logistic", squared_logistic},
                                {"huber", huber},
                                {"quantile", quantile},
                                {"poisson", poisson},
                                {"delta_logistic", delta_logistic},
                                {"delta_tanh", delta_tanh},
                                {"delta_step", delta_step}});
}

Solver parse_solver(const std::string& name) {
  using enum Solver;
  return parse<Solver>(name, {{"sgd", sgd},
                              {"adam", adam},
                              {"rprop", rprop},
                              {"scg", scg},
                              {"lbfgs", lbfgs},
                              {"lm", lm},
                              {"bayes", bayes}});
}

Schedule parse_schedule(const std::string& name) {
  using enum Schedule;
  return parse<Schedule>(name, {{"constant", constant},
                                {"invscaling", invscaling},
                                {"adaptive", adaptive},
                                {"cosine", cosine},
                                {"one_cycle", one_cycle}});
}

Init parse_init(const std::string& name) {
  using enum Init;
  return parse<Init>(name, {{"glorot", glorot},
                            {"he", he},
                            {"lecun", lecun},
                            {"nguyen_widrow", nguyen_widrow},
                            {"uniform", uniform}});
}

// Options that are not named keep TrainOptions' defaults.
TrainOptions train_options(const py::kwargs& given) {
  std::size_t used = 0;
  const auto read = [&]<class T>(const char* key, T& field) {
    if (given.contains(key)) field = given[key].cast<T>(), ++used;
  };
  const auto read_name = [&](const char* key, auto& field, auto parser) {
    if (given.contains(key)) field = parser(given[key].cast<std::string>()), ++used;
  };
  TrainOptions o;
  read_name("solver", o.solver, parse_solver);
  read_name("loss", o.loss.loss.kind, parse_loss);
  read("loss_parameter", o.loss.loss.parameter);
  read("alpha", o.loss.alpha);
  read("dropout", o.loss.dropout);
  read("max_iter", o.stop.max_iter);
  read("max_fun", o.stop.max_fun);
  read("seconds", o.stop.seconds);
  read("goal", o.stop.goal);
  read("tol", o.stop.tol);
  read("relative_tol", o.stop.relative_tol);
  read("patience", o.stop.patience);
  read("batch_size", o.minibatch.batch_size);
  read("shuffle", o.minibatch.shuffle);
  read_name("schedule", o.minibatch.schedule, parse_schedule);
  read("rate", o.minibatch.rate);
  read("min_rate", o.minibatch.min_rate);
  read("power_t", o.minibatch.power_t);
  read("momentum", o.minibatch.momentum);
  read("nesterov", o.minibatch.nesterov);
  read("beta_1", o.minibatch.beta_1);
  read("beta_2", o.minibatch.beta_2);
  read("epsilon", o.minibatch.epsilon);
  read("weight_decay", o.minibatch.weight_decay);
  read("seed", o.minibatch.seed);
  read("mu", o.damping.mu);
  read("mu_dec", o.damping.decrease);
  read("mu_inc", o.damping.increase);
  read("mu_max", o.damping.largest);
  read("n_particles", o.swarm.particles);
  read("swarm_iter", o.swarm.steps);
  o.swarm.seed = o.minibatch.seed;
  require(used == given.size(), "an unknown training option was given");
  return o;
}

// Changes `weights`, `moments` (one row for sgd, two for adam, else none) and `counts` (steps and
// rows seen) in place.
template <class T>
History train_in_place(const Network& network, Array<T>& weights, Array<T>& moments,
                       Array<std::int64_t>& counts, const OwnedDataset& data,
                       const OwnedDataset* validation, const TrainOptions& options,
                       py::handle progress) {
  const Index n = network.size();
  const Index rows = options.solver == Solver::adam ? 2 : options.solver == Solver::sgd;
  sized(weights, n), sized(moments, rows * n), sized(counts, 2);
  T *const w = weights.mutable_data(), *const m = moments.mutable_data();
  MinibatchState<T> state{rows > 0 ? m : nullptr, rows > 1 ? m + n : nullptr, counts.at(0),
                          counts.at(1)};
  History history =
      run_released([&] { return train(network, w, state, data, validation, options); }, progress);
  counts.mutable_at(0) = state.steps, counts.mutable_at(1) = state.rows_seen;
  return history;
}

template <class T>
std::pair<double, Array<T>> loss_and_gradient(const Network& network, const Array<T>& weights,
                                              const OwnedDataset& data,
                                              const TrainOptions& options) {
  check_fit(network, data);
  Array<T> gradient(network.size());
  const T* const w = sized(weights, network.size());
  T* const out = gradient.mutable_data();
  NetworkObjective<T> objective(network, data, options.loss, data.rows.count);
  return {run_released([&] { return objective.evaluate(w, out); }), gradient};
}

// inv(G + damping I) times `vector`, and the effective number of parameters at that damping.
template <class T>
std::pair<Array<double>, double> damped_solve(const Network& network, const Array<T>& weights,
                                              const OwnedDataset& data, const TrainOptions& options,
                                              double damping, const Array<double>& vector) {
  check_fit(network, data);
  Array<double> result(network.size(), sized(vector, network.size()));
  const auto curvature = make_curvature<T>(network, data, options.loss.loss);
  curvature->linearise(sized(weights, network.size()));
  require(curvature->factor(damping), "the damped matrix is not positive definite");
  curvature->solve(result.mutable_data());
  return {result, curvature->effective_parameters()};
}

template <class T>
Array<double> moments(const Network& network, const Array<T>& weights, const OwnedDataset& data) {
  check_fit(network, data);
  const Index order = network.layers.back().inputs + 1 + network.outputs();
  Array<double> result({order, order});
  const T* const w = sized(weights, network.size());
  run_released([&, out = result.mutable_data()] { hidden_moments(network, w, data, out); });
  return result;
}

// Like the predictor's calls, this returns None for input that needs Python's attention.
py::object gradients_by_input(const Network& network, py::handle x, const Array<double>& weights,
                              const ScalingArrays& scaling) {
  const auto view = try_table_view(x);
  if (!view || view->rows == 0 || view->cols != network.inputs()) return py::none();
  const Table table = *view;
  const Affine affine = affine_view(scaling, table.cols);
  const double* const w = sized(weights, network.size());
  Array<double> result({table.rows, network.outputs(), network.inputs()});
  double* const out = result.mutable_data();
  const bool finite = run_released([&] { return input_gradients(network, w, table, affine, out); });
  return finite ? py::object(result) : py::none();
}

template <class T>
void bind_precision(py::class_<Network>& network) {
  network.def("train", &train_in_place<T>, "weights"_a.noconvert(), "moments"_a.noconvert(),
              "counts"_a.noconvert(), "data"_a, "validation"_a, "options"_a, "progress"_a);
  network.def("hidden_moments", &moments<T>, "weights"_a.noconvert(), "data"_a);
  network.def("damped_solve", &damped_solve<T>, "weights"_a.noconvert(), "data"_a, "options"_a,
              "damping"_a, "vector"_a.noconvert());
  network.def("loss_and_gradient", &loss_and_gradient<T>, "weights"_a.noconvert(), "data"_a,
              "options"_a);
}

}  // namespace

void bind_nets(py::module_& module) {
  py::class_<OwnedDataset>(module, "Dataset")
      .def(py::init<py::object, const ScalingArrays&, py::object, const ScalingArrays&, Index,
                    const OptionalArray<double>&, const OptionalArray<std::int64_t>&,
                    const py::object&>(),
           "x"_a, "x_scaling"_a.noconvert(), "y"_a, "y_scaling"_a.noconvert(), "outputs"_a,
           "weight"_a.noconvert(), "rows"_a.noconvert(), "features"_a = py::none());
  py::class_<TrainOptions>(module, "TrainOptions").def(py::init(&train_options));
  py::class_<History>(module, "History")
      .def_readonly("loss", &History::loss)
      .def_readonly("swarm_loss", &History::swarm_loss)
      .def_readonly("validation_loss", &History::validation_loss)
      .def_readonly("validation_score", &History::validation_score)
      .def_readonly("effective_parameters", &History::effective_parameters)
      .def_readonly("penalty", &History::penalty)
      .def_readonly("best_iteration", &History::best_iteration)
      .def_property_readonly("reason", [](const History& self) { return name_of(self.reason); });

  py::class_<Network> network(module, "Network");
  network
      .def(py::init([](const std::vector<Index>& sizes, const std::string& activation) {
             return Network(sizes, parse_activation(activation));
           }),
           "sizes"_a, "activation"_a)
      .def_property_readonly("size", &Network::size)
      .def(
          "initial_weights",
          [](const Network& self, const std::string& init, double range, std::uint64_t seed) {
            const std::vector<double> weights =
                initial_weights(self, parse_init(init), range, seed);
            return Array<double>(self.size(), weights.data());
          },
          "init"_a, "range"_a, "seed"_a)
      .def("input_gradients", &gradients_by_input, "x"_a, "weights"_a.noconvert(),
           "scaling"_a.noconvert());
  bind_precision<float>(network);
  bind_precision<double>(network);
}

}  // namespace pyneuro
