#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/formats.hpp"
#include "io/text_parsing.hpp"

namespace twinwalk {

/// A small file of names, labels or row numbers, read from text or from an array.
struct ListFile {
  struct Row {
    std::size_t line = 0;
    std::string text;  ///< the entire line, which is the value in a single-column file
    std::vector<std::string> fields;  ///< `width` fields, or none in a blank row
  };

  std::string source;
  bool is_text = true;
  char delimiter = '\n';
  std::size_t width = 1;
  std::vector<std::string> headers;  ///< empty unless a common column name was recognized
  std::vector<Row> rows;             ///< the rows below the header, including blank ones

  /// Returns the first column whose header is of that `kind`. Of two adjacent index columns,
  /// returns the second, since the first is then pandas' own.
  std::optional<std::size_t> find_column(HeaderKind kind) const;
  /// Returns the file name and line number of `row`, for a message.
  std::string get_location(const Row& row) const;
};

/// Reads `opened` as a list. For `prefer_names`, see read_list_array.
ListFile read_list_file(const OpenedFile& opened, bool prefer_names);

}  // namespace twinwalk
