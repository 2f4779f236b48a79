// Compiled once per instruction set, which PYNEURO_LEVEL names. It exports one symbol.
#include "kernels/swarm/flight.hpp"
#include "kernels/swarm/test_functions.hpp"

namespace pyneuro {
namespace {

// N vectors from column i. Several at once hide the latency of the running maxima.
template <int N>
PYNEURO_INLINE void top_two_of(const double* block, Index rows, Index stride, double* which,
                               double* first, double* second) {
  Doubles at[N], top[N], next[N], row{};
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    at[v] = Doubles{}, top[v] = load(block + v * kWidth);
    next[v] = constant<Doubles>(-__builtin_inf());
  }
  for (Index j = 1; j < rows; ++j) {
    row += 1;
    PYNEURO_UNROLL
    for (int v = 0; v < N; ++v) {
      const Doubles z = load(block + j * stride + v * kWidth);
      at[v] = max(at[v], keep(z > top[v], row));
      next[v] = max(next[v], min(top[v], z));
      top[v] = max(top[v], z);
    }
  }
  PYNEURO_UNROLL
  for (int v = 0; v < N; ++v) {
    store(which + v * kWidth, at[v]), store(first + v * kWidth, top[v]);
    store(second + v * kWidth, next[v]);
  }
}

void top_two(const double* block, Index rows, Index n, Index stride, double* which, double* first,
             double* second) {
  for (Index i = 0; i < n; i += 2 * kWidth) {
    top_two_of<2>(block + i, rows, stride, which + i, first + i, second + i);
  }
}

}  // namespace

template <>
const SwarmKernels& table_at<SwarmKernels, Level::PYNEURO_LEVEL>() {
  static constexpr SwarmKernels table = {.move = move,
                                         .remember = remember,
                                         .rank = rank,
                                         .normals = normals,
                                         .test_function = test_function,
                                         .top_two = top_two};
  return table;
}

}  // namespace pyneuro
