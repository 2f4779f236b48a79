// Shortening a router's table.
#pragma once

#include "spiking/layout.hpp"

namespace pyneuro {

// The packets of one core, at one router.
struct Passage {
  std::uint32_t key, route;
  bool is_default;  // default routing would do the same
};

// A table that gives each passage its route. What it does with other keys does not matter, since
// they never come.
RouterTable minimized_table(std::vector<Passage> passages);

}  // namespace pyneuro
