// Elementary functions on vectors. Each is within 4 ulp over its stated range, and passes NaN on.
// The polynomials are Chebyshev fits.
#pragma once

#include "kernels/vector.hpp"

namespace pyneuro {
namespace {

template <class V>
constexpr int kMantissaBits = kSingle<V> ? 23 : 52;
template <class V>
constexpr double kExpLimit = kSingle<V> ? 87.0 : 708.0;  // exp is a normal number within +- this

// Coefficients from the highest power down.
template <class V, class... Rest>
PYNEURO_INLINE V polynomial(V x, double leading, Rest... rest) {
  V value = constant<V>(leading);
  ((value = fma(value, x, constant<V>(rest))), ...);
  return value;
}

// exp(x) = power * (1 + rest), where power = 2^round(x / ln 2).
template <class V>
struct ExpParts {
  V power, rest;
};

template <class V>
PYNEURO_INLINE ExpParts<V> exp_parts(V x) {
  // Adding 1.5 * 2^mantissa rounds to an integer, and leaves it, biased, in the low bits.
  const V shifter = constant<V>(kSingle<V> ? 0x1.8p23 + 127 : 0x1.8p52 + 1023);
  const V shifted = fma(x, constant<V>(1.4426950408889634), shifter);
  const V n = shifted - shifter;
  // ln 2 in two parts, the first so short that its product with n is exact.
  V r = fma(n, constant<V>(kSingle<V> ? -0.693359375 : -0.6931471803691238), x);
  r = fma(n, constant<V>(kSingle<V> ? 2.1219444005469057e-4 : -1.9082149292705877e-10), r);
  V q;  // (exp(r) - 1 - r) / r^2
  if constexpr (kSingle<V>) {
    q = polynomial(r, 0.0013926250831497611, 0.008363232883682618, 0.04166655421298415,
                   0.16666576666119928, 0.5);
  } else {
    q = polynomial(r, 2.5100472505694996e-08, 2.7620201591031547e-07, 2.7557268276905696e-06,
                   2.4801521057868204e-05, 0.00019841269863171557, 0.0013888888917367081,
                   0.008333333333330039, 0.041666666666623824, 0.16666666666666669,
                   0.5000000000000001);
  }
  return {(V)((Mask<V>)shifted << kMantissaBits<V>), fma(q, r * r, r)};
}

// For x <= kExpLimit; saturates below -kExpLimit.
template <class V>
PYNEURO_INLINE V exp_of_small(V x) {
  const auto [power, rest] = exp_parts(max(constant<V>(-kExpLimit<V>), x));
  return fma(power, rest, power);
}

// Saturates beyond +-kExpLimit.
template <class V>
PYNEURO_INLINE V exp(V x) {
  return exp_of_small(min(constant<V>(kExpLimit<V>), x));
}

// Saturates just short of 0 and 1.
template <class V>
PYNEURO_INLINE V sigmoid(V x) {
  const V clipped = max(constant<V>(kSingle<V> ? -16 : -36), min(constant<V>(kExpLimit<V>), -x));
  const auto [power, rest] = exp_parts(clipped);
  return 1 / (1 + fma(power, rest, power));
}

// tanh |x| = e / (e + 2), where e = exp(2 |x|) - 1 is formed without cancellation.
template <class V>
PYNEURO_INLINE V tanh(V x) {
  const auto [power, rest] = exp_parts(min(constant<V>(40), abs(x + x)));
  const V e = fma(power, rest, power - 1);
  return (V)((Mask<V>)(e / (e + 2)) | sign_bit(x));
}

// For positive normal x = 2^n m, with m within a factor sqrt(2) of 1:
// log x = n ln 2 + 2 atanh s, where s = (m - 1) / (m + 1).
template <class V>
PYNEURO_INLINE V log(V x) {
  const Mask<V> n = ((Mask<V>)x - (Mask<V>)constant<V>(0.7071067811865476)) >> kMantissaBits<V>;
  const V m = (V)((Mask<V>)x - (n << kMantissaBits<V>));
  const V shifter = constant<V>(kSingle<V> ? 0x1.8p23 : 0x1.8p52);
  const V exponent = (V)(n + (Mask<V>)shifter) - shifter;
  const V s = (m - 1) / (x * 0 + m + 1), z = s * s;  // x * 0 carries a NaN through
  V q;                                               // 2 atanh(s) / s
  if constexpr (kSingle<V>) {
    q = polynomial(z, 0.29580985929974424, 0.39988757716604845, 0.6666668509542907, 2.0);
  } else {
    q = polynomial(z, 0.14617807153417325, 0.15331611722055008, 0.1818289243253687,
                   0.22222211089379496, 0.28571428626253836, 0.3999999999989889, 0.666666666666667,
                   2.0);
  }
  return fma(exponent, constant<V>(0.6931471805599453), s * q);
}

}  // namespace
}  // namespace pyneuro
