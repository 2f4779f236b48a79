// The column statistics behind built-in scaling.
#pragma once

#include <vector>

#include "core/table.hpp"

namespace pyneuro {

// The summary of the rows of both.
Summary merge(const Summary& a, const Summary& b);

// One pass over the table. Rows of weight 0 do not count, but a NaN or an infinity in any row makes
// that column's mean NaN. `weight` may be null.
std::vector<Summary> summarise_columns(const Table& table, const double* weight);

}  // namespace pyneuro
