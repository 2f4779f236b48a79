// What the binding files share: views of NumPy arrays, names of options, and running without the
// GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "core/activation_names.hpp"
#include "core/table.hpp"
#include "core/watch.hpp"

namespace pyneuro {

namespace py = pybind11;
using namespace py::literals;

// Arguments of this type are marked noconvert, so a wrong type is an error and never a hidden copy.
template <class T>
using Array = py::array_t<T, py::array::c_style>;
template <class T>
using OptionalArray = std::optional<Array<T>>;

template <class T>
const T* sized(const Array<T>& array, Index size) {
  require(array.size() == size, "an array has the wrong size for this model");
  return array.data();
}

template <class T>
const T* sized(const OptionalArray<T>& array, Index size) {
  return array ? sized(*array, size) : nullptr;
}

// A view of a SparseTable, or of a 2-D, aligned float32 or float64 ndarray (not a subclass). The
// object must outlive the view. With `or_column`, a 1-D array counts as one column.
std::optional<Table> try_table_view(py::handle object, bool or_column = false);
Table table_view(py::handle object);  // throws for anything else

template <class Enum>
Enum parse(const std::string& name, std::initializer_list<std::pair<const char*, Enum>> choices) {
  for (const auto& [known, value] : choices) {
    if (name == known) return value;
  }
  throw std::invalid_argument("unknown option '" + name + "'");
}

// Runs job() without the GIL. Meanwhile Ctrl-C works, and progress(done, loss) is called if given.
template <class Job>
auto run_released(Job job, py::handle progress = py::none()) {
  const Watch watch([progress](const Progress& now) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(now.done, now.loss);
  });
  const py::gil_scoped_release release;
  return job();
}

// Little work is done sooner than the GIL changes hands.
template <class Job>
auto run_released_unless_brief(Index work, Job job) {
  return work < 1 << 19 ? job() : run_released(job);
}

// Unlike py::array's constructors, this allocates nothing but the array. A flat one has no `cols`.
template <class T>
py::array new_array(Index rows, Index cols, bool flat) {
  const auto& numpy = py::detail::npy_api::get();
  const Py_intptr_t shape[] = {rows, cols};
  auto array = py::reinterpret_steal<py::array>(
      numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, py::dtype::of<T>().release().ptr(),
                                  flat ? 1 : 2, shape, nullptr, nullptr, 0, nullptr));
  if (!array) throw py::error_already_set();
  return array;
}

}  // namespace pyneuro
