// The nearest prototype of each row: a screen in 16-bit integers, then exact distances.
//
// The nearest w has the least score |w|^2 / 2 - x.w. With x and w rounded to integers, a vector
// instruction does twice the products of float32, and a score is off by at most
//   |rounding of x| |w| + |x| |rounding of w|.
// So only the tiles whose best score is within twice that of the least can hold the winner, and
// there are usually one or two. They are measured by float64 differences, which alone decide: the
// result is that of a plain search, ties included, whatever else is in the block.
//
// A missing x[j] counts as 0, and takes w[j]^2 / 2 out of the score through a second product.
#pragma once

#include "kernels/maps/api.hpp"
#include "kernels/maps/lanes.hpp"

namespace pyneuro {
namespace {

constexpr int kScreenVectors = kRegisters == 32 ? 4 : 2;

class Searcher {
  using V = Vec<double>;
  static constexpr int L = kLanes<double>;
  using HalfWords = VecN<std::int32_t, L>;

 public:
  Searcher(const Prototypes& w, const Search& s, const double* screened)
      : w_(w),
        s_(s),
        screened_(screened),
        rounded_(s.scratch),
        absent_(rounded_ + w.pairs * kWordStride),
        minima_(absent_ + w.pairs * kWordStride),
        bias_(minima_ + w.tiles * kScreenRows),
        tiles_(bias_ + w.tiles * kTileUnits),
        gaps_(tiles_ + w.tiles) {}

  bool run() {
    if (!measure_rows()) return false;
    round_rows();
    for (Index i = 0; i < s_.rows; ++i) s_.matches[i] = {__builtin_inf(), __builtin_inf(), 0, 0};
    for (Index first = 0; first < s_.rows; first += kScreenVectors * kWords) {
      with_constant<kScreenVectors>((s_.rows - first + kWords - 1) / kWords,
                                    [&](auto n) { screen<decltype(n)::value>(first); });
    }
    measure_candidates();
    return true;
  }

 private:
  struct Candidate {
    std::int32_t row, tile;
  };
  static constexpr Index kCandidates = 256;

  static HalfWords to_words(V x) { return __builtin_convertvector(x, HalfWords); }
  static V nearest_integer(V x) { return (x + 0x1.8p52) - 0x1.8p52; }
  static HalfWords pack(V low, V high) { return (to_words(low) & 0xffff) | to_words(high) << 16; }

  bool measure_rows() {
    V longest{}, fewest = constant<V>(static_cast<double>(w_.cols));
    for (Index i = 0; i < s_.rows; i += L) {
      V squares{};
      Mask<V> count{};
      for (Index j = 0; j < w_.cols; ++j) {
        const V x = load(screened_ + j * s_.stride + i);
        squares += zero_if_missing(x * x);
        count -= x == x;
      }
      const V present = (V)(count | (Mask<V>)constant<V>(0x1p52)) - 0x1p52;
      store(s_.present + i, present);
      longest = max(longest, squares), fewest = min(fewest, present);
    }
    length_ = largest(sqrt(longest));
    most_missing_ = static_cast<double>(w_.cols) - smallest(fewest)[0];
    return length_ < 1e150;
  }

  void round_rows() {
    // The flag of a missing value must be a whole number, so the rows' scale follows from it.
    const double ratio = length_ > w_.length ? w_.length / length_ : 1;
    const double flag = static_cast<std::int32_t>(kIntegerLength / 2 * ratio);
    const double scale = 2 * flag / w_.length;
    V worst{};
    for (Index i = 0; i < s_.rows; i += L) {
      V errors{};
      const auto column = [&](Index j) PYNEURO_LAMBDA {
        const V x = zero_if_missing(load(screened_ + j * s_.stride + i)) * scale;
        const V whole = nearest_integer(x);
        errors += (x - whole) * (x - whole);
        return whole;
      };
      for (Index j = 0; j < w_.cols; j += 2) {
        const V low = column(j), high = j + 1 < w_.cols ? column(j + 1) : V{};
        store(rounded_ + j / 2 * kWordStride + i, pack(low, high));
      }
      worst = max(worst, errors);
    }
    if (most_missing_ > 0) flag_gaps(flag);

    const double both = scale * kIntegerLength / w_.length;
    for (Index u = 0; u < w_.tiles * kTileUnits; u += L) {
      store(bias_ + u, to_words(load(w_.half_squares + u) * both));
    }
    for (Index u = w_.units; u < w_.tiles * kTileUnits; ++u) bias_[u] = kNoScore;
    const double error = largest(sqrt(worst)) * (kIntegerLength + w_.rounding) +
                         length_ * scale * w_.rounding + most_missing_ * flag / 2 + 2;
    margin_ = static_cast<std::int32_t>(error < 1e8 ? 2 * error : 2e8);
  }

  // Lists the pairs of columns in which any row lacks a value.
  void flag_gaps(double flag) {
    for (Index j = 0; j < w_.cols; j += 2) {
      Mask<V> any{};
      for (Index i = 0; i < s_.rows; i += L) {
        const V low = load(screened_ + j * s_.stride + i);
        const V high = j + 1 < w_.cols ? load(screened_ + (j + 1) * s_.stride + i) : V{};
        any |= (low != low) | (high != high);
        store(absent_ + n_gaps_ * kWordStride + i,
              pack(keep(low != low, splat(flag)), keep(high != high, splat(flag))));
      }
      if (lane_bits(any)) gaps_[n_gaps_++] = static_cast<std::int32_t>(j / 2);
    }
  }

  // The least score in a group of units, for N vectors of rows.
  template <int N>
  PYNEURO_INLINE void score_group(Index group, Index first, Words (&least)[N]) const {
    Words score[kScreenUnits][N];
    const auto each = [&](auto f) PYNEURO_LAMBDA {
      PYNEURO_UNROLL
      for (int u = 0; u < kScreenUnits; ++u) {
        PYNEURO_UNROLL
        for (int v = 0; v < N; ++v) f(u, v);
      }
    };
    const auto add = [&](const std::int32_t* x, const std::int32_t* w) PYNEURO_LAMBDA {
      each([&](int u, int v) PYNEURO_LAMBDA {
        add_pair_products(score[u][v], load(x + v * kWords), splat(w[u]));
      });
    };
    each([&](int u, int v)
             PYNEURO_LAMBDA { score[u][v] = splat(bias_[group * kScreenUnits + u]); });
    const Index start = group * w_.pairs * kScreenUnits;
    const std::int32_t *x = rounded_ + first, *w = w_.rounded + start;
    const std::int32_t* const end = w + w_.pairs * kScreenUnits;
    do add(x, w), x += kWordStride, w += kScreenUnits;
    while (w != end);
    for (Index gap = 0; gap < n_gaps_; ++gap) {
      add(absent_ + gap * kWordStride + first, w_.squares + start + gaps_[gap] * kScreenUnits);
    }
    each([&](int u, int v) PYNEURO_LAMBDA { least[v] = lesser(least[v], score[u][v]); });
  }

  template <int N>
  __attribute__((noinline)) void screen(Index first) {
    const Index tiles = w_.tiles;
    Words best[N], second[N];
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) best[v] = second[v] = splat(kNoScore);
    for (Index tile = 0; tile < tiles; ++tile) {
      Words least[N];
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) least[v] = splat(kNoScore);
      score_group(2 * tile, first, least);
      score_group(2 * tile + 1, first, least);
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) {
        store(minima_ + (tile * N + v) * kWords, least[v]);
        second[v] = lesser(second[v], greater(best[v], least[v]));
        best[v] = lesser(best[v], least[v]);
      }
    }

    // The runner-up scores no worse than the best unit of the second tile.
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) best[v] = (s_.runner_up ? second[v] : best[v]) + margin_;
    const std::uint64_t real = ~std::uint64_t{0} >> (64 - least(s_.rows - first, N * kWords));
    const auto rows_near = [&](Index tile) PYNEURO_LAMBDA {
      std::uint64_t far = 0;
      PYNEURO_UNROLL
      for (int v = 0; v < N; ++v) {
        far |= lane_bits(load(minima_ + (tile * N + v) * kWords) > best[v]) << v * kWords;
      }
      return real & ~far;
    };
    Index count = 0;
    for (Index tile = 0; tile < tiles; ++tile) {  // without a branch, which would be mispredicted
      tiles_[count] = static_cast<std::int32_t>(tile);
      count += rows_near(tile) != 0;
    }
    for (Index t = 0; t < count; ++t) {
      if (n_candidates_ > kCandidates - kScreenRows) measure_candidates();
      for (std::uint64_t rows = rows_near(tiles_[t]); rows; rows &= rows - 1) {
        candidates_[n_candidates_++] = {static_cast<std::int32_t>(first) + __builtin_ctzll(rows),
                                        tiles_[t]};
      }
    }
  }

  __attribute__((noinline)) void measure_candidates() {
    constexpr int at_once = L < 4 ? 2 : 4;
    for (Index c = 0; c < n_candidates_; c += at_once) {
      with_constant<at_once>(n_candidates_ - c, [&](auto n) PYNEURO_LAMBDA {
        constexpr int N = decltype(n)::value;
        most_missing_ > 0 ? measure<N, true>(candidates_ + c) : measure<N, false>(candidates_ + c);
      });
    }
    n_candidates_ = 0;
  }

  // A row's tiles come in rising order, so the first of equal units wins.
  template <int N, bool Missing>
  PYNEURO_INLINE void measure(const Candidate* candidates) const {
    constexpr int vectors = kTileUnits / L;
    V distance[N][vectors] = {};
    const double *x[N], *w[N];
    PYNEURO_UNROLL
    for (int c = 0; c < N; ++c) {
      x[c] = s_.block + candidates[c].row;
      w[c] = w_.exact + candidates[c].tile * w_.exact_cols * kTileUnits;
    }
    for (Index j = 0; j < w_.exact_cols; ++j) {
      PYNEURO_UNROLL
      for (int c = 0; c < N; ++c) {
        const V value = splat(x[c][j * s_.stride]);
        PYNEURO_UNROLL
        for (int v = 0; v < vectors; ++v) {
          V d = value - load(w[c] + j * kTileUnits + v * L);
          if constexpr (Missing) d = keep(value == value, d);
          distance[c][v] = fma(d, d, distance[c][v]);
        }
      }
    }
    PYNEURO_UNROLL
    for (int c = 0; c < N; ++c) {
      Match& match = s_.matches[candidates[c].row];
      const std::int32_t first = candidates[c].tile * kTileUnits;
      if (s_.runner_up) {
        double each[kTileUnits];
        PYNEURO_UNROLL
        for (int v = 0; v < vectors; ++v) store(each + v * L, distance[c][v]);
        rank(each, first, match);
        continue;
      }
      V low = distance[c][0];
      PYNEURO_UNROLL
      for (int v = 1; v < vectors; ++v) low = min(low, distance[c][v]);
      low = smallest(low);
      std::uint64_t lanes = 0;
      PYNEURO_UNROLL
      for (int v = 0; v < vectors; ++v) lanes |= lane_bits(distance[c][v] == low) << v * L;
      const std::int32_t nearer = -std::int32_t{low[0] < match.distance};
      match.unit ^= nearer & (match.unit ^ (first + __builtin_ctzll(lanes)));
      match.distance = min(low, splat(match.distance))[0];
    }
  }

  static void rank(const double* distances, std::int32_t first, Match& match) {
    for (std::int32_t u = 0; u < kTileUnits; ++u) {
      const double d = distances[u];
      if (d < match.distance) match = {d, match.distance, first + u, match.unit};
      else if (d < match.second_distance) match.second_distance = d, match.second = first + u;
    }
  }

  const Prototypes w_;
  const Search s_;
  const double* const screened_;
  std::int32_t *const rounded_, *const absent_;  // blocks of words
  std::int32_t *const minima_, *const bias_, *const tiles_, *const gaps_;
  double length_ = 0, most_missing_ = 0;
  std::int32_t margin_ = 0;
  Index n_gaps_ = 0, n_candidates_ = 0;
  Candidate candidates_[kCandidates];
};

bool search(const Prototypes& prototypes, const Search& rows, const double* screened) {
  return Searcher(prototypes, rows, screened).run();
}

}  // namespace
}  // namespace pyneuro
