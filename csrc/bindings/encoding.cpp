#include "bindings/common.hpp"
#include "tables/expand.hpp"

namespace pyneuro {
namespace {

// The rows of `constants` are a, b, c and blank.
std::shared_ptr<BlockStep> expand(const Array<std::int64_t>& kind,
                                  const Array<std::int64_t>& source, const Array<double>& constants,
                                  Index inputs) {
  const Index n = kind.size();
  const std::int64_t* const from = sized(source, n);
  const double* const c = sized(constants, 4 * n);
  std::vector<Expand::Unit> units;
  for (Index j = 0; j < n; ++j) {
    units.push_back({static_cast<Expand::Kind>(kind.data()[j]), from[j], c[j], c[n + j],
                     c[2 * n + j], c[3 * n + j]});
  }
  return std::make_shared<Expand>(std::move(units), inputs);
}

}  // namespace

void bind_encoding(py::module_ module) {
  module.def("expand", &expand, "kind"_a.noconvert(), "source"_a.noconvert(),
             "constants"_a.noconvert(), "inputs"_a);
}

}  // namespace pyneuro
