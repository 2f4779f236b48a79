#include "maps/codebook.hpp"

#include <atomic>
#include <cmath>

namespace pyneuro {
namespace {

constexpr double kFarAway = 1e200;  // its square is infinite

double nearest_integer(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

void put_half(std::int32_t& word, Index column, double whole) {
  const auto bits = static_cast<std::uint16_t>(static_cast<std::int16_t>(whole));
  word |= static_cast<std::int32_t>(std::uint32_t{bits} << column % 2 * 16);
}

}  // namespace

Codebook::Codebook(const double* weights, Index units, Index cols) {
  require(units > 0 && units < 1 << 30 && cols > 0, "there must be a prototype, and a column");
  const Index tiles = ceil_div(units, kTileUnits), pairs = ceil_div(cols, 2);
  const Index padded = tiles * kTileUnits;
  exact_ = Buffer<double>(padded * cols), half_squares_ = Buffer<double>(padded);
  rounded_ = Buffer<std::int32_t>(padded * pairs), squares_ = Buffer<std::int32_t>(padded * pairs);

  double length = 1e-140, rounding = 0;
  for (Index u = 0; u < units; ++u) {
    const double squared = kernels<double>().dot(weights + u * cols, weights + u * cols, cols);
    require(squared < 1e280, "a prototype is not finite, or too large");
    half_squares_[u] = squared / 2;
    length = std::max(length, std::sqrt(squared));
    if (half_squares_[u] < half_squares_[central_]) central_ = static_cast<std::int32_t>(u);
  }
  const double scale = kIntegerLength / length;
  for (Index u = 0; u < padded; ++u) {
    double* const exact = &exact_[u / kTileUnits * kTileUnits * cols + u % kTileUnits];
    const Index word = u / kScreenUnits * kScreenUnits * pairs + u % kScreenUnits;
    double error = 0;
    for (Index j = 0; j < cols; ++j) {
      exact[j * kTileUnits] = u < units ? weights[u * cols + j] : kFarAway;
      if (u >= units) continue;
      const double w = weights[u * cols + j] * scale, whole = nearest_integer(w);
      error += (w - whole) * (w - whole);
      put_half(rounded_[word + j / 2 * kScreenUnits], j, -whole);
      put_half(squares_[word + j / 2 * kScreenUnits], j,
               -nearest_integer(w * w * (1 / kIntegerLength)));
    }
    rounding = std::max(rounding, std::sqrt(error));
  }
  view_ = {.units = units,
           .tiles = tiles,
           .cols = cols,
           .pairs = pairs,
           .exact_cols = cols,
           .exact = exact_.data(),
           .rounded = rounded_.data(),
           .squares = squares_.data(),
           .half_squares = half_squares_.data(),
           .length = length,
           .rounding = rounding};
  if (cols >= 8 && units >= 64) find_plane(weights);
}

// Through the origin and the first two prototypes that point different ways.
void Codebook::find_plane(const double* weights) {
  const Kernels<double>& k = kernels<double>();
  const Index n = cols();
  Buffer<double> axes(2 * n), rest(n), coordinates(2 * units());
  const auto project = [&](Index u) {  // gives the length of what is left
    std::copy_n(weights + u * n, n, rest.data());
    for (Index a = 0; a < 2; ++a) {
      coordinates[2 * u + a] = k.dot(rest.data(), &axes[a * n], n);
      k.blend(-coordinates[2 * u + a], &axes[a * n], 1, rest.data(), rest.data(), n);
    }
    return std::sqrt(k.dot(rest.data(), rest.data(), n));
  };
  for (Index u = 0, found = 0; u < units() && found < 2; ++u) {
    if (const double off = project(u); off > view_.length / 100) {
      k.blend(1 / off, rest.data(), 0, rest.data(), &axes[found++ * n], n);
    }
  }
  for (Index u = 0; u < units(); ++u) {
    if (project(u) > 1e-13 * view_.length) return;
  }
  axes_ = std::move(axes), in_plane_ = std::make_unique<Codebook>(coordinates.data(), units(), 2);
}

// False for a block that needs the whole search: one with a gap, or a row far off the plane, whose
// rounding the screen's margin does not cover.
bool Codebook::search_in_plane(const Search& rows) const {
  constexpr Index kMostStride = block_stride<double>(kSearchRows);
  if (rows.stride > kMostStride) return false;
  double coordinates[2 * kMostStride];
  const Kernels<double>& k = kernels<double>();
  k.product({2, round_up(rows.rows, k.lanes), cols(), axes_.data(), cols(), 1, rows.block,
             rows.stride, coordinates, rows.stride});
  if (!std::isfinite(k.dot(coordinates, coordinates, rows.rows))) return false;
  Prototypes view = in_plane_->view_;
  view.exact = view_.exact, view.exact_cols = cols();
  if (!kernel_table<MapKernels>().search(view, rows, coordinates)) return false;
  std::fill_n(rows.present, rows.rows, static_cast<double>(cols()));
  return std::all_of(rows.matches, rows.matches + rows.rows, [&](const Match& match) {
    return match.distance < 1e4 * view_.length * view_.length;
  });
}

Index Codebook::scratch_words() const {
  return (2 * kWordStride + 1) * view_.pairs + (kScreenRows + kTileUnits + 1) * view_.tiles;
}

bool Codebook::search(const Search& rows) const {
  if (in_plane_ && search_in_plane(rows)) return true;
  if (!kernel_table<MapKernels>().search(view_, rows, rows.block)) return false;
  const auto all = static_cast<double>(cols());
  for (Index i = 0; i < rows.rows; ++i) {
    if (rows.present[i] == 0) rows.matches[i] = {NAN, NAN, central_, central_};
    else if (rows.present[i] < all) rows.matches[i].distance *= all / rows.present[i];
  }
  return true;
}

Index Codebook::parts(Index rows, Index most) const {
  const Index parts = std::clamp<Index>(std::min(rows / kSearchRows, rows * cost() >> 18), 1, most);
  return parts > 2 ? parts & ~1 : parts;
}

bool Codebook::match(const Table& x, Affine affine, std::int64_t* units, double* distances,
                     std::int64_t* seconds) const {
  const Index count = parts(x.rows, 16 * num_threads());
  std::atomic<bool> fine{true};
  parallel_for(count, [&](Index part, Index) {
    const auto write = [&](const Found& found) {
      for (Index i = 0; i < found.rows.count; ++i) {
        const Match& match = found.matches[i];
        units[found.rows[i]] = match.unit, distances[found.rows[i]] = std::sqrt(match.distance);
        if (seconds) seconds[found.rows[i]] = match.second;
      }
    };
    if (!search(x, part_of(x.rows, count, part, kBlockAlign), affine, seconds, write)) fine = false;
  });
  return fine;
}

NearestUnit::NearestUnit(std::shared_ptr<const Codebook> codebook, const double* values,
                         Index outputs, bool takes_missing)
    : codebook_(std::move(codebook)),
      values_(values, codebook_->units() * outputs),
      outputs_(outputs),
      takes_missing_(takes_missing) {
  require(outputs > 0, "a unit needs at least one value");
}

Index NearestUnit::scratch_rows() const {
  return ceil_div(codebook_->scratch_words(), 2 * kBlockAlign);
}

bool NearestUnit::apply(const double* in, double* out, double* scratch, Index n,
                        Index stride) const {
  Match matches[kSearchRows];
  double present[kSearchRows];
  for (Index first = 0; first < n; first += kSearchRows) {
    const Index rows = std::min(kSearchRows, n - first);
    if (!codebook_->search({in + first, rows, stride, false, matches, present,
                            reinterpret_cast<std::int32_t*>(scratch)})) {
      return false;
    }
    for (Index i = 0; i < rows; ++i) {
      const double* const values = &values_[matches[i].unit * outputs_];
      for (Index j = 0; j < outputs_; ++j) out[j * stride + first + i] = values[j];
    }
  }
  return true;
}

}  // namespace pyneuro
