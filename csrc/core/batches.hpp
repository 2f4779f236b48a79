// Loops that store to addresses which they have loaded, as counting does.
#pragma once

#include "kernels/api.hpp"

namespace pyneuro {

// Calls use(i, find(i)) for i below n, finding eight before it uses any. No `find` then waits to
// learn whether an earlier store changed what it reads, which saves a third of the time.
template <class Find, class Use>
inline __attribute__((always_inline)) void in_batches(Index n, Find find, Use use) {
  constexpr int kBatch = 8;
  Index i = 0;
  for (; i + kBatch <= n; i += kBatch) {
    decltype(find(i)) found[kBatch];
#pragma GCC unroll 8
    for (int b = 0; b < kBatch; ++b) found[b] = find(i + b);
    asm volatile("" ::: "memory");  // or the compiler may interleave them again
#pragma GCC unroll 8
    for (int b = 0; b < kBatch; ++b) use(i + b, found[b]);
  }
  for (; i < n; ++i) use(i, find(i));
}

}  // namespace pyneuro
