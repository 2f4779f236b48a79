#include <charconv>
#include <cmath>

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

// What repr gives, at several times its speed. NaN is a blank.
py::list spell_numbers(const Array<double>& values) {
  py::list texts(values.size());
  for (Index i = 0; i < values.size(); ++i) {
    const double x = values.data()[i];
    const bool plain = x == 0 || (std::abs(x) >= 1e-4 && std::abs(x) < 1e16);
    const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    char text[32];
    char* end = std::isnan(x) ? text : std::to_chars(text, std::end(text), x, format).ptr;
    if (plain && x == std::floor(x)) end = std::copy_n(".0", 2, end);
    texts[i] = py::str(text, end - text);
  }
  return texts;
}

}  // namespace

void bind_encoding(py::module_ module) {
  module.def("expand", &expand, "kind"_a.noconvert(), "source"_a.noconvert(),
             "constants"_a.noconvert(), "inputs"_a);
  module.def("spell_numbers", &spell_numbers, "values"_a.noconvert());
}

}  // namespace pyneuro
