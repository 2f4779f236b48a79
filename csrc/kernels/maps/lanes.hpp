// Integer products and tests of lanes, which only the maps need.
#pragma once

#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

using Words = Vec<std::int32_t>;
constexpr int kWords = kLanes<std::int32_t>;

// Each word of a and b holds two int16 values. Adds low * low + high * high to the sum.
PYNEURO_INLINE void add_pair_products(Words& sum, Words a, Words b) {
#if defined(PYNEURO_X86)
  using Register = VecN<long long, kWords / 2>;
  const Words products = (Words)PYNEURO_X86(madd_epi16)((Register)a, (Register)b);
#if PYNEURO_VECTOR_BYTES > 16
  asm("vpaddd %1, %0, %0" : "+v"(sum) : "v"(products));  // GCC would copy each sum to add to it
#else
  sum += products;
#endif
#elif defined(PYNEURO_NEON)
  const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
  sum += (Words)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
  sum += (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

PYNEURO_INLINE Words lesser(Words a, Words b) { return a < b ? a : b; }
PYNEURO_INLINE Words greater(Words a, Words b) { return a > b ? a : b; }

// Swaps each lane with the one `Apart` from it.
template <int Apart, class V, int... Lane>
PYNEURO_INLINE V exchange(V v) {
  if constexpr (sizeof...(Lane) < kLanes<Element<V>>) {
    return exchange<Apart, V, Lane..., sizeof...(Lane) ^ Apart>(v);
  } else {
#ifdef __clang__
    return __builtin_shufflevector(v, v, Lane...);
#else
    return __builtin_shuffle(v, Mask<V>{Lane...});
#endif
  }
}

// The least lane, in every lane.
template <class V, int Apart = kLanes<Element<V>> / 2>
PYNEURO_INLINE V smallest(V v) {
  if constexpr (Apart == 0) return v;
  else return smallest<V, Apart / 2>(min(v, exchange<Apart>(v)));
}

template <class V>
PYNEURO_INLINE V zero_if_missing(V x) {
  return keep(x == x, x);
}

}  // namespace
}  // namespace pyneuro
