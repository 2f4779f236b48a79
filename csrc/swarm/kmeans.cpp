#include "swarm/kmeans.hpp"

#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro::swarm {
namespace {

constexpr Index kWorkPerPart = 1 << 18, kSumsBudget = 1 << 22, kMaxParts = 32;

// |x - c|^2 = |x|^2 - 2 (x.c - |c|^2 / 2), so the nearest centre has the highest such score.
Point score_offsets(const Point& centers, Index cols) {
  Point offsets(centers.size() / cols);
  for (Index c = 0; c < std::ssize(offsets); ++c) {
    offsets[c] = -kernels<double>().dot(&centers[c * cols], &centers[c * cols], cols) / 2;
  }
  return offsets;
}

}  // namespace

Assignment::Assignment(const WeightedRows& rows, const Point& centers, double* distance,
                       std::int32_t* label)
    : clusters_(std::ssize(centers) / rows.x.cols), cols_(rows.x.cols) {
  const Index n = rows.x.rows, cols = cols_, width = kTotals + cols, size = clusters_ * width;
  const Index most = clusters_ + cols > 64 ? 32 : 96;  // rows at once, so that they stay in L1
  const Index parts =
      parts_within({n * size / kWorkPerPart, n / 1024, kSumsBudget / size, kMaxParts});
  const Point offsets = score_offsets(centers, cols);
  std::vector<Point> sums(parts);
  parallel_for(parts, [&](Index part, Index) {
    sums[part].resize(size);
    const Buffer<double> memory((cols + clusters_ + 3) * most);
    double *const block = memory.data(), *const scores = block + cols * most;
    double *const which = scores + clusters_ * most, *const top = which + most,
                  *const next = top + most;
    const Range range = part_of(n, parts, part, most);
    for (Index first = range.first; first < range.first + range.count; first += most) {
      const Index count = std::min(most, n - first), padded = round_up(count, kBlockAlign);
      load_block(rows.x, {nullptr, first, count}, rows.scaling, block, most);
      kernels<double>().product({clusters_, padded, cols, centers.data(), cols, 1, block, most,
                                 scores, most, Start::bias, offsets.data()});
      swarm_kernels().top_two(scores, clusters_, padded, most, which, top, next);
      for (Index i = 0; i < count; ++i) {
        const auto cluster = static_cast<Index>(which[i]);
        const double w = rows.weight_of(first + i), *const center = &centers[cluster * cols];
        double* const sum = &sums[part][cluster * width];
        double squares = 0;
        if (w > 0) {
          for (Index j = 0; j < cols; ++j) {
            const double offset = block[j * most + i] - center[j];
            sum[kTotals + j] += w * offset, squares += offset * offset;
          }
          sum[0] += w, sum[1] += w * squares, sum[2] += 2 * w * (top[i] - next[i]);
        }
        if (distance) distance[first + i] = squares;
        if (label) label[first + i] = static_cast<std::int32_t>(cluster);
      }
      checkpoint(count * size);
    }
  });
  sums_ = std::move(sums[0]);
  for (Index part = 1; part < parts; ++part) {
    kernels<double>().blend(1, sums_.data(), 1, sums[part].data(), sums_.data(), size);
  }
}

double Assignment::total_error() const {
  double total = 0;
  for (Index c = 0; c < clusters_; ++c) total += error(c);
  return total;
}

double Assignment::recenter(Point& centers) const {
  double gain = 0;
  for (Index c = 0; c < clusters_; ++c) {
    for (Index j = 0; j < cols_ && weight(c) > 0; ++j) {
      const double shift = at(c)[kTotals + j] / weight(c);
      centers[c * cols_ + j] += shift, gain += weight(c) * shift * shift;
    }
  }
  return gain;
}

// The line of all importance is cut into equal lengths, and one point is drawn in each.
Sample::Sample(const WeightedRows& rows, const double* importance, Index size, Random& random)
    : cols_(rows.x.cols) {
  const Index n = rows.x.rows;
  const auto share = [&](Index row) { return importance ? importance[row] : rows.weight_of(row); };
  double total = 0, reached = 0, next = random.uniform();
  for (Index row = 0; row < n; ++row) total += share(row);
  std::vector<std::int64_t> chosen;
  for (Index row = 0, drawn = 0; row < n; ++row) {
    const double expected = share(row) / total * size;
    const Index before = drawn;
    for (reached += expected; next < reached;) next = ++drawn + random.uniform();
    const double factor = takes_all(n, size) ? 1 : drawn > before ? (drawn - before) / expected : 0;
    if (const double w = factor * rows.weight_of(row); w > 0)
      chosen.push_back(row), weight_.push_back(w);
  }
  require(!chosen.empty(), "there are no rows of positive weight");
  const Index count = std::ssize(chosen);
  values_.emplace(cols_, count);
  require(load_block(rows.x, {chosen.data(), 0, count}, rows.scaling, values_->data(),
                     values_->stride()),
          "a value is not finite");
  half_squares_.resize(count);
  for (Index j = 0; j < cols_; ++j) {
    for (Index i = 0; i < count; ++i) half_squares_[i] += (*values_)(j, i) * (*values_)(j, i) / 2;
  }
}

WeightedRows Sample::rows() const {
  return {block_view(values_->data(), size(), cols_, values_->stride()), {}, weight_.data()};
}

Box Sample::box(Index clusters) const {
  Box box{Point(clusters * cols_), Point(clusters * cols_), std::vector<bool>(clusters * cols_)};
  for (Index j = 0; j < cols_; ++j) {
    const auto [low, high] = std::minmax_element(&(*values_)(j, 0), &(*values_)(j, size()));
    for (Index at = j; at < box.dims(); at += cols_) box.low[at] = *low, box.high[at] = *high;
  }
  return box;
}

void Sample::accumulate(const double* values, Point& running) const {
  running.resize(size());
  double total = 0;
  for (Index i = 0; i < size(); ++i) running[i] = total += weight_[i] * values[i];
}

Index Sample::draw(const Point& running, Random& random) {
  const double at = random.uniform() * running.back();
  return std::upper_bound(running.begin(), running.end() - 1, at) - running.begin();
}

Point Sample::spread_centers(Index clusters, Random& random) const {
  const Kernels<double>& k = kernels<double>();
  const Index n = size(), trials = 2 + static_cast<Index>(std::log(clusters) / 2);
  Point centers(clusters * cols_), tried(trials * cols_), nearest(n, 1), running;
  const PointBlock halves(trials, n);  // half of each row's squared distance, with each trial
  for (Index c = 0; c < clusters; ++c) {
    accumulate(nearest.data(), running);
    if (c == 0) std::fill(nearest.begin(), nearest.end(), kInfinity);
    for (Index t = 0; t < trials; ++t) copy_row(draw(running, random), &tried[t * cols_]);
    const Point offsets = score_offsets(tried, cols_);
    k.product({trials, round_up(n, k.lanes), cols_, tried.data(), cols_, 1, values_->data(),
               values_->stride(), halves.data(), halves.stride(), Start::bias, offsets.data()});
    Index best = 0;
    double least = kInfinity;
    for (Index t = 0; t < (c == 0 ? 1 : trials); ++t) {
      double* const row = &halves(t, 0);
      for (Index i = 0; i < n; ++i) {
        const double half = half_squares_[i] - row[i], positive = half > 0 ? half : 0,
                     old = nearest[i];
        row[i] = positive < old ? positive : old;
      }
      if (const double error = k.dot(row, weight_.data(), n); error < least)
        least = error, best = t;
    }
    std::copy_n(&halves(best, 0), n, nearest.data());
    std::copy_n(&tried[best * cols_], cols_, &centers[c * cols_]);
    checkpoint(n * trials * (cols_ + 8));
  }
  return centers;
}

}  // namespace pyneuro::swarm
