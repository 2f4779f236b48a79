// A + shift I = U'U, for a symmetric positive definite matrix.
#pragma once

#include "core/buffer.hpp"

namespace pyneuro {

class Cholesky {
 public:
  explicit Cholesky(Index n);

  // Reads the upper triangle of the row-major matrix. False if it is not positive definite.
  bool factor(const double* a, Index stride, double shift);
  void solve(double* b) const;                           // in place
  double inverse_trace() const;                          // of the matrix that was factored
  void inverse_factor(double* out, Index stride) const;  // inv(U'): n x n, lower triangular
  double smallest_pivot_share() const;  // (min U_ii / max U_ii)^2, a cheap sign of ill condition

 private:
  // U is kept as panels of this many columns, each contiguous down to its diagonal block, so that
  // no product needs to pack its operands.
  static constexpr Index kWidth = 48;

  double* panel(Index j) const { return u_.data() + kWidth * kWidth * j * (j + 1) / 2; }
  Index width(Index j) const { return std::min(kWidth, padded_ - j * kWidth); }
  double diagonal(Index i) const { return panel(i / kWidth)[i * kWidth + i % kWidth]; }
  void load_panel(Index j, const double* a, Index stride, double shift);
  bool substitute(Index block, double* x, Index columns, Index first_row) const;
  Buffer<double> inverse_panel(Index j) const;

  const Index n_, padded_, panels_;
  Buffer<double> u_;
};

}  // namespace pyneuro
