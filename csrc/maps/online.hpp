// The online rule: after each row x, w += rate * pull * (x - w) for every unit.
#pragma once

#include <span>

#include "core/table.hpp"
#include "maps/lattice.hpp"

namespace pyneuro {

struct Stage {
  double radius, rate;
};

// Presents the rows in `order`, cut into equal parts for the stages. It computes in T, and leaves
// missing values out of the search and of the update. weights: units x columns.
template <class T>
void train_online(const Lattice& lattice, const Table& x, Affine affine, Rows order,
                  std::span<const Stage> stages, double* weights);

}  // namespace pyneuro
