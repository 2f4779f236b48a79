#include "bayes/steps.hpp"

#include <cmath>
#include <numbers>

namespace pyneuro {
namespace {

const double* finite(const double* values, Index count) {
  require(std::all_of(values, values + count, [](double x) { return std::isfinite(x); }),
          "a Bayes model has parameters that are not finite");
  return values;
}

struct Entry {
  std::int32_t column;
  double value;
};

// Leaves one entry for each column, with the sum of its values.
void sum_repeats(std::vector<Entry>& entries) {
  std::stable_sort(entries.begin(), entries.end(),
                   [](Entry a, Entry b) { return a.column < b.column; });
  std::size_t kept = 0;
  for (std::size_t p = 1; p < entries.size(); ++p) {
    if (entries[p].column == entries[kept].column) entries[kept].value += entries[p].value;
    else entries[++kept] = entries[p];
  }
  entries.resize(kept + 1);
}

}  // namespace

ClassScores::ClassScores(Index inputs, const double* bias, Index classes)
    : inputs_(inputs), classes_(classes), width_(round_up(classes, 8)), bias_(width_) {
  require(inputs > 0 && classes > 0, "a Bayes model needs inputs and classes");
  std::copy_n(finite(bias, classes), classes, bias_.data());
}

Quadratic::Quadratic(Index d, const double* bias, Index classes, const double* means,
                     const double* whiten)
    : ClassScores(d, bias, classes),
      whiten_(finite(whiten, classes * d * d), classes * d * d),
      offset_(classes * d) {
  finite(means, classes * d);
  for (Index row = 0; row < classes * d; ++row) {
    offset_[row] = -kernels<double>().dot(whiten + row * d, means + row / d * d, row % d + 1);
  }
}

bool Quadratic::apply(const double* in, double* out, double*, Index n, Index stride) const {
  return kernel_table<BayesKernels>().quadratic_forms(
      {classes_, inputs_, whiten_.data(), offset_.data(), bias_.data()}, in, out, n, stride);
}

void Independent::set_normal(const std::int64_t* columns, Index count, const double* means,
                             const double* spreads) {
  normal_.assign(columns, columns + count);
  for (const Index column : normal_)
    require(column >= 0 && column < inputs_, "a column is out of range");
  const Index size = classes_ * count;
  means_.assign(finite(means, size), means + size);
  slopes_.resize(size), offsets_.resize(size), offset_sums_.assign(classes_, 0);
  for (Index at = 0; at < size; ++at) {
    slopes_[at] = 1 / std::numbers::sqrt2 / spreads[at];
    offsets_[at] = std::log(slopes_[at] * std::numbers::inv_sqrtpi);
    offset_sums_[at / count] += offsets_[at];
  }
  finite(offset_sums_.data(), classes_);
}

void Independent::add_categorical(Index column, const double* values, Index count,
                                  const double* log_probabilities) {
  require(column >= 0 && column < inputs_, "a column is out of range");
  finite(values, count), finite(log_probabilities, count * classes_);
  Categorical added{column, {values, count, 2 * count + 16}, {}};
  for (Index v = 0; v < count; ++v) added.levels.insert(values[v]);
  added.table = Buffer<double>((added.levels.size() + 1) * width_);
  for (Index v = 0; v < count; ++v) {
    const Index row = added.levels.insert(values[v]) + 1;
    std::copy_n(log_probabilities + v * classes_, classes_, &added.table[row * width_]);
  }
  tables_.push_back(added.table.data() + width_);
  categorical_.push_back(std::move(added));
}

// Each sample's scores are a sum of rows of the table, so vectors run along the classes here.
bool Independent::look_up(const double* in, double* out, double* scratch, Index n,
                          Index stride) const {
  const Index count = std::ssize(categorical_);
  auto* const rows = reinterpret_cast<std::int32_t*>(scratch + width_ * stride);
  bool fine = true;
  for (Index j = 0; j < count; ++j) {
    const double* const x = in + categorical_[j].column * stride;
    categorical_[j].levels.find(x, n, rows + j * stride, [&](Index i) {
      fine &= !std::isinf(x[i]);
      return -1;
    });
  }
  kernel_table<BayesKernels>().table_sums({count, width_, tables_.data(), rows, bias_.data()},
                                          scratch, n, stride);
  load_block({scratch, true, n, classes_, width_, 1}, {nullptr, 0, n}, {}, out, stride);
  return fine;
}

bool Independent::apply(const double* in, double* out, double* scratch, Index n,
                        Index stride) const {
  if (categorical_.empty()) {
    for (Index c = 0; c < classes_; ++c) std::fill_n(out + c * stride, n, bias_[c]);
  } else if (!look_up(in, out, scratch, n, stride)) {
    return false;
  }
  return normal_.empty() || kernel_table<BayesKernels>().normal_terms(
                                {classes_, std::ssize(normal_), normal_.data(), means_.data(),
                                 slopes_.data(), offsets_.data(), offset_sums_.data()},
                                in, out, n, stride);
}

Presence::Presence(Index inputs, const double* bias, Index classes, const double* weights,
                   double threshold)
    : ClassScores(inputs, bias, classes),
      weights_(finite(weights, inputs * classes), inputs * classes),
      threshold_(threshold) {
  require(threshold >= 0, "the threshold must not be negative");
}

bool Presence::apply(const double* in, double* out, double* scratch, Index n, Index stride) const {
  bool fine = true;
  for (Index first = 0; first < inputs_; first += kDepth) {
    const Index depth = std::min(kDepth, inputs_ - first);
    fine &= kernel_table<BayesKernels>().binarise(threshold_, in + first * stride, scratch, depth,
                                                  n, stride);
    kernels<double>().product({classes_, n, depth, &weights_[first * classes_], 1, classes_,
                               scratch, stride, out, stride, first ? Start::add : Start::bias,
                               bias_.data()});
  }
  return fine;
}

bool Presence::apply_sparse(const Table& x, Rows rows, double* out, double* scratch,
                            Index stride) const {
  const Buffer<std::uint64_t> seen(ceil_div(inputs_, 64));  // a bit for each column
  std::vector<Entry> entries;
  std::vector<std::int32_t> columns;
  std::vector<double> flags;
  bool fine = true;
  for (Index i = 0; i < rows.count; ++i) {
    const Index first = x.row_starts[rows[i]];
    Index count = x.row_starts[rows[i] + 1] - first;
    const std::int32_t* at = x.columns + first;
    if (std::ssize(flags) < count) flags.resize(2 * count);
    std::uint64_t repeated = 0;
    for (Index p = 0; p < count; ++p) {
      const std::uint64_t bit = std::uint64_t{1} << (at[p] & 63);
      repeated |= seen[at[p] >> 6] & bit, seen[at[p] >> 6] |= bit;
      flags[p] = x.stored(first + p);
    }
    for (Index p = 0; p < count; ++p) seen[at[p] >> 6] = 0;
    if (repeated) {
      entries.clear(), columns.clear();
      for (Index p = 0; p < count; ++p) entries.push_back({at[p], flags[p]});
      sum_repeats(entries);
      for (const Entry& entry : entries)
        flags[columns.size()] = entry.value, columns.push_back(entry.column);
      at = columns.data(), count = std::ssize(columns);
    }
    for (Index p = 0; p < count; ++p)
      fine &= std::isfinite(flags[p]), flags[p] = flags[p] > threshold_;
    kernels<double>().combine_rows(flags.data(), at, count, weights_.data(), classes_, bias_.data(),
                                   scratch + i * classes_);
  }
  load_block(matrix_view(scratch, rows.count, classes_), {nullptr, 0, rows.count}, {}, out, stride);
  return fine;
}

}  // namespace pyneuro
