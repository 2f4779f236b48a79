#include "swarm/descent.hpp"

#include "core/watch.hpp"

namespace pyneuro::swarm {
namespace {

constexpr double kRatio = 2.5;  // between the steps tried along a line

std::vector<Index> real_variables(const Box& box) {
  std::vector<Index> found;
  for (Index j = 0; j < box.dims(); ++j) {
    if (!box.integer[j]) found.push_back(j);
  }
  require(!found.empty(), "there is no real variable to polish");
  return found;
}

}  // namespace

Descent::Descent(Run& run, const Point& start, Score score)
    : run_(run),
      real_(real_variables(run.box)),
      n_(std::ssize(real_)),
      x_(run.box.dims(), std::max(kSteps, 2 * std::min(kProbes, n_))),
      point_(start),
      previous_(start),
      direction_(n_),
      gradient_(n_),
      previous_gradient_(n_),
      found_(start),
      score_(score),
      curvature_(n_, std::clamp<Index>(3 * n_, 10, 100), true) {
  probe(0);
}

// Forward differences are cheaper, so they serve until they fail.
void Descent::probe(Index first) {
  const Box& box = run_.box;
  searching_ = false, first_probed_ = first;
  for (Index j = 0; j < box.dims(); ++j) std::fill_n(&x_(j, 0), count(), point_[j]);
  const double share = central_ ? std::clamp(last_move_ * 0.1, 1e-11, 1e-6) : 1e-9;
  for (Index k = 0; k < probed(); ++k) {
    const Index j = real_[first + k];
    const double here = point_[j], h = std::max(share * box.width(j), 1e-13 * std::abs(here));
    const double up = box.clamp(j, here + h), down = box.clamp(j, here - h);
    x_(j, k) = central_ || here + h <= box.high[j] ? up : down;
    if (central_) x_(j, probed() + k) = down;
  }
  checkpoint(count() * box.dims());
}

void Descent::read_slopes(const Scores& scores) {
  for (Index k = 0; k < probed(); ++k) {
    const Index j = real_[first_probed_ + k];
    // A side that cannot be evaluated is replaced by the point itself.
    double x[2] = {point_[j], point_[j]}, y[2] = {score_.merit(score_), score_.merit(score_)};
    for (Index side = 0; side < 1 + central_; ++side) {
      const Index i = side * probed() + k;
      if (scores.cost[i] == kInfinity && score_.cost < kInfinity) continue;
      x[side] = x_(j, i), y[side] = score_.violation > 0 ? scores.violation[i] : scores.cost[i];
    }
    const double slope = (y[0] - y[1]) / ((x[0] - x[1]) / run_.box.width(j));
    const bool blocked = point_[j] == (slope > 0 ? run_.box.low[j] : run_.box.high[j]);
    gradient_[first_probed_ + k] = std::isfinite(slope) && !blocked ? slope : 0;
  }
}

bool Descent::choose_direction() {
  const Box& box = run_.box;
  const auto on_wall = [&](Index k) {
    const Index j = real_[k];
    return point_[j] == box.low[j] || point_[j] == box.high[j];
  };
  if (moved_) {
    Point from(n_), to(n_);
    for (Index k = 0; k < n_; ++k) {
      to[k] = (point_[real_[k]] - previous_[real_[k]]) / box.width(real_[k]);
      if (to[k] == 0 && on_wall(k)) previous_gradient_[k] = gradient_[k];
    }
    curvature_.add(from.data(), to.data(), previous_gradient_.data(), gradient_.data());
    moved_ = false;
  }
  curvature_.descend(gradient_.data(), direction_.data());
  double longest = 0;
  for (Index k = 0; k < n_; ++k) {
    if (on_wall(k) && !(direction_[k] * gradient_[k] < 0)) direction_[k] = 0;
    longest = std::max(longest, std::abs(direction_[k]));
  }
  if (!(longest > 0 && longest < kInfinity)) return false;
  scale_ =
      curvature_.empty() ? std::min(0.02, 10 * last_move_) / longest : std::min(1.0, 0.4 / longest);
  found_score_ = score_, rounds_ = 0, fitted_ = false;
  try_steps();
  return true;
}

double Descent::step(Index i) const { return scale_ * (i == 0 ? 1 / kRatio : i == 1 ? 1 : kRatio); }

void Descent::try_steps() {
  const Box& box = run_.box;
  searching_ = true;
  for (Index i = 0; i < kSteps; ++i) {
    x_.set(i, point_.data());
    for (Index k = 0; k < n_; ++k) {
      const Index j = real_[k];
      x_(j, i) = box.clamp(j, point_[j] + step(i) * direction_[k] * box.width(j));
    }
  }
}

// Tries the bottom of the parabola through the best step and its neighbours, if it has one nearby.
bool Descent::try_parabola(const Scores& scores, Index best) {
  const double t[] = {0, step(0), step(1), step(2)};
  const auto y = [&](Index i) { return (i ? scores[i - 1] : score_).merit(score_); };
  const Index m = std::min<Index>(best + 1, 2);
  const double fall = (y(m) - y(m - 1)) / (t[m] - t[m - 1]);
  const double rise = (y(m + 1) - y(m)) / (t[m + 1] - t[m]);
  const double bottom = (t[m - 1] + t[m] - fall / (rise - fall) * (t[m + 1] - t[m - 1])) / 2;
  if (!(rise > fall && bottom > 0 && bottom < 2 * t[3])) return false;
  fitted_ = true, scale_ = bottom * kRatio;  // which makes it step 0
  return try_steps(), true;
}

bool Descent::read_steps(const Scores& scores) {
  const Index best = scores.best(count(), 0);
  const bool gained = scores[best].beats(found_score_);
  if (gained) points().copy(best, found_.data()), found_score_ = scores[best];
  const bool any_gain = found_score_.beats(score_);
  if (gained && !fitted_ && try_parabola(scores, best)) return true;
  const bool longer = gained && best == kSteps - 1 && rounds_ < 12;
  if (longer || (!any_gain && rounds_ < 4)) {
    const double leap = kRatio * kRatio * kRatio;
    scale_ *= longer ? leap : 1 / leap, ++rounds_;
    return try_steps(), true;
  }
  return any_gain ? accept() : recover();
}

bool Descent::accept() {
  const double merit = found_score_.merit(score_), gain = score_.merit(score_) - merit;
  if (score_.violation > 0 && found_score_.violation == 0) curvature_.forget();
  else moved_ = true;
  last_move_ = 0;
  for (const Index j : real_) {
    last_move_ = std::max(last_move_, std::abs(found_[j] - point_[j]) / run_.box.width(j));
  }
  previous_ = point_, point_ = found_, score_ = found_score_, previous_gradient_ = gradient_;
  // Gains are too small if they are mere rounding, or could never close the gap to the best point.
  const double gap = score_.violation > 0 ? 0 : merit - run_.best.cost;
  const bool slight = gain < std::max(1e-14 * std::abs(merit), 0.003 * gap) || last_move_ < 1e-15;
  small_gains_ = slight ? small_gains_ + 1 : 0;
  if (small_gains_ >= 3) return false;
  if (!central_ && last_move_ < 1e-8) central_ = true, moved_ = false;
  return probe(0), true;
}

// After a line that led nowhere: first better slopes, then a fresh start.
bool Descent::recover() {
  if (!central_) return central_ = true, probe(0), true;
  if (curvature_.empty()) return false;
  curvature_.forget();
  return choose_direction();
}

bool Descent::advance(const Scores& scores) {
  if (searching_) return read_steps(scores);
  read_slopes(scores);
  if (first_probed_ + kProbes < n_) return probe(first_probed_ + kProbes), true;
  return choose_direction() || recover();
}

void Descent::keep(Archive& archive) {
  archive(x_, point_, previous_, direction_, gradient_, previous_gradient_, found_, score_,
          found_score_, curvature_, searching_, central_, moved_, fitted_, rounds_, small_gains_,
          scale_, last_move_);
  archive.within(first_probed_, 0, n_ - 1);
}

}  // namespace pyneuro::swarm
