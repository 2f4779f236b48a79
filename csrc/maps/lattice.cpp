#include "maps/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pyneuro {

std::vector<PullTerm> Lattice::pull(double radius) const {
  const auto wrapped = [&](double apart, Index size) {
    return toroidal ? std::min(std::abs(apart), static_cast<double>(size) - std::abs(apart))
                    : std::abs(apart);
  };
  const double row_height = hexagonal ? std::numbers::sqrt3 / 2 : 1;
  const auto term = [&](bool odd, auto vertical, auto horizontal) {
    PullTerm made{std::vector<double>(2 * rows), std::vector<double>(2 * cols), odd};
    for (Index dr = odd; dr < rows; dr += hexagonal ? 2 : 1) {
      made.by_row[rows + dr] = made.by_row[rows - dr] = vertical(wrapped(dr, rows) * row_height);
    }
    for (Index dc = 0; dc < cols; ++dc) {
      made.by_column[cols + dc] = made.by_column[cols - dc - odd] =
          horizontal(wrapped(dc + odd * 0.5, cols));
    }
    return made;
  };

  std::vector<PullTerm> terms;
  const double reach = (bubble ? 1 : 4) * radius + 1e-9;  // a unit at the very edge is inside
  if (bubble) {
    for (Index dr = 0; dr <= (toroidal ? rows / 2 : rows - 1) && dr * row_height <= reach; ++dr) {
      const double height = dr * row_height;
      terms.push_back(term(
          hexagonal && dr % 2, [=](double dy) { return dy == height; },
          [=](double dx) { return dx * dx + height * height <= reach * reach; }));
    }
    return terms;
  }
  const auto bell = [=](double d) {
    return d == 0 ? 1 : d <= reach ? std::exp(-d * d / (2 * radius * radius)) : 0;
  };
  terms.push_back(term(false, bell, bell));
  if (hexagonal && rows > 1) terms.push_back(term(true, bell, bell));
  return terms;
}

}  // namespace pyneuro
