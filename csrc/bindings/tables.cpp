// Tables, their column statistics, and labels.
#include "bindings/common.hpp"
#include "core/labels.hpp"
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

template <class... S>
auto reader_among(const py::dtype& type) {
  decltype(Column::read) found = nullptr;
  ((found = type.equal(py::dtype::of<S>()) ? read_cells<S> : found), ...);
  require(found, "a column must hold integers or floats, in the machine's byte order");
  return found;
}

// Holds columns of numbers of any type. One with `values` holds codes of those.
class ColumnTable {
 public:
  ColumnTable(std::vector<py::array> cells, std::vector<OptionalArray<double>> values)
      : cells_(std::move(cells)), values_(std::move(values)) {
    require(!cells_.empty() && cells_.size() == values_.size(), "the table has no columns");
    for (std::size_t j = 0; j < cells_.size(); ++j) {
      const py::array& array = cells_[j];
      require(array.ndim() == 1 && array.size() == cells_[0].size(), "the columns differ in size");
      const auto read =
          j > 0 && array.dtype().is(cells_[j - 1].dtype())
              ? columns_.back().read
              : reader_among<double, float, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                             std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(
                    array.dtype());
      Column column{static_cast<const char*>(array.data()), array.strides(0), read};
      if (values_[j]) column.values = values_[j]->data(), column.n_values = values_[j]->size();
      columns_.push_back(column);
    }
  }

  Table view() const {
    return {.is_double = true,
            .rows = cells_[0].size(),
            .cols = std::ssize(columns_),
            .separate = columns_.data()};
  }

 private:
  std::vector<py::array> cells_;
  std::vector<OptionalArray<double>> values_;
  std::vector<Column> columns_;
};

// `rank(rows)` gives the final numbers of those rows' items. None if the items are mostly distinct.
py::object number_items(const py::array& items, const py::function& rank) {
  require(items.ndim() == 1, "the labels must be one column");
  const Index rows = items.size(), size = items.itemsize(), stride = items.strides(0);
  Array<std::int32_t> codes(rows);
  const Numbering numbering =
      run_released_unless_brief(8 * rows, [=, from = items.data(), to = codes.mutable_data()] {
        return Numbering(from, rows, size, stride, to);
      });
  const std::vector<std::int64_t> samples = numbering.samples();
  if (samples.empty()) return py::none();
  const Array<std::int32_t> numbers =
      rank(Array<std::int64_t>(std::ssize(samples), samples.data()));
  const std::int32_t* const checked = sized(numbers, std::ssize(samples));
  run_released_unless_brief(8 * rows, [&] { numbering.renumber(checked); });
  return codes;
}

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
  if (py::isinstance<ColumnTable>(object)) return object.cast<const ColumnTable&>().view();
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
  py::class_<ColumnTable>(module, "ColumnTable")
      .def(py::init<std::vector<py::array>, std::vector<OptionalArray<double>>>(),
           "cells"_a.noconvert(), "values"_a.noconvert());
  module.def("number_items", &number_items, "items"_a.noconvert(), "rank"_a);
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
