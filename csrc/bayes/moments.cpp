// The rows are taken in chunks that fit in cache. A chunk's row numbers are sorted by class, and
// each run of them is summarised on its own and merged into its class.
#include "bayes/moments.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "core/batches.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

constexpr Index kSegmentRows = 128;
constexpr Index kChunkCells = 1 << 14;
constexpr Index kSumsBudget = 1 << 22;  // entries in all parts together, beyond two parts

// The statistics of one part of the rows, with matrices as wide as whole vectors.
struct PartSums {
  PartSums() = default;
  explicit PartSums(const ClassMoments& shape)
      : view(shape), largest(round_up(shape.cols, kBlockAlign)) {
    view.stride = round_up(view.cols, kernels<double>().lanes);
    columns = Buffer<double>(3 * view.classes * view.cols);
    products = Buffer<double>(view.matrices * view.cols * view.stride);
    view.columns = columns.data(), view.products = products.data();
  }

  ClassMoments view{};
  Buffer<double> columns, products, largest;
};

class Accumulator {
 public:
  Accumulator(const Table& x, const Labels& labels, const double* factor, Index rows)
      : x_(x),
        labels_(labels),
        width_(std::max(x.cols, k_.lanes)),
        stride_(round_up(x.cols, k_.lanes) | (x.cols > 64 ? 8 : 0)),  // never a power of two
        in_place_(!x.separate && x.col_stride == 1 && x.cols == width_),
        plain_(!labels.weight && std::count(factor, factor + x.cols, 1.0) == x.cols),
        starts_(rows),
        ranks_(rows),
        ends_(labels.classes + 2),
        weights_(labels.weight ? rows : kSegmentRows),
        roots_(kSegmentRows),
        factor_(width_),
        found_(3 * width_),
        centred_((std::min(rows, kSegmentRows) + 1) * stride_),
        tile_(in_place_ ? 0 : rows * stride_),
        block_(in_place_ ? 0 : kStripCols * kStripStride) {
    std::copy_n(factor, x.cols, factor_.data());
    std::fill_n(weights_.data(), weights_.size(), 1.0);
    std::fill_n(roots_.data(), roots_.size(), 1.0);
  }

  void add_chunk(Range rows, const PartSums& sums) {
    if (!in_place_) copy_to_tile(rows);
    const Index step = in_place_ ? x_.row_stride : stride_;
    sort_by_class(rows, step);
    Segment segment{.data = in_place_ ? x_.address(rows.first * step) : tile_.data(),
                    .is_double = x_.is_double || !in_place_,
                    .plain = plain_,
                    .cols = width_,
                    .starts = nullptr,
                    .weight = weights_.data(),
                    .root_weight = roots_.data(),
                    .count = 0,
                    .upcoming = reinterpret_cast<const char*>(factor_.data()),
                    .upcoming_bytes = 0,
                    .factor = factor_.data(),
                    .out = {&found_[0], &found_[width_], &found_[2 * width_]},
                    .largest = sums.largest.data(),
                    .centred = sums.view.matrices ? centred_.data() : nullptr,
                    .centred_stride = stride_};
    // The next chunk arrives while this one is summed, unless it is mostly other columns.
    const bool prefetches =
        in_place_ && step > 0 && step <= 2 * x_.cols && rows.first + 2 * rows.count <= x_.rows;
    for (Index c = 0, at = 0; c < labels_.classes; ++c) {
      for (; at < ends_[c + 1]; at += segment.count) {
        segment.count = ceil_div(ends_[c + 1] - at, ceil_div(ends_[c + 1] - at, kSegmentRows));
        segment.starts = &starts_[at];
        if (prefetches) {
          segment.upcoming =
              static_cast<const char*>(x_.address((rows.first + rows.count + at) * step));
          segment.upcoming_bytes = segment.count * step * (x_.is_double ? 8 : 4);
        }
        if (labels_.weight) {
          segment.weight = &weights_[at];
          for (Index i = 0; i < segment.count; ++i) roots_[i] = std::sqrt(segment.weight[i]);
        }
        segment.plain = plain_ = bayes_.segment_moments(segment);
        // The gap between the means follows the centred rows, as one more of them.
        bayes_.merge_moments(sums.view.of(c), segment.out, x_.cols,
                             &centred_[segment.count * stride_]);
        if (segment.centred) add_products(segment.count + 1, sums.view.matrix(c), sums.view.stride);
        checkpoint(8 * segment.count * x_.cols);
      }
    }
  }

 private:
  static constexpr Index kStripCols = 8, kStripRows = 256;
  static constexpr Index kStripStride = block_stride<double>(kStripRows);

  void copy_to_tile(Range rows) {
    for (Index col = 0; col < x_.cols; col += kStripCols) {
      const Table strip = x_.strip(col, std::min(kStripCols, x_.cols - col));
      checkpoint(8 * rows.count * strip.cols);
      if (x_.is_double && x_.row_stride == 1) {  // Fortran order is a block as it lies
        k_.scatter(static_cast<const double*>(strip.address(rows.first)), x_.col_stride, rows.count,
                   strip.cols, &tile_[col], stride_);
        continue;
      }
      for (Index row = 0; row < rows.count; row += kStripRows) {
        const Index count = std::min(kStripRows, rows.count - row);
        load_block(strip, {nullptr, rows.first + row, count}, {}, block_.data(), kStripStride);
        k_.scatter(block_.data(), kStripStride, count, strip.cols, &tile_[row * stride_ + col],
                   stride_);
      }
    }
  }

  // Leaves in ends_[c + 1] where the rows of class c end.
  void sort_by_class(Range rows, Index step) {
    const std::int32_t* const codes = labels_.codes + rows.first;
    const double* const weight = labels_.weight ? labels_.weight + rows.first : nullptr;
    Index *const ends = &ends_[1], *const starts = starts_.data(), *const ranks = ranks_.data();
    const Index unused = labels_.classes;  // rows of weight 0 go last
    const auto group = [=](Index i) -> Index {
      return !weight || weight[i] > 0 ? codes[i] : unused;
    };
    std::fill_n(ends, unused + 1, 0);
    in_batches(rows.count, group, [=](Index i, Index c) { ranks[i] = ends[c]++; });
    std::partial_sum(ends, ends + unused, ends);
    in_batches(
        rows.count, [=](Index i) { return ends[group(i) - 1] + ranks[i]; },
        [&](Index i, Index at) {
          starts[at] = i * step;
          if (weight) weights_[at] = weight[i];
        });
  }

  // The upper triangle of centred' centred, in panels that start at the vector of their diagonal.
  void add_products(Index depth, double* matrix, Index stride) const {
    constexpr Index kPanel = 6;
    for (Index top = 0; top < x_.cols; top += kPanel) {
      const Index left = top & -k_.lanes;
      k_.product({std::min(kPanel, x_.cols - top), stride - left, depth, &centred_[top], 1, stride_,
                  &centred_[left], stride_, matrix + top * stride + left, stride, Start::add});
    }
    checkpoint(depth * x_.cols * x_.cols / 2);
  }

  const Kernels<double>& k_ = kernels<double>();
  const BayesKernels& bayes_ = kernel_table<BayesKernels>();
  const Table& x_;
  const Labels& labels_;
  const Index width_, stride_;
  const bool in_place_;  // or else each chunk is copied to a row-major float64 tile
  bool plain_;
  const Buffer<Index> starts_, ranks_, ends_;
  const Buffer<double> weights_, roots_, factor_, found_, centred_, tile_, block_;
};

void add_upper_triangles(const ClassMoments& sums, const ClassMoments& other) {
  const Index d = sums.cols;
  const Buffer<double> gap(d);
  for (Index c = 0; c < sums.classes; ++c) {
    kernel_table<BayesKernels>().merge_moments(sums.of(c), other.of(c), d, gap.data());
    for (Index i = 0; i < d && sums.matrices; ++i) {
      double* const row = sums.matrix(c) + i * sums.stride + i;
      if (c < sums.matrices) {
        kernels<double>().blend(1, other.matrix(c) + i * other.stride + i, 1, row, row, d - i);
      }
      kernels<double>().blend(gap[i], &gap[i], 1, row, row, d - i);
    }
    checkpoint(sums.matrices ? 4 * d * d : d);
  }
}

void mirror(const ClassMoments& sums) {
  for (Index m = 0; m < sums.matrices; ++m) {
    double* const a = sums.matrix(m);
    for (Index i = 1; i < sums.cols; ++i) {
      for (Index j = 0; j < i; ++j) a[i * sums.stride + j] = a[j * sums.stride + i];
    }
    checkpoint(4 * sums.cols * sums.cols);
  }
}

}  // namespace

void merge(const ClassMoments& sums, const ClassMoments& other) {
  add_upper_triangles(sums, other);
  mirror(sums);
}

void add_rows(const Table& x, const Labels& labels, const double* factor, const ClassMoments& sums,
              double* largest) {
  require(!x.sparse(), "moments need a dense table");
  const Index d = x.cols, size = (3 * sums.classes + sums.matrices * d) * d;
  // A segment must be long enough to repay the update of its class's sums.
  const Index per_class = sums.matrices ? std::clamp<Index>(d, 32, 96) : 16;
  const Index chunk = std::max(kChunkCells / std::max<Index>(d, 8), per_class * sums.classes);
  const Index work = x.rows * d * (sums.matrices ? 8 + d / 2 : 8);
  const Index most =
      std::min({work >> 20, x.rows / chunk, std::max<Index>(2, kSumsBudget / size), Index{32}});
  const auto parts = static_cast<Index>(std::bit_floor<std::size_t>(std::max<Index>(most, 1)));
  std::vector<PartSums> found(parts);
  parallel_for(parts, [&](Index part, Index) {
    const auto [first, count] = part_of(x.rows, parts, part);
    found[part] = PartSums(sums);
    Accumulator accumulator(x, labels, factor, std::min(chunk, count));
    for (Index row = 0; row < count; row += chunk) {
      accumulator.add_chunk({first + row, std::min(chunk, count - row)}, found[part]);
    }
  });
  for (const PartSums& part : found) {
    add_upper_triangles(sums, part.view);
    for (Index j = 0; j < d; ++j) largest[j] = std::max(largest[j], part.largest[j]);
  }
  mirror(sums);
}

}  // namespace pyneuro
