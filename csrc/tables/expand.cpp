#include "tables/expand.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "core/buffer.hpp"

namespace pyneuro {
namespace {

double fraction(double x) { return x - std::floor(x); }

template <class F>
void fill(const double* x, double* out, Index n, double blank, F f) {
  for (Index i = 0; i < n; ++i) {
    const double value = f(x[i]);
    out[i] = x[i] == x[i] ? value : blank;
  }
}

}  // namespace

Expand::Expand(std::vector<Unit> units, Index inputs) : units_(std::move(units)), inputs_(inputs) {
  require(!units_.empty(), "an expansion needs an output");
  for (const Unit& unit : units_) {
    require(unit.source >= 0 && unit.source < inputs,
            "an expansion reads a column that is not there");
    require(unit.kind >= Kind::line && unit.kind <= Kind::slot,
            "an expansion is of an unknown kind");
  }
}

bool Expand::apply(const double* in, double* out, double*, Index n, Index stride) const {
  for (const Unit& unit : units_) {
    const double a = unit.a, b = unit.b, c = unit.c;
    const auto with = [&](auto f) { fill(in + unit.source * stride, out, n, unit.blank, f); };
    switch (unit.kind) {
      case Kind::line:
        with([=](double x) { return (x - a) * b; });
        break;
      case Kind::ramp:
        with([=](double x) { return std::clamp((x - a) * b, 0.0, 1.0); });
        break;
      case Kind::peak:
        with([=](double x) { return std::max(1 - std::max((a - x) * b, (x - a) * c), 0.0); });
        break;
      case Kind::wave:
        with([=](double x) { return std::sin(2 * std::numbers::pi * fraction(x / a + b)); });
        break;
      case Kind::slot:
        with([=](double x) { return fraction(x / a) >= b && fraction(x / a) < c ? 1.0 : 0.0; });
        break;
    }
    out += stride;
  }
  return true;  // what is too large, the next step finds
}

}  // namespace pyneuro
