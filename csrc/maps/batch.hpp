// The batch rule: sum the rows that each unit wins, then smooth those sums over the grid.
#pragma once

#include "maps/codebook.hpp"
#include "maps/lattice.hpp"

namespace pyneuro {

// A unit's sums are a row of: weight * x for each column, the weight, weight * distance^2, and if
// values may be `missing`, the weight of those present in each column. Tables of sums merge by +.
constexpr Index sums_width(Index cols, bool missing) { return (missing ? 2 : 1) * cols + 2; }

// Fills `sums`, and unless it is null, each row's unit. False if a row is infinite or too long.
bool accumulate(const Codebook& codebook, const Table& x, Affine affine, const double* weight,
                bool missing, double* sums, std::int64_t* units);

// Each weight becomes the mean of the rows, weighted by their winners' pull on its unit. One that
// nothing pulls stays.
void solve(const Lattice& lattice, double radius, const double* sums, Index cols, bool missing,
           double* weights);

}  // namespace pyneuro
