#include "nets/weight_swarm.hpp"

#include "core/pool.hpp"
#include "core/watch.hpp"
#include "swarm/search.hpp"

namespace pyneuro {
namespace {

// The box, as a multiple of each layer's largest starting weight. A wider one saturates the units.
constexpr double kReach = 2;

// One particle to a thread.
template <class T>
class NetworkCost final : public swarm::Cost {
 public:
  NetworkCost(const Network& network, const Dataset& data, const LossOptions& loss)
      : network_(network), data_(data), loss_(loss), workers_(kMaxThreads) {}

  void evaluate(const swarm::Points& points, double* cost) override {
    parallel_for(points.count, [&](Index i, Index slot) {
      auto& worker = workers_[slot];
      if (!worker) worker = std::make_unique<Worker>(*this);
      for (Index j = 0; j < points.dims; ++j) worker->weights[j] = static_cast<T>(points(j, i));
      cost[i] = worker->objective.evaluate(worker->weights.data(), nullptr);
    });
  }

 private:
  struct Worker {
    explicit Worker(const NetworkCost& cost)
        : objective(cost.network_, cost.data_, cost.loss_, cost.data_.rows.count),
          weights(cost.network_.size()) {}
    NetworkObjective<T> objective;
    Buffer<T> weights;
  };

  const Network& network_;
  const Dataset& data_;
  const LossOptions loss_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace

template <class T>
std::vector<double> search_weights(const Network& network, T* weights, const Dataset& data,
                                   const LossOptions& loss, double goal,
                                   const WeightSwarmOptions& options) {
  const swarm::Point start(weights, weights + network.size());
  swarm::Point low(start.size()), high(start.size());
  const auto bound = [&](Index first, Index count, double least) {
    double largest = least;
    for (Index j = first; j < first + count; ++j) largest = std::max(largest, std::abs(start[j]));
    for (Index j = first; j < first + count; ++j) {
      if (start[j] != 0) low[j] = -kReach * largest, high[j] = kReach * largest;
    }
    return largest;
  };
  for (const Layer& layer : network.layers) {
    bound(layer.bias, layer.outputs, bound(layer.matrix, layer.inputs * layer.outputs, 0));
  }
  require(1.0 * options.particles * options.steps < 1e18, "the swarm's budget is too large");
  swarm::Search search(low, high, std::vector<bool>(start.size()), {start},
                       {.method = swarm::Method::standard,
                        .swarm = {.particles = options.particles, .max_velocity = 0.1},
                        .planned = options.particles * options.steps,
                        .seed = options.seed});
  NetworkCost<T> cost(network, data, loss);
  search.run(cost, [&] {
    report_progress({0, search.best_cost()});  // the bar counts the gradient solver's steps
    return search.best().cost <= goal;
  });
  const swarm::Point best = search.best_point();
  std::transform(best.begin(), best.end(), weights, [](double w) { return static_cast<T>(w); });
  return search.history_cost();
}

template std::vector<double> search_weights(const Network&, float*, const Dataset&,
                                            const LossOptions&, double, const WeightSwarmOptions&);
template std::vector<double> search_weights(const Network&, double*, const Dataset&,
                                            const LossOptions&, double, const WeightSwarmOptions&);

}  // namespace pyneuro
