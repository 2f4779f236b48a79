#include "kernels/bayes/discriminants.hpp"
#include "kernels/bayes/moments.hpp"

namespace pyneuro {

template <>
const BayesKernels& table_at<BayesKernels, Level::PYNEURO_LEVEL>() {
  static constexpr BayesKernels table = {
      .segment_moments = segment_moments,
      .merge_moments = merge_moments,
      .quadratic_forms = quadratic_forms,
      .normal_terms = normal_terms,
      .table_sums = table_sums,
      .whole_numbers = whole_numbers,
      .binarise = binarise,
  };
  return table;
}

}  // namespace pyneuro
