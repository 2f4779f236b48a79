// Class labels: numbering them, and the weight of each class.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/api.hpp"

namespace pyneuro {

// Numbers items of `size` bytes by their bytes. Each part of the rows is numbered on its own, and
// the caller, who knows which items are equal and how they sort, then gives the final numbers.
class Numbering {
 public:
  Numbering(const void* items, Index rows, Index size, Index stride, std::int32_t* codes);

  // The first row of each distinct item of each part. Empty if they are too many to gain anything.
  std::vector<std::int64_t> samples() const;
  void renumber(const std::int32_t* numbers) const;  // one for each sample

 private:
  const Index rows_;
  std::int32_t* const codes_;
  std::vector<std::vector<std::int64_t>> samples_;
};

struct Labels {
  const std::int32_t* codes;
  const double* weight;  // may be null
  Index rows, classes;

  double weight_of(Index row) const { return weight ? weight[row] : 1; }
};

// Throws if a code is out of range.
std::vector<double> class_weights(const Labels& labels);

}  // namespace pyneuro
