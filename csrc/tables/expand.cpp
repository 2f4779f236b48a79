#include "tables/expand.hpp"

#include <cmath>
#include <numbers>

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

Expand::Expand(const std::int64_t* kinds, const std::int64_t* sources, const double* c, Index n,
               Index inputs)
    : inputs_(inputs) {
  require(n > 0, "an expansion needs an output");
  for (Index j = 0; j < n; ++j) {
    require(sources[j] >= 0 && sources[j] < inputs, "an expansion's input is out of range");
    require(kinds[j] >= 0 && kinds[j] <= Index(Kind::code), "an expansion is of an unknown kind");
    units_.push_back({Kind(kinds[j]), sources[j], c[j], c[n + j], c[2 * n + j], c[3 * n + j]});
  }
}

bool Expand::apply(const double* in, double* out, double*, Index n, Index stride) const {
  bool fine = true;
  for (const double* x = in; x < in + inputs_ * stride; x += stride) {
    fine &= std::none_of(x, x + n, [](double value) { return std::isinf(value); });
  }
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
      case Kind::code:
        with([=](double x) { return x == a ? double{NAN} : x; });
        break;
    }
    out += stride;
  }
  return fine;  // what is too large, the next step finds
}

}  // namespace pyneuro
