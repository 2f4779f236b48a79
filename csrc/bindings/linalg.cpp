// Linear systems.
#include "bindings/common.hpp"
#include "core/linalg/cholesky.hpp"
#include "core/linalg/elimination.hpp"

namespace pyneuro {
namespace {

// Returns (X, the smallest pivot's share), or None for arguments that need Python's attention.
py::object eliminate(py::handle matrix, py::handle sides) {
  const auto a = try_table_view(matrix), b = try_table_view(sides, true);
  if (!a || !b || a->rows != a->cols || a->rows != b->rows || a->rows * b->cols == 0)
    return py::none();
  const bool flat = py::reinterpret_borrow<py::array>(sides).ndim() == 1;
  py::array x = new_array<double>(b->rows, b->cols, flat);
  const auto job = [&, out = static_cast<double*>(x.mutable_data())] {
    return solve_by_elimination(*a, *b, out);
  };
  const double share = run_released_unless_brief(a->rows * a->rows * (a->rows + b->cols), job);
  return py::make_tuple(std::move(x), share);
}

// Solves (A + shift I) x = b for each row b of `sides`, in place. Returns the smallest pivot's
// share, or 0 if the matrix is not positive definite.
double solve_positive(const Array<double>& a, double shift, Array<double>& sides) {
  require(sides.ndim() == 2 && sides.size() > 0, "the right-hand sides must be rows of a matrix");
  const Index n = sides.shape(1), count = sides.shape(0);
  const double* const matrix = sized(a, n * n);
  double* const b = sides.mutable_data();
  return run_released([&] {
    Cholesky cholesky(n);
    if (!cholesky.factor(matrix, n, shift)) return 0.0;
    for (Index i = 0; i < count; ++i) cholesky.solve(b + i * n), checkpoint(n * n);
    return cholesky.smallest_pivot_share();
  });
}

}  // namespace

void bind_linalg(py::module_& module) {
  module.def("eliminate", &eliminate, "a"_a, "b"_a);
  module.def("solve_positive", &solve_positive, "a"_a.noconvert(), "shift"_a,
             "sides"_a.noconvert());
}

}  // namespace pyneuro
