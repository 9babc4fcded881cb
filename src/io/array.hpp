#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/core/sparse.hpp"
#include "twinwalk/io/input_file.hpp"

namespace twinwalk {

/// An array as a binary file stores it. The first axis is the rows; the other axes are flattened.
struct Array {
  std::string source;
  std::vector<std::size_t> shape;
  char type = 'f';  ///< NumPy's kind code: f, i, u or b, or U or S for strings
  std::size_t item_size = 4;
  bool big_endian = false;
  bool column_major = false;
  std::size_t row_prefix_bytes = 0;  ///< bytes to skip before each row
  std::string_view bytes;
  std::shared_ptr<const void> owner;

  std::size_t rows() const { return shape.empty() ? 1 : shape.front(); }
  std::size_t cols() const;
  bool is_text() const { return type == 'U' || type == 'S'; }
  /// Returns a name such as "float32".
  std::string get_type_name() const;

  /// Uses the bytes of `file` from `offset` on. Throws InputError unless their size matches
  /// `shape`.
  void attach(const InputFile& file, std::size_t offset);

  /// Converts to float, double or Id. Values that are already stored as T are not copied.
  template <class T>
  MatrixView<T> as() const;
  /// Formats every element as a string, in row-major order.
  std::vector<std::string> to_strings() const;
};

/// One array of a MATLAB or .npz file, which is read on demand.
struct Variable {
  std::string name;
  std::vector<std::size_t> shape;
  bool is_numeric = false;
  bool is_text = false;
  std::function<Array()> read_dense;
  std::function<SparseMatrix()> read_sparse;  ///< set instead of `read_dense` for a sparse matrix
};

/// Throws InputError if `rows` or `cols` exceeds the range of Id.
void check_shape(const std::string& source, std::size_t rows, std::size_t cols);

/// Builds a matrix from `entries`. Throws InputError if an entry is out of bounds, or if `rows` is
/// implausibly large for the entry count.
SparseMatrix build_sparse_matrix(const std::string& source, std::size_t rows, std::size_t cols,
                                 std::span<const SparseEntry> entries);

/// Converts CSR arrays or, if `by_column`, CSC arrays to entries. Throws InputError if they are
/// inconsistent.
std::vector<SparseEntry> expand_compressed(const std::string& source, std::span<const Id> offsets,
                                           std::span<const Id> indices,
                                           std::span<const double> values, bool by_column);

}  // namespace twinwalk
