#include "python/convert.hpp"

#include "core/errors.hpp"
#include "twinwalk/io/load.hpp"

namespace twinwalk::python {
namespace {

/// Takes ownership of a new reference from the C API, or throws the pending Python exception.
nb::object steal_or_throw(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

std::string bytes_to_string(nb::handle bytes) {
  const auto borrowed = nb::borrow<nb::bytes>(bytes);
  return {borrowed.c_str(), borrowed.size()};
}

SparseMatrix coo_to_csr(const CooMatrix& coo) {
  const auto& [rows, columns, values, row_count, column_count] = coo;
  if (rows.size() != values.size() || columns.size() != values.size()) {
    throw_input_error("invalid COO matrix: {} row indices and {} column indices for {} values",
                      rows.size(), columns.size(), values.size());
  }
  std::vector<SparseEntry> entries(values.size());
  for (std::size_t e = 0; e < entries.size(); ++e) entries[e] = {rows(e), columns(e), values(e)};
  return SparseMatrix::from_entries(row_count, column_count, entries);
}

}  // namespace

nb::tuple to_python(Ranking ranking) {
  return nb::make_tuple(to_numpy(std::move(ranking.ids)), to_numpy(std::move(ranking.scores)));
}

nb::tuple to_python(SparseMatrix matrix) {
  const nb::tuple shape = nb::make_tuple(matrix.rows(), matrix.cols);
  return nb::make_tuple(to_numpy(std::move(matrix.values)), to_numpy(std::move(matrix.columns)),
                        to_numpy(std::move(matrix.offsets)), shape);
}

nb::str to_python_string(std::string_view text) {
  return nb::borrow<nb::str>(
      steal_or_throw(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape")));
}

nb::list to_python_strings(std::span<const std::string> texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_python_string(text));
  return list;
}

std::string from_python_string(nb::handle text) {
  return bytes_to_string(
      steal_or_throw(PyUnicode_AsEncodedString(nb::str(text).ptr(), "utf-8", "surrogateescape")));
}

std::vector<std::string> from_python_strings(nb::handle texts) {
  if (texts.is_none()) return {};
  if (nb::isinstance<nb::str>(texts)) return {from_python_string(texts)};
  std::vector<std::string> strings;
  for (const nb::handle text : texts) strings.push_back(from_python_string(text));
  return strings;
}

std::filesystem::path to_path(nb::handle path) {
  PyObject* bytes = nullptr;
  PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&bytes));
  return bytes_to_string(steal_or_throw(bytes));
}

Dataset Input::make_dataset() const {
  Contents contents{.source = options.name};
  if (values) contents.values = as_matrix_view(*values);
  if (float64_values) contents.precise = as_matrix_view(*float64_values);
  if (ids) contents.ids = as_matrix_view(*ids);
  if (coo) contents.sparse = coo_to_csr(*coo);
  return to_dataset(std::move(contents), options);
}

}  // namespace twinwalk::python
