#include "maps/batch.hpp"

#include <atomic>

namespace pyneuro {
namespace {

constexpr Index kMostSums = 1 << 24;  // in the tables of all the parts

// `values` has room for kBlockAlign rows.
void add_rows(const Found& found, Index cols, const double* weight, bool missing, double* values,
              double* sums) {
  const Index width = sums_width(cols, missing);
  for (Index i = 0; i < found.rows.count; ++i) {
    if (i % kBlockAlign == 0) {
      kernels<double>().scatter(found.block + i, found.stride,
                                std::min(kBlockAlign, found.rows.count - i), cols, values, cols);
    }
    if (found.present[i] == 0) continue;
    const double w = weight ? weight[found.rows[i]] : 1;
    const double* const x = values + i % kBlockAlign * cols;
    double* __restrict const unit = sums + found.matches[i].unit * width;
    unit[cols] += w, unit[cols + 1] += w * found.matches[i].distance;
    if (!missing) {
      for (Index j = 0; j < cols; ++j) unit[j] += w * x[j];
      continue;
    }
    for (Index j = 0; j < cols; ++j) {
      unit[j] += w * (x[j] == x[j] ? x[j] : 0), unit[cols + 2 + j] += x[j] == x[j] ? w : 0;
    }
  }
}

// to[i] (+)= sum over k of profile[i - k] * from[k], for `count` rows that are `stride` apart.
// Only offsets up to `reach` count.
void convolve(const double* profile, Index reach, Index count, const double* from, double* to,
              Index n, Index stride, Start start) {
  constexpr Index kRows = 12;
  for (Index i = 0; i < count; i += kRows) {
    const Index m = std::min(kRows, count - i);
    const Index low = std::max<Index>(i - reach, 0), high = std::min(i + m + reach, count);
    kernels<double>().product({m, n, high - low, profile + i - low, 1, -1, from + low * stride,
                               stride, to + i * stride, stride, start});
    checkpoint(m * n * (high - low));
  }
}

Index reach_of(const std::vector<double>& profile) {
  const auto first = std::find_if(profile.begin(), profile.end(), [](double h) { return h != 0; });
  return std::max<Index>(std::ssize(profile) / 2 - (first - profile.begin()), 0);
}

// Columns `strip` of the sums, smoothed into the same columns of `out`.
void smooth(const Lattice& grid, const std::vector<PullTerm>& terms, const double* sums,
            Index width, Range strip, double* out) {
  const Index n = round_up(strip.count, kernels<double>().lanes), line = grid.cols * n;
  const Buffer<double> memory(3 * grid.rows * line);
  double *const plain = memory.data(), *const across = plain + grid.rows * line;
  double* const total = across + grid.rows * line;
  for (Index u = 0; u < grid.units(); ++u) {
    std::copy_n(sums + u * width + strip.first, strip.count, plain + u * n);
  }
  for (const PullTerm& term : terms) {
    const Index reach = reach_of(term.by_column);
    for (Index r = 0; r < grid.rows; ++r) {
      convolve(&term.by_column[grid.cols - (term.odd && r % 2)], reach, grid.cols, plain + r * line,
               across + r * line, n, n, Start::zero);
    }
    convolve(&term.by_row[grid.rows], reach_of(term.by_row), grid.rows, across, total, line, line,
             Start::add);
  }
  for (Index u = 0; u < grid.units(); ++u) {
    std::copy_n(total + u * n, strip.count, out + u * width + strip.first);
  }
}

}  // namespace

bool accumulate(const Codebook& codebook, const Table& x, Affine affine, const double* weight,
                bool missing, double* sums, std::int64_t* units) {
  const Index size = codebook.units() * sums_width(x.cols, missing);
  // A part's table is cleared and merged, which must cost little beside its rows.
  const Index most = std::min(kMostSums / size, std::max<Index>(x.rows / 1024, 2));
  const Index parts = codebook.parts(x.rows, std::clamp<Index>(most, 2, 32));
  std::vector<Buffer<double>> tables(parts);
  std::atomic<bool> fine{true};
  parallel_for(parts, [&](Index part, Index) {
    tables[part] = Buffer<double>(size);
    const Buffer<double> values(kBlockAlign * x.cols);
    const auto add = [&](const Found& found) {
      add_rows(found, x.cols, weight, missing, values.data(), tables[part].data());
      for (Index i = 0; units && i < found.rows.count; ++i) {
        units[found.rows[i]] = found.matches[i].unit;
      }
    };
    if (!codebook.search(x, part_of(x.rows, parts, part, kBlockAlign), affine, false, add)) {
      fine = false;
    }
  });
  const Index strips = size * parts < 1 << 17 ? 1 : ceil_div(size, 2048);
  parallel_for(strips, [&](Index strip, Index) {
    const auto [first, count] = part_of(size, strips, strip);
    std::copy_n(&tables[0][first], count, sums + first);
    for (Index part = 1; part < parts; ++part) {
      kernels<double>().blend(1, &tables[part][first], 1, sums + first, sums + first, count);
    }
  });
  return fine;
}

void solve(const Lattice& lattice, double radius, const double* sums, Index cols, bool missing,
           double* weights) {
  const Index width = sums_width(cols, missing);
  const std::vector<PullTerm> terms = lattice.pull(radius);
  const Buffer<double> smoothed(lattice.units() * width);
  const Index strips = lattice.units() * width < 1 << 13 ? 1 : ceil_div(width, 24);
  parallel_for(strips, [&](Index strip, Index) {
    smooth(lattice, terms, sums, width, part_of(width, strips, strip, 8), smoothed.data());
  });
  for (Index u = 0; u < lattice.units(); ++u) {
    const double* const unit = &smoothed[u * width];
    for (Index j = 0; j < cols; ++j) {
      const double pull = unit[missing ? cols + 2 + j : cols];
      if (pull > 1e-290) weights[u * cols + j] = unit[j] / pull;
    }
  }
}

}  // namespace pyneuro
