// Tables, and their column statistics.
#include "bindings/common.hpp"
#include "core/predictor.hpp"
#include "core/summary.hpp"

namespace pyneuro {
namespace {

// Holds a CSR matrix's arrays, checked once so that no kernel can index out of bounds.
class SparseTable {
 public:
  SparseTable(py::array values, Array<std::int32_t> columns, Array<std::int64_t> row_starts,
              Index cols)
      : values_(std::move(values)),
        columns_(std::move(columns)),
        row_starts_(std::move(row_starts)) {
    const bool is_double = py::isinstance<Array<double>>(values_);
    require(is_double || py::isinstance<Array<float>>(values_), "sparse values must be floats");
    const std::int64_t *first = row_starts_.data(), *last = first + row_starts_.size();
    require(first < last && *first == 0 && std::is_sorted(first, last) &&
                last[-1] <= std::min(values_.size(), columns_.size()),
            "the sparse matrix is damaged: its row pointers are out of order or range");
    require(std::all_of(columns_.data(), columns_.data() + last[-1],
                        [cols](std::int32_t j) { return j >= 0 && j < cols; }),
            "the sparse matrix is damaged: a column index is out of range");
    table = {values_.data(), is_double, row_starts_.size() - 1, cols, 0, 1, first, columns_.data()};
  }

  Table table;

 private:
  py::array values_;
  Array<std::int32_t> columns_;
  Array<std::int64_t> row_starts_;
};

// Rows of the result: lowest, highest, mean, standard deviation.
Array<double> summarise(py::handle x, const OptionalArray<double>& weight) {
  const Table table = table_view(x);
  require(table.rows > 0 && table.cols > 0, "the table is empty");
  const double* weights = sized(weight, table.rows);
  const auto columns = run_released([&] { return summarise_columns(table, weights); });
  Array<double> result({Index{4}, table.cols});
  auto out = result.mutable_unchecked<2>();
  for (Index j = 0; j < table.cols; ++j) {
    const Summary& s = columns[j];
    out(0, j) = s.low, out(1, j) = s.high, out(2, j) = s.mean, out(3, j) = s.spread;
  }
  return result;
}

// A C-ordered copy. NumPy's is several times slower from Fortran order, which DataFrames have.
template <class T>
py::array copy_by_rows(const Table& table) {
  Array<T> result({table.rows, table.cols});
  T* const out = result.mutable_data();
  run_released([&] { return Predictor(table.cols).run(table, out); });  // no steps: a plain copy
  return result;
}

std::optional<Table> dense_view(py::handle object, bool or_column) {
  if (Py_TYPE(object.ptr()) != py::detail::npy_api::get().PyArray_Type_) return std::nullopt;
  const auto array = py::reinterpret_borrow<py::array>(object);
  const py::dtype type = array.dtype();
  const Index size = type.itemsize();
  if ((array.ndim() != 2 && !(or_column && array.ndim() == 1)) ||
      (type.char_() != 'd' && type.char_() != 'f') || type.byteorder() != '=' ||
      !(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_)) {
    return std::nullopt;
  }
  Table table{array.data(), size == 8, array.shape(0), 1, array.strides(0) / size, 1};
  if (array.ndim() == 2) table.cols = array.shape(1), table.col_stride = array.strides(1) / size;
  return table;
}

}  // namespace

std::optional<Table> try_table_view(py::handle object, bool or_column) {
  if (const auto dense = dense_view(object, or_column)) return dense;
  if (py::isinstance<SparseTable>(object)) return object.cast<const SparseTable&>().table;
  return std::nullopt;
}

Table table_view(py::handle object) {
  if (const auto table = try_table_view(object)) return *table;
  throw py::type_error("expected a 2-D float array or a SparseTable");
}

void bind_tables(py::module_& module) {
  py::class_<SparseTable>(module, "SparseTable")
      .def(py::init<py::array, Array<std::int32_t>, Array<std::int64_t>, Index>(),
           "values"_a.noconvert(), "columns"_a.noconvert(), "row_starts"_a.noconvert(), "cols"_a);
  module.def(
      "copy_by_rows",
      [](py::handle x) {
        const Table table = table_view(x);
        return table.is_double ? copy_by_rows<double>(table) : copy_by_rows<float>(table);
      },
      "x"_a);
  module.def("summarise", &summarise, "x"_a, "weight"_a.noconvert());
}

}  // namespace pyneuro
