#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <span>

#include "twinwalk/core/dataset.hpp"
#include "twinwalk/core/results.hpp"

// Conversions between Python objects and library types. All of them require the GIL, except for
// building the Dataset of an Input.
namespace twinwalk::python {

namespace nb = nanobind;

template <class T, std::size_t kDimensions>
using Array = nb::ndarray<const T, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;

template <class T>
MatrixView<T> as_matrix_view(const Array<T, 2>& array) {
  return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
std::span<const T> as_span(const Array<T, 1>& array) {
  return {array.data(), array.size()};
}

template <class T>
Matrix<T> copy_matrix(const MatrixView<T>& view) {
  return {view.rows(), view.cols(), std::vector(view.values().begin(), view.values().end())};
}

/// Returns a NumPy array that aliases the values of `owner` and takes ownership of it.
template <class Owner>
nb::object to_numpy(Owner owner, std::initializer_list<std::size_t> shape) {
  auto* heap_owner = new Owner(std::move(owner));
  const nb::capsule capsule(heap_owner,
                            [](void* pointer) noexcept { delete static_cast<Owner*>(pointer); });
  using Value = std::remove_pointer_t<decltype(heap_owner->data())>;
  return nb::ndarray<nb::numpy, Value>(heap_owner->data(), shape, capsule).cast();
}

template <class T>
nb::object to_numpy(std::vector<T> values) {
  const std::size_t size = values.size();
  return to_numpy(std::move(values), {size});
}

template <class T>
nb::object to_numpy(Matrix<T> matrix) {
  const std::size_t rows = matrix.rows();
  const std::size_t cols = matrix.cols();
  return to_numpy(std::move(matrix), {rows, cols});
}

/// Returns a read-only array, or None if `view` is empty.
template <class T>
nb::object to_numpy(const MatrixView<T>& view) {
  return view.empty() ? nb::none() : to_numpy(view, {view.rows(), view.cols()});
}

/// Returns (ids, scores).
nb::tuple to_python(Ranking ranking);
/// Returns (values, columns, offsets, shape), the components of a scipy.sparse.csr_array.
nb::tuple to_python(SparseMatrix matrix);

// Item names come from files and paths, so these use surrogateescape to round-trip invalid UTF-8.
nb::str to_python_string(std::string_view text);
nb::list to_python_strings(std::span<const std::string> texts);
std::string from_python_string(nb::handle text);
std::vector<std::string> from_python_strings(nb::handle texts);
std::filesystem::path to_path(nb::handle path);

/// A sparse matrix in COO format: (row indices, column indices, values, row count, column count).
using CooMatrix =
    std::tuple<Array<Id, 1>, Array<Id, 1>, Array<double, 1>, std::size_t, std::size_t>;

/// The arrays of a data set, borrowed from Python, and the options that define how to read them.
struct Input {
  std::optional<Array<float, 2>> values;
  std::optional<Array<Id, 2>> ids;
  std::optional<CooMatrix> coo;
  /// Set only if `values` has an offset so large that float32 loses the differences between rows.
  std::optional<Array<double, 2>> float64_values;
  DataOptions options;

  /// Validates the arrays, and throws InputError if invalid. The result must not outlive the Input.
  Dataset make_dataset() const;
};

// bind_X is defined in X.cpp, and registers that file's bindings in `module`.
void bind_files(nb::module_& module);
void bind_index(nb::module_& module);
void bind_learning(nb::module_& module);
void bind_metrics(nb::module_& module);
void bind_retrieval(nb::module_& module);
void bind_sharding(nb::module_& module);
void bind_vision(nb::module_& module);

}  // namespace twinwalk::python
