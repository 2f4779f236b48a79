#include "swarm/line_scan.hpp"

#include "core/watch.hpp"

namespace pyneuro::swarm {

Index LineScan::most_evaluations(const Box& box) {
  double total = 0;
  for (Index j = 0; j < box.dims(); ++j) {
    total += std::min<double>(kMostPerLine, box.integer[j] ? box.width(j) : kInfinity);
  }
  return static_cast<Index>(total);
}

LineScan::LineScan(Run& run)
    : run_(run), x_(run.box.dims(), kGrid), first_(run.random.below(run.box.dims())) {
  start_line();
}

// An even grid at a random offset, and both ends.
void LineScan::start_line() {
  const Box& box = run_.box;
  const Index j = variable();
  base_ = run_.best, origin_ = run_.best_point[j], round_ = count_ = 0;
  at_ = {origin_}, merit_ = {base_.merit(base_)};
  for (Index k = 0; k < box.dims(); ++k) std::fill_n(&x_(k, 0), kGrid, run_.best_point[k]);
  checkpoint(x_.size());
  propose(box.low[j]), propose(box.high[j]);
  const double offset = run_.random.uniform();
  for (Index i = 0; i < kGrid - 2; ++i)
    propose(box.low[j] + box.width(j) * ((i + offset) / (kGrid - 2)));
}

// Points that were tried already are passed over.
void LineScan::propose(double at) {
  const Index j = variable();
  at = run_.box.rounded(j, run_.box.clamp(j, at));
  double* const row = &x_(j, 0);
  if (std::binary_search(at_.begin(), at_.end(), at) || std::count(row, row + count_, at)) return;
  row[count_++] = at;
}

// Half the points go to the bottoms of the most promising valleys, as parabolas place them. The
// rest halve the gaps in which the least curvature would hide a new best (the STEP rule).
void LineScan::refine() {
  const Index n = std::ssize(at_);
  const double width = run_.box.width(variable());
  Point sorted = merit_;
  std::sort(sorted.begin(), sorted.end());
  if (sorted[0] == kInfinity) return;
  const Index finite = std::lower_bound(sorted.begin(), sorted.end(), kInfinity) - sorted.begin();
  const double aim = sorted[0] - 0.01 * (sorted[finite / 4] - sorted[0]);

  std::vector<std::pair<double, double>> valleys, gaps;  // how hard each is, and where
  for (Index i = 0; i + 1 < n; ++i) {
    const double right = (at_[i + 1] - at_[i]) / width, rise = merit_[i + 1] - merit_[i];
    // Beside a point that is ruled out, the best may lie on the edge between them.
    const double low = std::min(merit_[i], merit_[i + 1]),
                 high = std::max(merit_[i], merit_[i + 1]);
    const double hardness =
        (std::sqrt(low - aim) + std::sqrt((high < kInfinity ? high : low) - aim)) / right;
    if (hardness < kInfinity) gaps.emplace_back(hardness, at_[i] + width * right / 2);
    if (i == 0 || !(rise >= 0 && merit_[i - 1] > merit_[i])) continue;
    const double left = (at_[i] - at_[i - 1]) / width, fall = merit_[i - 1] - merit_[i];
    const double bend = (rise / right + fall / left) / (left + right);
    const double shift = (right - rise / right / bend) / 2;
    const double bottom = merit_[i] - bend * shift * shift;
    if (std::isfinite(bottom) && bottom < merit_[i] - 1e-3 * (merit_[i] - aim))
      valleys.emplace_back(bottom, at_[i] + width * shift);
  }
  for (auto* list : {&valleys, &gaps}) {
    std::sort(list->begin(), list->end());
    for (const auto& [hardness, at] : *list) {
      if (count_ < (list == &gaps ? kRefined : kRefined / 2)) propose(at);
    }
  }
}

bool LineScan::advance(const Scores& scores) {
  const Box& box = run_.box;
  const Index j = variable();
  for (Index i = 0; i < count_; ++i) {
    const Index place = std::lower_bound(at_.begin(), at_.end(), x_(j, i)) - at_.begin();
    at_.insert(at_.begin() + place, x_(j, i));
    merit_.insert(merit_.begin() + place, scores[i].merit(base_));
  }
  count_ = 0;
  if (round_++ < kRounds) refine();
  if (count_ > 0) return true;
  leapt_ |= std::abs(run_.best_point[j] - origin_) > 1e-3 * box.width(j);
  if (++lines_ == box.dims()) return false;
  // If a few lines gain nothing, the variables probably act together.
  if (!leapt_ && lines_ >= 3 + box.dims() / 10 && !box.integer[variable()]) return false;
  start_line();
  return count_ > 0;
}

void LineScan::keep(Archive& archive) {
  const Index dims = run_.box.dims();
  Index known = std::ssize(at_);
  archive.within(known, 1, kMostPerLine);
  at_.resize(known), merit_.resize(known);
  archive.ordered(at_), archive.ordered(merit_), archive.ordered(x_);
  archive.within(first_, 0, dims - 1), archive.within(lines_, 0, dims - 1);
  archive.within(count_, 1, kGrid);
  archive(round_, leapt_, base_, origin_);
}

}  // namespace pyneuro::swarm
