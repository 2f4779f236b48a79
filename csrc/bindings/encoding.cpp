#include "bindings/common.hpp"
#include "tables/expand.hpp"

namespace pyneuro {
namespace {

std::shared_ptr<BlockStep> expand(const Array<std::int64_t>& kind,
                                  const Array<std::int64_t>& source, const Array<double>& constants,
                                  Index inputs) {
  const Index n = kind.size();
  return std::make_shared<Expand>(kind.data(), sized(source, n), sized(constants, 4 * n), n,
                                  inputs);
}

}  // namespace

void bind_encoding(py::module_ module) {
  module.def("expand", &expand, "kind"_a.noconvert(), "source"_a.noconvert(),
             "constants"_a.noconvert(), "inputs"_a);
}

}  // namespace pyneuro
