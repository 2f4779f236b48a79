// J'J from tables of pairs.
//
// Take layers l and m, with inputs x and x' (and a constant 1 for the bias). The entry for the
// weights a -> i of l and b -> j of m is the sum over rows of (x_a x'_b) (sum_k delta_ki
// delta'_kj). So the block is one product of two tables: pairs of inputs, and pairs of units. The
// outputs are summed before that product, and for l = m both tables are symmetric, which saves
// three quarters.
//
// Under squared error the last two layers' deltas are a slope, or 1, times a constant. The tables
// then hold the slopes alone, and the constants are applied once, to the sums.
#include <vector>

#include "core/linalg/row_products.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"
#include "nets/curvature.hpp"
#include "nets/sensitivities.hpp"

namespace pyneuro {
namespace {

constexpr Index kRows = 128;  // of a block
constexpr Index kMaxParts = 16;
constexpr Index kWorkPerPart = 1 << 19;
constexpr Index kSumsBudget = 1 << 25;  // entries in all parts together, beyond two parts

// All pairs (i, j), or if symmetric those with i <= j, in row order.
struct Pairs {
  Index left, right;
  bool symmetric;

  Index size() const { return symmetric ? left * (left + 1) / 2 : left * right; }
  Index number(Index i, Index j) const {
    if (!symmetric) return i * right + j;
    if (i > j) std::swap(i, j);
    return i * left - i * (i + 1) / 2 + j;
  }
};

// Writes the rows of a table of pairs in turn: row (i, j) = sum over terms of left_i * right_j.
template <class T>
struct PairTable {
  Pairs pairs;
  const T *left, *right;
  Index terms, n, stride;
  Index i = 0, j = 0;

  void write(Index rows, T* out) {
    while (rows > 0) {
      const Index count = std::min(rows, pairs.right - j);
      kernels<T>().multiply_rows({left + i * stride, pairs.left * stride, right + j * stride,
                                  pairs.right * stride, terms, count, n, stride, out});
      rows -= count, out += count * stride, j += count;
      if (j == pairs.right) ++i, j = pairs.symmetric ? i : 0;
    }
  }
};

// The sums for layers l <= m. The larger table is made a strip at a time and never held whole, so
// the sums are stored as strips too: [strip][row of the smaller table][row within the strip].
struct LayerPair {
  Index l, m;
  bool slopes_only;
  Pairs inputs, units;
  Index offset;

  bool inputs_are_larger() const { return inputs.size() > units.size(); }
  Index smaller() const { return std::min(inputs.size(), units.size()); }
  Index larger() const { return std::max(inputs.size(), units.size()); }
};

template <class T>
class WeightCurvature final : public Curvature<T> {
 public:
  WeightCurvature(const Network& network, const Dataset& data, Loss loss)
      : Curvature<T>(network.size()),
        network_(network),
        data_(data),
        loss_(loss),
        workspaces_(kMaxParts) {
    const Index last = network.depth() - 1;
    for (Index l = 0; l <= last; ++l) {
      const Layer& layer = network.layers[l];
      starts_.push_back(static_cast<Index>(flat_index_.size()));
      for (Index at = 0; at < layer.inputs * layer.outputs; ++at)
        flat_index_.push_back(layer.matrix + at);
      for (Index at = 0; at < layer.outputs; ++at) flat_index_.push_back(layer.bias + at);
      for (Index m = l; m <= last; ++m) {
        const bool slopes_only = loss.kind == LossKind::squared && l >= last - 1;
        const auto units = [&](Index at) {
          return slopes_only && at == last ? 1 : network.layers[at].outputs;
        };
        const LayerPair& pair =
            pairs_.emplace_back(LayerPair{l,
                                          m,
                                          slopes_only,
                                          {layer.inputs + 1, network.layers[m].inputs + 1, l == m},
                                          {units(l), units(m), l == m},
                                          sums_size_});
        sums_size_ += pair.smaller() * round_up(pair.larger(), strip_);
        table_rows_ = std::max(table_rows_, pair.smaller());
      }
    }
    parts_ = parts_within({data.rows.count / kRows, data.rows.count * sums_size_ / kWorkPerPart,
                           std::max<Index>(2, kSumsBudget / sums_size_), kMaxParts,
                           std::max<Index>(2, data.rows.count / (4 * kRows))});
    sums_ = Buffer<T>(parts_ * sums_size_);
  }

  void linearise(const T* weights) override {
    parallel_for(parts_, [&](Index part, Index slot) {
      if (!workspaces_[slot]) workspaces_[slot] = std::make_unique<Workspace>(*this);
      const Range range = part_of(data_.rows.count, parts_, part, kBlockAlign);
      const Index blocks = ceil_div(range.count, kRows);
      for (Index b = 0; b < blocks; ++b) {
        const Range block = part_of(range.count, blocks, b, kBlockAlign);
        accumulate(*workspaces_[slot], weights,
                   data_.rows.slice(range.first + block.first, block.count),
                   &sums_[part * sums_size_], b > 0);
      }
    });
    const Index tasks = sums_size_ < 1 << 15 ? 1 : num_threads();
    parallel_for(tasks, [&](Index task, Index) {
      const auto [first, count] = part_of(sums_size_, tasks, task, kBlockAlign);
      for (Index part = 1; part < parts_; ++part) {
        kernels<T>().blend(1, &sums_[part * sums_size_ + first], 1, &sums_[first], &sums_[first],
                           count);
      }
    });
    for (const LayerPair& pair : pairs_) expand(pair, weights, tasks);
  }

  void solve(double* vector) override {
    std::vector<double> ordered(this->order_);
    for (Index i = 0; i < this->order_; ++i) ordered[i] = vector[flat_index_[i]];
    this->cholesky_.solve(ordered.data());
    for (Index i = 0; i < this->order_; ++i) vector[flat_index_[i]] = ordered[i];
  }

  void copy_triangle(double* out) const {
    const Index n = this->order_;
    for (Index i = 0; i < n; ++i) {
      for (Index j = i; j < n; ++j) {
        const auto [row, column] = std::minmax(flat_index_[i], flat_index_[j]);
        out[row * (2 * n - row - 1) / 2 + column] = this->gram_[i * n + j];
      }
    }
  }

 private:
  struct Workspace {
    explicit Workspace(const WeightCurvature& owner)
        : factors(owner.network_, owner.data_, owner.loss_, kRows),
          stride(factors.pass().stride()),
          slopes(owner.network_.layers.back().inputs * stride),
          table(owner.table_rows_ * stride),
          strip(owner.strip_ * stride),
          scratch(block_stride<T>(owner.strip_) * stride) {}

    Sensitivities<T> factors;
    const Index stride;
    Buffer<T> slopes, table, strip, scratch;  // slopes: the last hidden layer's, times root weights
  };

  void accumulate(Workspace& w, const T* weights, Rows rows, T* sums, bool add) const {
    w.factors.forward(weights, rows);
    const Backprop<T>& pass = w.factors.pass();
    const Index n = pass.padded_rows(), last = network_.depth() - 1;
    if (!pairs_.front().slopes_only) w.factors.propagate(weights);
    if (pairs_.back().slopes_only && last > 0) {
      kernels<T>().multiply_rows({w.factors.root_weights(), 0, pass.slope(last - 1), 0, 1,
                                  network_.layers[last].inputs, n, w.stride, w.slopes.data()});
    }
    for (const LayerPair& pair : pairs_) {
      const auto units = [&](Index layer) {
        if (!pair.slopes_only) return w.factors.deltas(layer);
        return layer == last ? w.factors.root_weights() : w.slopes.data();
      };
      PairTable<T> smaller{pair.inputs, pass.input(pair.l), pass.input(pair.m), 1, n, w.stride};
      PairTable<T> larger{
          pair.units, units(pair.l), units(pair.m), pair.slopes_only ? 1 : network_.outputs(),
          n,          w.stride};
      if (pair.inputs_are_larger()) std::swap(smaller, larger);
      smaller.write(pair.smaller(), w.table.data());
      for (Index first = 0; first < pair.larger(); first += strip_) {
        // The rows that a short last strip lacks are stale but finite, and their sums are not read.
        larger.write(std::min(strip_, pair.larger() - first), w.strip.data());
        row_products<T>({pair.smaller(), strip_, n, w.table.data(), w.stride, w.strip.data(),
                         w.stride, sums + pair.offset + first * pair.smaller(), strip_, add},
                        rows.count, w.scratch.data());
        checkpoint(pair.smaller() * strip_ * n);
      }
    }
  }

  // What the sum for units i and j is multiplied by.
  double constant(const LayerPair& pair, const T* weights, Index i, Index j) const {
    const Index last = network_.depth() - 1, outputs = network_.outputs();
    if (!pair.slopes_only) return 1;
    if (pair.l == last) return i == j;
    const T* const v = weights + network_.layers[last].matrix;
    return pair.m == last ? v[i * outputs + j]
                          : kernels<T>().dot(v + i * outputs, v + j * outputs, outputs);
  }

  // Writes the pair's block of the matrix, whose order is by layer, then input, then unit.
  void expand(const LayerPair& pair, const T* weights, Index tasks) {
    const auto position = [&](Index number, bool in_larger) {
      return in_larger ? (number - number % strip_) * pair.smaller() + number % strip_
                       : number * strip_;
    };
    const Index rows = network_.layers[pair.l].outputs, cols = network_.layers[pair.m].outputs;
    std::vector<std::pair<Index, double>> units;  // position, and factor
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < cols; ++j) {
        const Index number = pair.units.number(i % pair.units.left, j % pair.units.right);
        units.emplace_back(position(number, !pair.inputs_are_larger()),
                           constant(pair, weights, i, j) / data_.rows.count);
      }
    }
    parallel_for(std::min(tasks, pair.inputs.left), [&](Index task, Index) {
      for (Index a = task; a < pair.inputs.left; a += std::min(tasks, pair.inputs.left)) {
        for (Index b = pair.inputs.symmetric ? a : 0; b < pair.inputs.right; ++b) {
          const T* const sums =
              &sums_[pair.offset + position(pair.inputs.number(a, b), pair.inputs_are_larger())];
          double* out = &this->gram_[(starts_[pair.l] + a * rows) * this->order_ + starts_[pair.m] +
                                     b * cols];
          for (const auto* unit = units.data(); unit != units.data() + rows * cols;
               out += this->order_) {
            for (Index j = 0; j < cols; ++j, ++unit) out[j] = unit->second * sums[unit->first];
          }
        }
        checkpoint(8 * rows * cols * pair.inputs.right);
      }
    });
  }

  const Network& network_;
  const Dataset& data_;
  const Loss loss_;
  const Index strip_ = rows_per_strip<T>();
  std::vector<LayerPair> pairs_;
  std::vector<Index> starts_,
      flat_index_;  // of each layer in the matrix; of each row in the weights
  Index sums_size_ = 0, table_rows_ = 0, parts_ = 1;
  Buffer<T> sums_;
  std::vector<std::unique_ptr<Workspace>> workspaces_;
};

}  // namespace

template <class T>
std::unique_ptr<Curvature<T>> curvature_over_weights(const Network& network, const Dataset& data,
                                                     Loss loss) {
  return std::make_unique<WeightCurvature<T>>(network, data, loss);
}

void gauss_newton_triangle(const Network& network, const Dataset& data, Loss loss,
                           const double* weights, double* out) {
  require(!data.stays_sparse(), "Levenberg-Marquardt needs a scaling for sparse rows");
  WeightCurvature<double> curvature(network, data, loss);
  curvature.linearise(weights);
  curvature.copy_triangle(out);
}

template std::unique_ptr<Curvature<float>> curvature_over_weights(const Network&, const Dataset&,
                                                                  Loss);
template std::unique_ptr<Curvature<double>> curvature_over_weights(const Network&, const Dataset&,
                                                                   Loss);

}  // namespace pyneuro
