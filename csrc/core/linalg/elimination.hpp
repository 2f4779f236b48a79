// Blocked Gaussian elimination with partial pivoting.
#pragma once

#include "core/table.hpp"

namespace pyneuro {

// Solves A X = B into the row-major `x`, which has B's shape. Returns the smallest pivot as a share
// of the largest: 0 if A is exactly singular, and NaN if anything is not finite. A small share is
// only a hint, since scaling a row or a column changes it.
double solve_by_elimination(const Table& a, const Table& b, double* x);

}  // namespace pyneuro
