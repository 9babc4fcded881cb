#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "io/text_parsing.hpp"
#include "twinwalk/io/load.hpp"

// Decides which columns of a text table are features, names and labels.
namespace twinwalk {

enum class ColumnRole {
  feature,
  name,
  label,
  text,  ///< names if all values are distinct, else labels
  index,
  ignored,
  blank
};

struct TableColumn {
  std::size_t index = 0;
  std::string header;
  ColumnRole role = ColumnRole::feature;
  bool is_explicit = false;  ///< whether an option set the role

  /// Returns the value that selects this column in TableOptions.
  std::string get_key() const { return header.empty() ? std::to_string(index) : header; }
  /// Returns the description that messages use.
  std::string describe() const;
};

/// Sets the role of each of `columns` from `options`, its header and its values in `records`.
/// Throws InputError if `options` names a column that does not exist.
void assign_column_roles(const std::string& source, std::span<const Record> records,
                         const LoadOptions& options, bool has_header,
                         std::span<TableColumn> columns);

/// Throws InputError if a feature column looks like ids or labels. `features` describes the columns
/// of `values`.
void check_features(const std::string& source, std::span<const TableColumn> features,
                    const MatrixView<float>& values);

}  // namespace twinwalk
