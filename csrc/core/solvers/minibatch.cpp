#include "core/solvers/minibatch.hpp"

#include <cmath>
#include <numbers>

#include "core/pool.hpp"
#include "core/random.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kOnlineRows = 4096;      // per call of the online rule, which has one rate
constexpr Index kWeightsPerTask = 4096;  // a smaller update is not worth a second thread
constexpr double kBlowUp = 1e6;  // a loss this many times the first is divergence, though finite

template <class T>
class Descent {
 public:
  Descent(RowObjective<T>& objective, T* weights, MinibatchState<T>& state,
          const MinibatchOptions& options)
      : objective_(objective),
        weights_(weights),
        start_(weights, objective.size()),
        state_(state),
        options_(options),
        random_(options.seed, state.rows_seen + 1),
        beta_1_power_(std::pow(options.beta_1, state.steps)),
        beta_2_power_(std::pow(options.beta_2, state.steps)) {}

  StopReason run(Monitor<T>& monitor) {
    const StopReason reason = run_epochs(monitor);
    // No epoch's loss has seen the last update, so a few rows vouch for it.
    const Rows few = objective_.rows().slice(0, std::min<Index>(objective_.rows().count, 8));
    const bool suspect = !(objective_.accumulate(weights_, few, {}, 0).loss < kBlowUp * few.count);
    return suspect && blew_up(objective_.evaluate(weights_, nullptr)) ? StopReason::diverged
                                                                      : reason;
  }

 private:
  bool blew_up(double mean_loss) {
    if (mean_loss > ceiling_)
      ceiling_ = kBlowUp * (1 + objective_.evaluate(start_.data(), nullptr));
    return !(mean_loss < ceiling_);
  }

  StopReason run_epochs(Monitor<T>& monitor) {
    Rows rows = objective_.rows();
    const Buffer<std::int64_t> order(
        options_.shuffle && options_.batch_size < rows.count ? rows.count : 0);
    for (Index i = 0; i < order.size(); ++i) order[i] = rows[i];
    if (order.size()) rows = {order.data(), 0, rows.count};

    const bool planned = options_.schedule >= Schedule::cosine;
    for (double rate = options_.rate;;) {
      if (options_.schedule == Schedule::invscaling) {
        rate = options_.rate / std::pow(state_.rows_seen + 1.0, options_.power_t);
      }
      random_.shuffle(order.data(), order.size());
      double loss = epoch(rows, rate, monitor);
      if (blew_up(loss / rows.count)) return StopReason::diverged;
      // Each batch carries the whole penalty. This also notices weights that are not finite.
      const double norm = kernels<T>().dot(weights_, weights_, objective_.penalised());
      loss += objective_.penalty() / 2 * norm * ceil_div(rows.count, options_.batch_size);

      const auto reason = monitor.record(loss / rows.count, weights_, !planned);
      if (!reason) continue;
      const bool stalled = reason == StopReason::plateau || reason == StopReason::validation;
      if (!stalled || options_.schedule != Schedule::adaptive || rate <= options_.min_rate) {
        return *reason;
      }
      if (monitor.iterations() >= monitor.rules().max_iter) return StopReason::max_iter;
      rate /= 5;
      monitor.forgive();
    }
  }

  // The share of the full rate, when `done` of the run has passed.
  double envelope(double done) const {
    const auto fall = [](double x) { return (1 + std::cos(std::numbers::pi * x)) / 2; };
    if (options_.schedule == Schedule::cosine) return fall(done);
    if (options_.schedule != Schedule::one_cycle) return 1;
    return done < 0.25 ? 1 - 0.96 * fall(4 * done) : fall((done - 0.25) / 0.75);
  }

  // Returns the sum of the rows' losses.
  double epoch(Rows rows, double full_rate, const Monitor<T>& monitor) {
    const bool online = options_.batch_size == 1 && !options_.adam && options_.weight_decay == 0 &&
                        objective_.can_descend_online();
    const Index size = online ? kOnlineRows : options_.batch_size;
    const auto batch_at = [&](Index first) {
      return rows.slice(first, std::clamp<Index>(rows.count - first, 0, size));
    };
    double loss = 0;
    for (Index first = 0; first < rows.count; first += size) {
      const Rows batch = batch_at(first);
      // When time is short the schedule follows the clock, so that the run still ends annealed.
      const double epochs = monitor.iterations() + (first + batch.count / 2.0) / rows.count;
      const double time = monitor.time_spent();
      if (time >= 1 && first > 0) return loss * rows.count / first;
      const double rate =
          full_rate * envelope(std::max(epochs / monitor.rules().max_iter, std::min(time, 1.0)));
      if (online) {
        loss += objective_.descend_online(
            weights_, batch, {T(rate), T(options_.momentum), options_.nesterov, state_.first});
        state_.steps += batch.count;
      } else {
        const Sums<T> sums =
            objective_.accumulate(weights_, batch, batch_at(first + size), random_.next());
        loss += sums.loss;
        update(sums, batch.count, rate);
      }
    }
    state_.rows_seen += rows.count;
    return loss;
  }

  void update(const Sums<T>& sums, Index rows, double rate) {
    ++state_.steps;
    const double shrink = 1 - rate * options_.weight_decay;
    if (options_.adam) {
      beta_1_power_ *= options_.beta_1, beta_2_power_ *= options_.beta_2;
      rate *= std::sqrt(1 - beta_2_power_) / (1 - beta_1_power_);
    }
    const auto step = options_.adam ? kernels<T>().adam_step : kernels<T>().momentum_step;
    const auto update_range = [&](Index first, Index end, bool penalised) {
      if (first >= end) return;
      step({.count = end - first,
            .weights = weights_ + first,
            .gradient = sums.gradient + first,
            .parts = sums.parts,
            .part_stride = sums.part_stride,
            .scale = T(1.0 / rows),
            .penalty = T(penalised ? objective_.penalty() / rows : 0),
            .shrink = T(penalised ? shrink : 1),
            .rate = T(rate),
            .first = state_.first + first,
            .second = options_.adam ? state_.second + first : nullptr,
            .momentum = T(options_.adam ? options_.beta_1 : options_.momentum),
            .nesterov = options_.nesterov,
            .beta_2 = T(options_.beta_2),
            .epsilon = T(options_.epsilon)});
    };
    // If one thread has the whole gradient in its cache, it keeps the weights there too.
    const Index size = objective_.size(), biases = objective_.penalised();
    const bool shared = sums.parts > 1 || size > 1 << 18;
    const Index tasks = shared ? std::clamp<Index>(size / kWeightsPerTask, 1, num_threads()) : 1;
    parallel_for(tasks, [&](Index task, Index) {
      const auto [first, count] = part_of(size, tasks, task, kBlockAlign);
      update_range(first, std::min(first + count, biases), true);
      update_range(std::max(first, biases), first + count, false);
    });
    checkpoint(16 * size);
  }

  RowObjective<T>& objective_;
  T* const weights_;
  const Buffer<T> start_;
  MinibatchState<T>& state_;
  const MinibatchOptions options_;
  Random random_;
  double ceiling_ = kBlowUp;
  double beta_1_power_, beta_2_power_;
};

}  // namespace

template <class T>
StopReason minimize_minibatch(RowObjective<T>& objective, T* weights, MinibatchState<T>& state,
                              const MinibatchOptions& options, Monitor<T>& monitor) {
  return Descent<T>(objective, weights, state, options).run(monitor);
}

template StopReason minimize_minibatch(RowObjective<float>&, float*, MinibatchState<float>&,
                                       const MinibatchOptions&, Monitor<float>&);
template StopReason minimize_minibatch(RowObjective<double>&, double*, MinibatchState<double>&,
                                       const MinibatchOptions&, Monitor<double>&);

}  // namespace pyneuro
