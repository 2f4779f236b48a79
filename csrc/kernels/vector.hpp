// Vector types and the few operations that differ between instruction sets.
//
// Everything in kernels/ is compiled once per instruction set. It lives in an unnamed namespace and
// calls nothing in the standard library: the linker would merge an inline function across those
// copies, and could hand the AVX2 one to an old CPU.
#pragma once

#include "kernels/api.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define PYNEURO_INLINE inline __attribute__((always_inline))
#define PYNEURO_LAMBDA __attribute__((always_inline))
#define PYNEURO_UNROLL _Pragma("GCC unroll 32")

// Vectors of a width that the target lacks are built from plain loops. Tests use this to run the
// 64-byte code on any CPU.
#if PYNEURO_VECTOR_BYTES == 64 && defined(__AVX512F__)
#define PYNEURO_X86(name) _mm512_##name
#elif PYNEURO_VECTOR_BYTES == 32 && defined(__AVX2__)
#define PYNEURO_X86(name) _mm256_##name
#elif PYNEURO_VECTOR_BYTES == 16 && defined(__SSE2__)
#define PYNEURO_X86(name) _mm_##name
#elif PYNEURO_VECTOR_BYTES == 16 && defined(__aarch64__)
#define PYNEURO_NEON
#endif

namespace pyneuro {
namespace {

constexpr int kVectorBytes = PYNEURO_VECTOR_BYTES;
#ifdef PYNEURO_NEON
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = kVectorBytes == 64 ? 32 : 16;
#endif

template <class T, int N>
struct VectorOf {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};
template <class T, int N>
using VecN = typename VectorOf<T, N>::Type;

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);
template <class T>
using Vec = VecN<T, kLanes<T>>;

// Shuffles are cheap within 16 bytes, so transposes and sums work on such groups of lanes.
template <class T>
constexpr int kGroup = 16 / sizeof(T);
template <class T>
using Group = VecN<T, kGroup<T>>;

template <class T>
T remove_reference(T);
template <class V>
using Element = decltype(remove_reference(V{}[0]));
template <class V>
constexpr bool kSingle = sizeof(Element<V>) == 4;
template <class V>
using Mask = decltype(V{} < V{});  // signed integers as wide as V's elements

template <int N>
struct Int {
  static constexpr int value = N;
};

// Calls f(Int<n>) for a run-time n from 1 to Max.
template <int Max, class F>
PYNEURO_INLINE void with_constant(Index n, F f) {
  if (n >= Max) return f(Int<Max>{});
  if constexpr (Max > 1) with_constant<Max - 1>(n, f);
}

PYNEURO_INLINE Index least(Index a, Index b) { return a < b ? a : b; }

template <class V, class T>
PYNEURO_INLINE V load_as(const T* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}
template <class T>
PYNEURO_INLINE Vec<T> load(const T* from) {
  return load_as<Vec<T>>(from);
}
template <class T, class V>
PYNEURO_INLINE void store(T* to, V v) {
  __builtin_memcpy(to, &v, sizeof v);
}
template <class T>
PYNEURO_INLINE Vec<T> splat(T x) {
  return x - Vec<T>{};  // x - 0 is x even for -0, so no arithmetic is emitted
}
template <class V>
PYNEURO_INLINE V constant(double x) {
  return static_cast<Element<V>>(x) - V{};
}

template <class T>
PYNEURO_INLINE Vec<T> lane_numbers() {
  Vec<T> numbers{};
  PYNEURO_UNROLL
  for (int l = 0; l < kLanes<T>; ++l) numbers[l] = static_cast<T>(l);
  return numbers;
}

// Stops the compiler from reading a value again from memory for each of its uses.
template <class V>
PYNEURO_INLINE V in_register(V v) {
#ifdef PYNEURO_X86
  asm("" : "+v"(v));
#endif
  return v;
}

// Calls f(i, read, write) for each vector of a flat array. The last one may be partial: there,
// `read` fills with zeros and `write` stops at the end.
template <class T, class F>
PYNEURO_INLINE void for_each_vector(Index n, F f) {
  Index i = 0;
  for (; i + kLanes<T> <= n; i += kLanes<T>) {
    f(
        i, [](const T* from) PYNEURO_LAMBDA { return load(from); },
        [](T* to, Vec<T> v) PYNEURO_LAMBDA { store(to, v); });
  }
  if (const Index rest = n - i) {
    const auto read = [rest](const T* from) PYNEURO_LAMBDA {
      Vec<T> v{};
      PYNEURO_UNROLL
      for (int l = 0; l < kLanes<T> - 1; ++l) {
        if (l < rest) v[l] = from[l];
      }
      return v;
    };
    f(i, read, [rest](T* to, Vec<T> v) PYNEURO_LAMBDA {
      PYNEURO_UNROLL
      for (int l = 0; l < kLanes<T> - 1; ++l) {
        if (l < rest) to[l] = v[l];
      }
    });
  }
}

// a * b + c. Contraction is off, so that every kernel rounds as it is written.
template <class V>
PYNEURO_INLINE V fma(V a, V b, V c) {
#if defined(PYNEURO_X86) && PYNEURO_VECTOR_BYTES > 16
  if constexpr (kSingle<V>) return PYNEURO_X86(fmadd_ps)(a, b, c);
  else return PYNEURO_X86(fmadd_pd)(a, b, c);
#elif defined(PYNEURO_NEON)
  if constexpr (kSingle<V>) return vfmaq_f32(c, a, b);
  else return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

template <class V>
PYNEURO_INLINE V sqrt(V x) {
#if defined(PYNEURO_X86)
  if constexpr (kSingle<V>) return PYNEURO_X86(sqrt_ps)(x);
  else return PYNEURO_X86(sqrt_pd)(x);
#elif defined(PYNEURO_NEON)
  if constexpr (kSingle<V>) return vsqrtq_f32(x);
  else return vsqrtq_f64(x);
#else
  for (int l = 0; l < kLanes<Element<V>>; ++l) x[l] = static_cast<Element<V>>(__builtin_sqrt(x[l]));
  return x;
#endif
}

// Both return b if either is NaN.
template <class V>
PYNEURO_INLINE V max(V a, V b) {
#if defined(PYNEURO_X86)
  if constexpr (kSingle<V>) return PYNEURO_X86(max_ps)(a, b);
  else return PYNEURO_X86(max_pd)(a, b);
#else
  return a > b ? a : b;
#endif
}
template <class V>
PYNEURO_INLINE V min(V a, V b) {
#if defined(PYNEURO_X86)
  if constexpr (kSingle<V>) return PYNEURO_X86(min_ps)(a, b);
  else return PYNEURO_X86(min_pd)(a, b);
#else
  return a < b ? a : b;
#endif
}

template <class V>
PYNEURO_INLINE V keep(Mask<V> where, V x) {
  return (V)(where & (Mask<V>)x);
}
template <class V>
PYNEURO_INLINE Mask<V> sign_bit(V x) {
  return (Mask<V>)x & (Mask<V>)constant<V>(-0.0);
}
template <class V>
PYNEURO_INLINE V abs(V x) {
  return (V)((Mask<V>)x & ~(Mask<V>)constant<V>(-0.0));
}

// Bit l is set if lane l of the comparison holds.
template <class M>
PYNEURO_INLINE std::uint64_t lane_bits(M mask) {
#if defined(PYNEURO_X86) && PYNEURO_VECTOR_BYTES == 64
  if constexpr (kSingle<M>) return _mm512_movepi32_mask((__m512i)mask);
  else return _mm512_movepi64_mask((__m512i)mask);
#elif defined(PYNEURO_X86)
  if constexpr (kSingle<M>) return PYNEURO_X86(movemask_ps)((Vec<float>)mask);
  else return PYNEURO_X86(movemask_pd)((Vec<double>)mask);
#else
  std::uint64_t bits = 0;
  PYNEURO_UNROLL
  for (int l = 0; l < kLanes<Element<M>>; ++l) bits |= std::uint64_t{mask[l] != 0} << l;
  return bits;
#endif
}

// The low (Half = 0) or high half of the lanes of v, as doubles.
template <int Half>
PYNEURO_INLINE Vec<double> widen(Vec<float> v) {
#if defined(PYNEURO_X86) && PYNEURO_VECTOR_BYTES == 64
  return _mm512_cvtps_pd(_mm512_extractf32x8_ps(v, Half));
#elif defined(PYNEURO_X86) && PYNEURO_VECTOR_BYTES == 32
  return _mm256_cvtps_pd(_mm256_extractf128_ps(v, Half));
#else
  Vec<double> wide{};
  PYNEURO_UNROLL
  for (int l = 0; l < kLanes<double>; ++l) wide[l] = v[Half * kLanes<double> + l];
  return wide;
#endif
}

// Interleaves the low (Half = 0) or high halves of each group of a and b.
template <int Half, class V, int... Lane>
PYNEURO_INLINE V zip(V a, V b) {
  constexpr int n = kLanes<Element<V>>, g = kGroup<Element<V>>;
  if constexpr (sizeof...(Lane) < n) {
    constexpr int l = sizeof...(Lane);
    return zip<Half, V, Lane..., l / g * g + Half * g / 2 + l % g / 2 + l % 2 * n>(a, b);
  } else {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Lane...);
#else
    return __builtin_shuffle(a, b, Mask<V>{Lane...});
#endif
  }
}

// Transposes each square of kGroup vectors by kGroup lanes.
template <class V, int G>
PYNEURO_INLINE void transpose_groups(V (&v)[G]) {
  PYNEURO_UNROLL
  for (int round = 1; round < G; round *= 2) {
    V zipped[G];
    PYNEURO_UNROLL
    for (int i = 0; i < G / 2; ++i) {
      zipped[2 * i] = zip<0>(v[i], v[i + G / 2]);
      zipped[2 * i + 1] = zip<1>(v[i], v[i + G / 2]);
    }
    PYNEURO_UNROLL
    for (int i = 0; i < G; ++i) v[i] = zipped[i];
  }
}

template <class V>
PYNEURO_INLINE Group<Element<V>> group_of(V v, int which) {
  using T = Element<V>;
  const int l = which * kGroup<T>;
  if constexpr (kSingle<V>) return Group<T>{v[l], v[l + 1], v[l + 2], v[l + 3]};
  else return Group<T>{v[l], v[l + 1]};
}

// The vector whose group i is read from at(i).
template <class T, class At>
PYNEURO_INLINE Vec<T> load_groups(At at) {
#if defined(PYNEURO_X86) && PYNEURO_VECTOR_BYTES == 64
  __m512 v = _mm512_castps128_ps512(load_as<__m128>(at(0)));
  v = _mm512_insertf32x4(v, load_as<__m128>(at(1)), 1);
  v = _mm512_insertf32x4(v, load_as<__m128>(at(2)), 2);
  return (Vec<T>)_mm512_insertf32x4(v, load_as<__m128>(at(3)), 3);
#elif defined(PYNEURO_X86) && PYNEURO_VECTOR_BYTES == 32
  return (Vec<T>)_mm256_set_m128(load_as<__m128>(at(1)), load_as<__m128>(at(0)));
#else
  Vec<T> v{};
  for (int l = 0; l < kLanes<T>; ++l) v[l] = at(l / kGroup<T>)[l % kGroup<T>];
  return v;
#endif
}

template <class V>
PYNEURO_INLINE Group<Element<V>> add_groups(V v) {
  if constexpr (kVectorBytes == 16) return v;
  else if constexpr (kVectorBytes == 32) return group_of(v, 0) + group_of(v, 1);
  else return (group_of(v, 0) + group_of(v, 1)) + (group_of(v, 2) + group_of(v, 3));
}

// Lane i of the result is the sum of the lanes of v[i], for kGroup vectors.
template <class V>
PYNEURO_INLINE Group<Element<V>> sum_each(const V* v) {
  const auto pairs = [](V a, V b) PYNEURO_LAMBDA { return zip<0>(a, b) + zip<1>(a, b); };
  if constexpr (kSingle<V>) return add_groups(pairs(pairs(v[0], v[2]), pairs(v[1], v[3])));
  else return add_groups(pairs(v[0], v[1]));
}

template <class V>
PYNEURO_INLINE Element<V> sum(V v) {
  const auto g = add_groups(v);
  if constexpr (kSingle<V>) return (g[0] + g[2]) + (g[1] + g[3]);
  else return g[0] + g[1];
}

template <class V>
PYNEURO_INLINE Element<V> largest(V v) {
  Element<V> best = v[0];
  PYNEURO_UNROLL
  for (int l = 1; l < kLanes<Element<V>>; ++l) best = v[l] > best ? v[l] : best;
  return best;
}

}  // namespace
}  // namespace pyneuro
