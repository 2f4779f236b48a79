// The grid of a map, and how strongly a winner pulls the units around it.
#pragma once

#include <vector>

#include "kernels/api.hpp"

namespace pyneuro {

// The pull is a sum of such products of a vertical and a horizontal profile.
struct PullTerm {
  std::vector<double> by_row;     // [rows + dr]
  std::vector<double> by_column;  // [cols + dc], for a unit dc to the right, or dc + 1/2 if `odd`
  bool odd;                       // whether it acts between a shifted and an unshifted row
};

// Units are numbered row by row. Odd rows of a hexagonal grid are shifted right by half a step.
struct Lattice {
  Index rows, cols;
  bool hexagonal, toroidal;
  // A bubble is 1 up to the radius. A Gaussian is exp(-d^2 / (2 radius^2)), up to four radii along
  // either axis.
  bool bubble;

  Index units() const { return rows * cols; }
  std::vector<PullTerm> pull(double radius) const;
};

}  // namespace pyneuro
