// Compiled once per instruction set, which PYNEURO_LEVEL names. It exports one symbol.
#include "kernels/swarm/centers.hpp"
#include "kernels/swarm/flight.hpp"
#include "kernels/swarm/test_functions.hpp"

namespace pyneuro {

template <>
const SwarmKernels& table_at<SwarmKernels, Level::PYNEURO_LEVEL>() {
  static constexpr SwarmKernels table = {.move = move,
                                         .remember = remember,
                                         .rank = rank,
                                         .normals = normals,
                                         .test_function = test_function,
                                         .top_two = top_two,
                                         .distances = distances};
  return table;
}

}  // namespace pyneuro
