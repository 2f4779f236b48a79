// A step of a prediction that one family of models brings with it.
#pragma once

#include "core/table.hpp"

namespace pyneuro {

class BlockStep {
 public:
  virtual ~BlockStep() = default;

  virtual Index inputs() const = 0;
  virtual Index outputs() const = 0;
  virtual Index cost() const = 0;  // multiply-adds for one row, roughly
  virtual Index scratch_rows() const { return 0; }

  // Fills `out` from `in`. All three are float64 blocks of that stride, and n is a whole number of
  // vectors. It is called from many threads at once. False if an input cannot be computed with.
  virtual bool apply(const double* in, double* out, double* scratch, Index n,
                     Index stride) const = 0;

  // If so, NaN stands for a missing value in the steps up to this one, and `apply` alone judges.
  virtual bool takes_missing() const { return false; }

  // If so, a sparse table is not made dense for this step, but goes to `apply_sparse`.
  virtual bool takes_sparse() const { return false; }
  virtual bool apply_sparse(const Table&, Rows, double* /*out*/, double* /*scratch*/,
                            Index /*stride*/) const {
    return false;
  }
};

}  // namespace pyneuro
