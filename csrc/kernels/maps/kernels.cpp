// Compiled once per instruction set, which PYNEURO_LEVEL names. It exports one symbol.
#include "kernels/maps/online.hpp"
#include "kernels/maps/search.hpp"

namespace pyneuro {

template <>
const MapKernels& table_at<MapKernels, Level::PYNEURO_LEVEL>() {
  static constexpr MapKernels table = {
      search, {pull<float>, online_step<float>}, {pull<double>, online_step<double>}};
  return table;
}

}  // namespace pyneuro
