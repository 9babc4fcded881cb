#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "twinwalk/core/matrix.hpp"

namespace twinwalk {

struct SparseEntry {
  Id row;
  Id column;
  double value;
};

/// A matrix in compressed sparse row (CSR) format, with strictly ascending columns in each row.
/// The other methods assume that check() passes. Element and row access is unchecked.
struct SparseMatrix {
  std::size_t cols = 0;
  std::vector<std::size_t> offsets{0};  ///< row i is [offsets[i], offsets[i + 1])
  std::vector<Id> columns;
  std::vector<double> values;

  /// Builds a rows × cols matrix from `entries` in any order, and sums those at the same position.
  /// Throws InputError if one is out of range.
  static SparseMatrix from_entries(std::size_t rows, std::size_t cols,
                                   std::span<const SparseEntry> entries);

  /// Throws InputError unless `offsets` ascends from 0 to the size of `columns` and `values`, and
  /// each row's columns are strictly ascending and below `cols`. The message starts with `name`.
  void check(std::string_view name = "the sparse matrix") const;

  std::size_t rows() const { return offsets.size() - 1; }
  std::span<const Id> row_columns(std::size_t i) const {
    return {columns.data() + offsets[i], offsets[i + 1] - offsets[i]};
  }
  std::span<const double> row_values(std::size_t i) const {
    return {values.data() + offsets[i], offsets[i + 1] - offsets[i]};
  }
  /// Returns the entry at row `i` and column `j`, or 0 if none is stored.
  double at(std::size_t i, Id j) const;
  /// Returns a dense copy. T is float or double.
  template <class T>
  Matrix<T> dense() const;
  std::vector<double> diagonal() const;
  std::vector<double> compute_row_sums() const;
  SparseMatrix transpose() const;
  /// Returns the rows and columns `nodes` of a square matrix, numbered in that order. Throws
  /// InputError if a node is out of range.
  SparseMatrix extract_submatrix(std::span<const Id> nodes) const;
  bool operator==(const SparseMatrix&) const = default;
};

}  // namespace twinwalk
