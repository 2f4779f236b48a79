// The products of all rows of one block with all rows of another, by the faster of two kernels.
#pragma once

#include "core/buffer.hpp"
#include "core/dispatch.hpp"

namespace pyneuro {

// Computes what `dots` does. One operand must be 0 beyond its first `rows` columns, and `scratch`
// holds k * block_stride(n) elements.
//
// With B transposed, vectors run along C's rows and no lanes need summing. That pays once enough
// rows of A share the transpose. Columns of C beyond whole vectors are left to `dots`.
template <class T>
void row_products(Dots<T> d, Index rows, T* scratch) {
  const Kernels<T>& k = kernels<T>();
  if (const Index wide = d.m >= 24 ? d.n / (2 * k.lanes) * 2 * k.lanes : 0) {
    const Index stride = block_stride<T>(wide);
    k.scatter(d.b, d.b_stride, d.k, wide, scratch, stride);
    k.product({d.m, wide, rows, d.a, d.a_stride, 1, scratch, stride, d.c, d.c_stride,
               d.add ? Start::add : Start::zero});
    d.n -= wide, d.b += wide * d.b_stride, d.c += wide;
  }
  if (d.n > 0) k.dots(d);
}

// So many rows of B, transposed, stay in L1 while A passes.
template <class T>
Index rows_per_strip() {
  return std::max<Index>(4 * kernels<T>().lanes, kBlockAlign);
}

}  // namespace pyneuro
