#include "swarm/evolution.hpp"

#include "core/watch.hpp"

namespace pyneuro::swarm {
namespace {

constexpr Index kMostFullDims = 300;
constexpr double kMargin = 0.03;  // of each range, in which `fold` bends
constexpr double kLeastIntegerSpread = 0.15;
constexpr double kWidestSpread = 0.5;  // as a share of the range

// Maps all numbers smoothly into [low, high]: as they are in the middle, along a parabola near each
// end, and mirrored beyond it. A minimum on a wall thus becomes an ordinary one.
double fold(double x, double low, double high) {
  const double margin = kMargin * (high - low);
  if (x >= low + margin && x <= high - margin) return x;
  const double span = high - low + 2 * margin;
  double along = std::abs(x - (low - margin));
  if (along > span) along = std::abs(std::remainder(along, 2 * span));
  const double depth = std::min(along, span - along);  // from the nearer end
  const double inside = depth < 2 * margin ? depth * (depth / (4 * margin)) : depth - margin;
  return along < span / 2 ? low + inside : high - inside;
}

double unfold(double x, double low, double high) {
  const double margin = kMargin * (high - low), inside = std::min(x - low, high - x);
  if (inside >= margin) return x;
  const double depth = 2 * margin * std::sqrt(inside / margin);
  return x - low < high - x ? low - margin + depth : high + margin - depth;
}

}  // namespace

Evolution::Evolution(Run& run, Index population, const Point& start, double spread)
    : run_(run),
      dims_(run.box.dims()),
      count_(population),
      diagonal_(dims_ > kMostFullDims || run.planned < 4 * dims_ * dims_),
      stride_(diagonal_ ? 1 : round_up(dims_, kBlockAlign)),
      weights_(count_),
      mean_(dims_),
      sigma_(spread),
      shape_(dims_ * stride_),
      step_path_(dims_),
      shape_path_(dims_),
      z_(dims_, count_),
      y_(dims_, count_),
      x_(dims_, count_),
      recent_(10 + 10 * dims_ / count_),
      spreads_(dims_),
      by_point_(z_.stride()),
      order_(count_) {
  set_rates();
  for (Index j = 0; j < dims_; ++j) {
    mean_[j] = unfold(start[j], run.box.low[j], run.box.high[j]);
    shape_[diagonal_ ? j : j * stride_ + j] = 1;
  }
  measure_spreads();
  sample();
}

// The usual constants of CMA-ES, but for a slightly faster learning of the shape.
void Evolution::set_rates() {
  double sum[2] = {}, squares[2] = {};  // of the positive weights, and of the negative ones
  for (Index rank = 0; rank < count_; ++rank) {
    const double w = weights_[rank] = std::log((count_ + 1.0) / 2 / (rank + 1));
    sum[w < 0] += std::abs(w), squares[w < 0] += w * w;
  }
  const double n = dims_, mu = parents_ = sum[0] * sum[0] / squares[0];
  const double haste = diagonal_ ? (n + 2) / 3 : 1.3;
  step_rate_ = (mu + 2) / (n + mu + 3);
  damping_ = 1 + 2 * std::max(0.0, std::sqrt((mu - 1) / (n + 1)) - 1) + step_rate_;
  path_rate_ = (4 + mu / n) / (n + 4 + 2 * mu / n);
  rank_one_ = haste * 2 / ((n + 1.3) * (n + 1.3) + mu);
  rank_mu_ = std::min(1 - rank_one_, haste * 2 * (mu - 1.75 + 1 / mu) / ((n + 2) * (n + 2) + mu));
  const double negative =
      std::min({1 + rank_one_ / rank_mu_, 1 + 2 * sum[1] * sum[1] / squares[1] / (mu + 2),
                (1 - rank_one_ - rank_mu_) / (n * rank_mu_)});
  for (double& w : weights_) w *= w < 0 ? negative / sum[1] : 1 / sum[0];
}

void Evolution::sample() {
  const Box& box = run_.box;
  const Kernels<double>& k = kernels<double>();
  const Index stride = z_.stride();
  swarm_kernels().normals(z_.data(), z_.size(), run_.random.next());
  if (!diagonal_) {
    k.product({dims_, round_up(count_, k.lanes), dims_, shape_.data(), stride_, 1, z_.data(),
               stride, y_.data(), stride});
  }
  for (Index j = 0; j < dims_; ++j) {
    const double reach = sigma_ * box.width(j), low = box.low[j], high = box.high[j];
    for (Index i = 0; i < count_; ++i) {
      if (diagonal_) y_(j, i) = shape_[j] * z_(j, i);
      x_(j, i) = box.clamp(j, fold(mean_[j] + reach * y_(j, i), low, high));
    }
  }
  checkpoint(count_ * dims_ * (32 + stride_));
}

bool Evolution::advance(const Scores& scores) {
  const Kernels<double>& k = kernels<double>();
  slack_.update(scores, count_, run_.progress());
  scores.rank(order_, slack_);
  ++generation_;

  for (Index rank = 0; rank < count_; ++rank)
    by_point_[order_[rank]] = std::max(weights_[rank], 0.0);
  const auto gain = [&](double rate) { return std::sqrt(rate * (2 - rate) * parents_); };
  const double step_gain = gain(step_rate_), path_gain = gain(path_rate_);
  double length = 0;
  for (Index j = 0; j < dims_; ++j) {
    mean_[j] += sigma_ * run_.box.width(j) * k.dot(by_point_.data(), &y_(j, 0), count_);
    const double z = k.dot(by_point_.data(), &z_(j, 0), count_);
    step_path_[j] = (1 - step_rate_) * step_path_[j] + step_gain * z;
    shape_path_[j] = (1 - path_rate_) * shape_path_[j] + path_gain * z;
    length += step_path_[j] * step_path_[j];
  }
  adapt_shape();
  // Steps grow if they have lately added up to more than a random walk would.
  const double expected = std::sqrt(dims_) * (1 - 1 / (4.0 * dims_) + 1 / (21.0 * dims_ * dims_));
  sigma_ *= std::exp(std::min(1.0, step_rate_ / damping_ * (std::sqrt(length) / expected - 1)));
  measure_spreads();
  if (is_over(scores)) return false;
  sample();
  return true;
}

// M += M (c1 (p p' - I) + cmu sum of w (z z' - I)) / 2, where M z is known as y.
void Evolution::adapt_shape() {
  const Kernels<double>& k = kernels<double>();
  std::fill(by_point_.begin(), by_point_.end(), 0.0);
  for (Index j = 0; j < dims_; ++j) {
    for (Index i = 0; i < count_; ++i) by_point_[i] += z_(j, i) * z_(j, i);
  }
  double kept = 1 - rank_one_ / 2;
  for (Index rank = 0; rank < count_; ++rank) {
    // A bad point's z is cut to the usual length, so that it cannot flatten M.
    const double w = weights_[rank] * rank_mu_ / 2;
    double& share = by_point_[order_[rank]];
    share = w < 0 ? w * dims_ / (share + 1e-300) : w;
    kept -= w;
  }
  // While the path is far too long, sigma is catching up, and the path would only stretch M.
  const double length = k.dot(shape_path_.data(), shape_path_.data(), dims_);
  const double rank_one = rank_one_ / 2 * std::min(1.0, 3 * dims_ / (length + 1e-300));
  for (Index j = 0; j < dims_; ++j) {
    for (Index i = 0; i < count_; ++i) y_(j, i) *= by_point_[i];
    double* const row = shape_.data() + j * stride_;
    if (diagonal_) {
      *row *= kept + rank_one * shape_path_[j] * shape_path_[j];
      *row += k.dot(&y_(j, 0), &z_(j, 0), count_);
    } else {
      const double along = k.dot(row, shape_path_.data(), dims_);
      k.blend(kept, row, rank_one * along, shape_path_.data(), row, dims_);
    }
  }
  if (diagonal_) return;
  const Index columns = round_up(count_, k.lanes);
  for (Index j = 0; j < dims_; ++j) std::fill(&y_(j, count_), &y_(j, columns), 0.0);
  k.dots({dims_, dims_, columns, y_.data(), y_.stride(), z_.data(), z_.stride(), shape_.data(),
          stride_, true});
}

// Holds each variable's standard deviation within its range, and an integer's wide enough to leave
// its value now and then.
void Evolution::measure_spreads() {
  const Box& box = run_.box;
  const Index used = diagonal_ ? 1 : dims_;
  for (Index j = 0; j < dims_; ++j) {
    double* const row = shape_.data() + j * stride_;
    const double spread = sigma_ * std::sqrt(kernels<double>().dot(row, row, used));
    const double least = box.integer[j] ? kLeastIntegerSpread / box.width(j) : 0;
    spreads_[j] = std::clamp(spread, least, kWidestSpread);
    if (spreads_[j] == spread) continue;
    for (Index c = 0; c < used; ++c) row[c] *= spreads_[j] / spread;
  }
}

bool Evolution::is_over(const Scores& scores) {
  const Box& box = run_.box;
  const Score top = scores[order_[0]], middle = scores[order_[count_ / 2]];
  if (top.beats(record_) || slack_ > 0) record_ = top, record_generation_ = generation_;
  const Index window = std::ssize(recent_);
  const bool feasible = top.violation <= slack_;
  const double merit = recent_[generation_ % window] = feasible ? top.cost : top.violation;

  bool moves = false;  // in some real variable, by more than its rounding
  bool any_real = false;
  for (Index j = 0; j < dims_; ++j) {
    if (!(spreads_[j] > 0) || !std::isfinite(mean_[j])) return true;
    any_real |= !box.integer[j];
    moves |= !box.integer[j] &&
             spreads_[j] * box.width(j) > 1e-15 * std::abs(mean_[j]) + 1e-20 * box.width(j);
  }
  bool over = any_real && !moves;
  if (generation_ >= window) {
    const auto [low, high] = std::minmax_element(recent_.begin(), recent_.end());
    double range = *high - *low;
    if (feasible && middle.violation <= slack_ && any_real)
      range = std::max(range, middle.cost - merit);
    over |= !(range > 1e-14 * std::abs(merit));
    // It is settling far above the best point.
    if (slack_ == 0 && feasible && run_.best.violation == 0) {
      over |= range < 0.01 * (record_.cost - run_.best.cost);
    }
  }
  over |= generation_ - record_generation_ > 5 * window;
  if (!over || slack_ == 0) return over;
  slack_.withdraw(), record_ = {}, generation_ = record_generation_ = 0;
  return false;
}

void Evolution::keep(Archive& archive) {
  archive(mean_, sigma_, shape_, step_path_, shape_path_, z_, y_, x_, slack_, generation_, recent_,
          record_, record_generation_);
}

}  // namespace pyneuro::swarm
