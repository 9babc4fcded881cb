#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv_columns.hpp"
#include "twinwalk/io/load.hpp"

namespace twinwalk {

/// The format of a text table, as detected from its first rows.
struct TableLayout {
  char delimiter = ',';
  char decimal_mark = '.';
  bool allow_grouping = false;  ///< numbers may have thousands separators
  std::string_view body;        ///< the text from the first data row on
  std::size_t first_line = 1;
  std::size_t skipped_line_count = 0;  ///< non-blank lines above the table
  std::vector<std::string> header;     ///< the raw header fields; empty if there is no header
  std::vector<TableColumn> columns;
};

/// Detects the delimiter, header, decimal mark and column roles of `text`, where `options` does not
/// set them. Throws InputError, with a message that calls the file `source`, if they are ambiguous.
TableLayout detect_table_layout(const std::string& source, std::string_view text,
                                const LoadOptions& options);

}  // namespace twinwalk
