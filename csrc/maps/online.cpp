#include "maps/online.hpp"

#include "core/float_mode.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"
#include "kernels/maps/api.hpp"

namespace pyneuro {
namespace {

constexpr Index kRows = 64;               // gathered at once
constexpr Index kBytesPerTask = 1 << 16;  // of weights; less is done sooner than handed over

template <class T>
class OnlineMap {
 public:
  OnlineMap(const Lattice& lattice, Index cols)
      : lattice_(lattice),
        cols_(cols),
        lanes_(kernels<T>().lanes),
        panel_(kPanelVectors * lanes_),
        weights_(round_up(lattice.units(), panel_) * cols),
        table_(2 * lattice.units() + kBlockAlign),
        pull_(lattice.units() + 2 * kBlockAlign),
        block_(cols * kRows),
        rows_((kRows + 1) * cols),
        winners_(
            std::clamp<Index>(weights_.size() * sizeof(T) / kBytesPerTask, 1,
                              std::min<Index>(num_threads(), ceil_div(lattice.units(), panel_)))) {
    // Spare units lie so far away that they never win.
    std::fill_n(weights_.data(), weights_.size(), static_cast<T>(sizeof(T) == 4 ? 1e30 : 1e200));
  }

  // Calls f(index in a units x columns matrix, that weight).
  template <class F>
  void for_each_weight(F f) {
    for (Index u = 0; u < lattice_.units(); ++u) {
      T* const unit = &weights_[u / panel_ * panel_ * cols_ + u % panel_];
      for (Index j = 0; j < cols_; ++j) f(u * cols_ + j, unit[j * panel_]);
    }
  }

  void enter(Stage stage) {
    const Index rows = lattice_.rows, width = 2 * lattice_.cols;
    std::fill_n(table_.data(), table_.size(), T{});
    reach_ = 0;
    for (const PullTerm& term : lattice_.pull(stage.radius)) {
      for (Index dr = 0; dr < rows; ++dr) {
        const double factor = stage.rate * term.by_row[rows + dr];
        if (factor != 0) reach_ = std::max(reach_, dr);
        for (Index k = 0; factor != 0 && k < width; ++k) {
          table_[dr * width + k] = static_cast<T>(factor * term.by_column[k]);
        }
      }
    }
  }

  void learn(const Table& x, Affine affine, Rows rows) {
    const bool missing = !load_block(x, rows, affine, block_.data(), kRows);
    T* const first = &rows_[cols_];  // after the row whose update is still due
    kernels<T>().scatter(block_.data(), kRows, rows.count, cols_, first, cols_);
    for (T* row = first; row < first + rows.count * cols_; row += cols_) {
      const Index unit = step(row - cols_, row, missing || was_missing_);
      pulled_ = kernels_.pull(
          {table_.data(), lattice_.rows, lattice_.cols, reach_, lattice_.hexagonal, pull_.data()},
          unit / lattice_.cols, unit % lattice_.cols);
      checkpoint(4 * weights_.size() + 512);
    }
    std::copy_n(&rows_[rows.count * cols_], cols_, rows_.data());
    was_missing_ = missing;
  }

  void finish() { step(rows_.data(), rows_.data(), was_missing_); }

 private:
  Index step(const T* previous, const T* next, bool missing) {
    const OnlineStep<T> job{weights_.data(), pull_.data(), pulled_, cols_, previous, next, missing};
    const Index tasks = std::ssize(winners_);
    if (tasks == 1) return kernels_.step(job, 0, vectors_).unit;
    parallel_for(tasks, [&](Index task, Index) {
      const Range range = part_of(vectors_, tasks, task, kPanelVectors);
      winners_[task] = kernels_.step(job, range.first, range.count);
    });
    return std::ranges::min(winners_, {}, &Winner::distance).unit;
  }

  static const OnlineMapKernels<T>& choose_kernels() {
    if constexpr (sizeof(T) == 4) return kernel_table<MapKernels>().f32;
    else return kernel_table<MapKernels>().f64;
  }

  const OnlineMapKernels<T>& kernels_ = choose_kernels();
  const Lattice lattice_;
  const Index cols_, lanes_, panel_, vectors_ = ceil_div(lattice_.units(), lanes_);
  const Buffer<T> weights_, table_, pull_, block_, rows_;
  std::vector<Winner> winners_;
  Index reach_ = 0;  // in rows of the grid
  UnitRange pulled_{0, 0};
  bool was_missing_ = false;
};

}  // namespace

template <class T>
void train_online(const Lattice& lattice, const Table& x, Affine affine, Rows order,
                  std::span<const Stage> stages, double* weights) {
  const FloatMode mode(FloatMode::flushing_denormals());
  OnlineMap<T> map(lattice, x.cols);
  map.for_each_weight([&](Index at, T& w) { w = static_cast<T>(weights[at]); });
  for (Index stage = 0; stage < std::ssize(stages); ++stage) {
    map.enter(stages[stage]);
    const auto [first, count] = part_of(order.count, std::ssize(stages), stage);
    for (Index done = 0; done < count; done += kRows) {
      map.learn(x, affine, order.slice(first + done, std::min(kRows, count - done)));
    }
  }
  map.finish();
  map.for_each_weight([&](Index at, T w) { weights[at] = w; });
}

template void train_online<float>(const Lattice&, const Table&, Affine, Rows,
                                  std::span<const Stage>, double*);
template void train_online<double>(const Lattice&, const Table&, Affine, Rows,
                                   std::span<const Stage>, double*);

}  // namespace pyneuro
