#include <algorithm>
#include <numeric>

#include "core/buffer.hpp"
#include "core/errors.hpp"
#include "core/indices.hpp"
#include "core/prefetch.hpp"
#include "core/top_k.hpp"
#include "twinwalk/core/sparse.hpp"

namespace twinwalk {
namespace {

// A stable counting sort by row of the entries that visit(emit) lists.
template <class Visit>
SparseMatrix group_by_row(std::size_t rows, std::size_t cols, const Visit& visit) {
  SparseMatrix result{.cols = cols, .offsets = std::vector<std::size_t>(rows + 1)};
  visit([&](Id row, Id, double) { ++result.offsets[row + 1]; });
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  result.columns.resize(result.offsets.back());
  result.values.resize(result.offsets.back());
  std::vector<std::size_t> next = result.offsets;
  visit([&](Id row, Id column, double value) {
    result.columns[next[row]] = column;
    result.values[next[row]++] = value;
  });
  return result;
}

}  // namespace

SparseMatrix SparseMatrix::from_entries(std::size_t rows, std::size_t cols,
                                        std::span<const SparseEntry> entries) {
  SparseMatrix matrix = group_by_row(rows, cols, [&](const auto& emit) {
    for (const auto& [i, j, value] : entries) {
      if (static_cast<std::size_t>(i) >= rows || static_cast<std::size_t>(j) >= cols) {
        throw_input_error("row {}, column {} is outside a {} × {} matrix", i, j, rows, cols);
      }
      emit(i, j, value);
    }
  });
  // Sorts each row by column and sums duplicate entries, in place.
  std::vector<Key> keys;
  std::vector<double> values;
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    values.assign(matrix.row_values(i).begin(), matrix.row_values(i).end());
    keys.resize(values.size());
    for (Key e = 0; e < keys.size(); ++e) keys[e] = Key(matrix.row_columns(i)[e]) << 32 | e;
    if (keys.size() > 1) sort_keys(keys);
    matrix.offsets[i] = count;
    for (const Key key : keys) {
      const auto column = static_cast<Id>(key >> 32);
      if (count > matrix.offsets[i] && matrix.columns[count - 1] == column) {
        matrix.values[count - 1] += values[get_key_item(key)];
      } else {
        matrix.columns[count] = column;
        matrix.values[count++] = values[get_key_item(key)];
      }
    }
  }
  matrix.offsets.back() = count;
  matrix.columns.resize(count);
  matrix.values.resize(count);
  return matrix;
}

void SparseMatrix::check(std::string_view name) const {
  if (offsets.empty() || offsets[0] != 0 || !std::ranges::is_sorted(offsets) ||
      offsets.back() != columns.size() || values.size() != columns.size()) {
    throw_input_error(
        "{} has {} offsets, {} columns and {} values; offsets must ascend from 0 to both counts",
        name, offsets.size(), columns.size(), values.size());
  }
  for (std::size_t i = 0; i < rows(); ++i) {
    for (Id previous = -1; const Id j : row_columns(i)) {
      if (static_cast<std::size_t>(j) >= cols) {
        throw_input_error("{}, row {}: column {} is outside [0, {})", name, i, j, cols);
      }
      if (j <= previous) {
        throw_input_error("{}, row {}: column {} follows {}; columns must ascend", name, i, j,
                          previous);
      }
      previous = j;
    }
  }
}

double SparseMatrix::at(std::size_t i, Id j) const {
  const std::span<const Id> row = row_columns(i);
  const auto found = std::ranges::lower_bound(row, j);
  return found != row.end() && *found == j ? row_values(i)[found - row.begin()] : 0;
}

template <class T>
Matrix<T> SparseMatrix::dense() const {
  Matrix<T> result(rows(), cols);
  for (std::size_t i = 0; i < rows(); ++i) {
    for (std::size_t e = offsets[i]; e < offsets[i + 1]; ++e) result(i, columns[e]) = T(values[e]);
  }
  return result;
}

template Matrix<float> SparseMatrix::dense() const;
template Matrix<double> SparseMatrix::dense() const;

std::vector<double> SparseMatrix::diagonal() const {
  std::vector<double> entries(rows());
  parallel_for(rows(), 2048, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) entries[i] = at(i, static_cast<Id>(i));
  });
  return entries;
}

std::vector<double> SparseMatrix::compute_row_sums() const {
  std::vector<double> sums(rows());
  parallel_for(rows(), 4096, [&](std::size_t i, std::size_t end) {
    for (; i < end; ++i) sums[i] = std::reduce(row_values(i).begin(), row_values(i).end());
  });
  return sums;
}

SparseMatrix SparseMatrix::transpose() const {
  return group_by_row(cols, rows(), [&](const auto& emit) {
    for (std::size_t i = 0; i < rows(); ++i) {
      for (std::size_t e = offsets[i]; e < offsets[i + 1]; ++e) emit(columns[e], Id(i), values[e]);
    }
  });
}

SparseMatrix SparseMatrix::extract_submatrix(std::span<const Id> nodes) const {
  detail::check_row_indices(nodes, std::min(rows(), cols), "the sparse matrix");
  // Binary search for a few nodes, so that many small components do not cost O(cols) each.
  const bool is_sorted = std::ranges::is_sorted(nodes);
  const bool use_table = nodes.size() * 64 >= cols || !is_sorted;
  const std::vector<Id> table = use_table ? invert_index_map(nodes, cols) : std::vector<Id>();
  const auto find_new_index = [&](Id node) {
    if (use_table) return table[node];
    const auto found = std::ranges::lower_bound(nodes, node);
    return found != nodes.end() && *found == node ? Id(found - nodes.begin()) : kNoItem;
  };

  const bool keeps_all = use_table && std::ranges::count(table, kNoItem) == 0;
  SparseMatrix result{.cols = nodes.size(), .offsets = std::vector<std::size_t>(nodes.size() + 1)};
  parallel_for(nodes.size(), 1024, [&](std::size_t r, std::size_t end) {
    const auto is_selected = [&](Id j) { return find_new_index(j) != kNoItem; };
    for (; r < end; ++r) {
      const std::span<const Id> row = row_columns(nodes[r]);
      result.offsets[r + 1] = keeps_all ? row.size() : std::ranges::count_if(row, is_selected);
    }
  });
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  resize_large(result.columns, result.offsets.back());
  resize_large(result.values, result.offsets.back());
  parallel_for(nodes.size(), 1024, [&](std::size_t r, std::size_t end) {
    std::vector<Key> keys;  // the new column, and the index in the old row
    for (; r < end; ++r) {
      prefetch_row(*this, nodes[std::min(r + 4, end - 1)]);
      const std::span<const Id> row = row_columns(nodes[r]);
      keys.resize(std::max(keys.size(), row.size()));
      std::size_t count = 0;
      for (std::size_t e = 0; e < row.size(); ++e) {
        const Id column = find_new_index(row[e]);
        keys[count] = Key(column) << 32 | e;
        count += column != kNoItem ? 1 : 0;
      }
      if (!is_sorted) sort_keys({keys.data(), count});
      const double* old_values = row_values(nodes[r]).data();
      for (std::size_t e = result.offsets[r]; const Key key : std::span(keys).first(count)) {
        result.columns[e] = static_cast<Id>(key >> 32);
        result.values[e++] = old_values[get_key_item(key)];
      }
    }
  });
  return result;
}

}  // namespace twinwalk
