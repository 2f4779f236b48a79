// The kernels of the maps. Like kernels/api.hpp, this header must define no functions.
#pragma once

#include "kernels/api.hpp"

namespace pyneuro {

constexpr Index kTileUnits = 8;    // units that the screen accepts or rejects together
constexpr Index kScreenUnits = 4;  // units whose integer scores are in registers at once
constexpr Index kSearchRows = 128;
constexpr Index kWordStride = kSearchRows + kBlockAlign;  // of a block of rounded rows
constexpr Index kScreenRows = 4 * kBlockAlign;            // the most rows that are screened at once

constexpr double kIntegerLength = 32000;        // of the longest row or unit, once rounded
constexpr std::int32_t kNoScore = 0x7000'0000;  // above any score, with room to add a margin

// Prototypes w, laid out for the search. The integer tables hold two columns in each word, as
// [group of kScreenUnits][pair of columns][unit].
struct Prototypes {
  Index units, tiles;
  Index cols, pairs;  // that are screened
  Index exact_cols;
  const double* exact;          // [tile][column][unit]; spare units lie infinitely far away
  const std::int32_t* rounded;  // -w * kIntegerLength / length
  const std::int32_t* squares;  // -w^2 * kIntegerLength / length^2
  const double* half_squares;   // |w|^2 / 2 of each unit, padded to whole tiles
  double length;                // of the longest w
  double rounding;  // the longest difference between a row of `rounded` and its exact value
};

struct Match {
  double distance, second_distance;  // squared, over the columns that are present
  std::int32_t unit, second;
};

// Finds the nearest units of up to kSearchRows rows of a block. NaN stands for a missing value.
struct Search {
  const double* block;
  Index rows, stride;
  bool runner_up;
  Match* matches;
  double* present;  // receives each row's number of columns that are not missing
  // Of (2 kWordStride + 1) pairs + (kScreenRows + kTileUnits + 1) tiles words.
  std::int32_t* scratch;
};

// The online rule's weights are [panel][column][unit], with this many vectors of units in a panel.
constexpr int kPanelVectors = 8;

struct UnitRange {
  Index first, end;
};

// Copies a winner's pull on the grid's rows within reach, padded with zeros to whole vectors. Row
// |dr| of the table starts at the offset -cols.
template <class T>
struct Pull {
  const T* table;
  Index rows, cols, reach;
  bool hexagonal;
  T* out;  // with a spare vector
};

// Moves each unit by pull * (previous - w), and finds the unit that is then nearest to `next`.
// Threads that share the units thus meet once for each row.
template <class T>
struct OnlineStep {
  T* weights;
  const T* pull;
  UnitRange pulled;
  Index cols;
  const T* previous;
  const T* next;
  bool missing;  // whether either row may hold NaN
};

struct Winner {
  double distance;
  Index unit;
};

template <class T>
struct OnlineMapKernels {
  UnitRange (*pull)(const Pull<T>&, Index row, Index col);
  // Takes `count` vectors of units from `first`, which starts a panel.
  Winner (*step)(const OnlineStep<T>&, Index first, Index count);
};

struct MapKernels {
  // `screened` is the block, or its coordinates in a plane that holds all the prototypes. False if
  // a row of it is infinite or too long.
  bool (*search)(const Prototypes&, const Search&, const double* screened);
  OnlineMapKernels<float> f32;
  OnlineMapKernels<double> f64;
};

}  // namespace pyneuro
