#pragma once

#include <string_view>

#include "twinwalk/core/dataset.hpp"

// Each check throws InputError unless its condition holds. `name` names the data in the message.
namespace twinwalk {

/// The shape is not empty, and its indices fit in an Id.
void check_size(std::size_t rows, std::size_t cols, std::string_view name);

/// Every value is finite; with `reject_zero_rows`, no row is all zeros either.
void check_finite(const MatrixView<float>& values, bool reject_zero_rows, std::string_view name);

/// Every entry is finite and, unless `allow_negative`, at least 0.
void check_entries(const SparseMatrix& values, bool allow_negative, std::string_view name);

/// A square matrix does not look like a kind other than `options.kind`, or than vectors if unset.
void check_apparent_kind(const MatrixView<float>& values, const DataOptions& options);

/// No distance is below 0 by more than rounding error.
void check_distances(const MatrixView<float>& values, std::string_view name);

/// A neighbor table has valid ids and values, in the order that `has_similarities` implies.
void check_table(const MatrixView<Id>& ids, const MatrixView<float>& values, bool has_similarities,
                 std::string_view name);

/// Returns whether most rows are 1000 times nearer to each other than to the origin, so that
/// rounding to float may have lost their differences. True for a single row, which may be a query.
bool has_large_offset(const MatrixView<float>& rows);

}  // namespace twinwalk
