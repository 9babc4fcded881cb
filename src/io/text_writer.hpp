#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "twinwalk/core/matrix.hpp"
#include "twinwalk/io/output_file.hpp"

// Formatting that the writers of text files share.
namespace twinwalk {

/// Returns `text` as a CSV field: quoted if necessary, and with an apostrophe before a formula.
std::string escape_csv_field(std::string_view text);

/// Returns `text` with line breaks and tabs replaced by spaces.
std::string remove_line_breaks(std::string_view text);

/// Appends the shortest decimal representation that parses back to `value`.
void append_number(std::string& text, float value);
void append_number(std::string& text, Id value);

/// Writes the text that format_row(row, text) appends for each row, in row order. Rows are
/// formatted in parallel, in chunks whose size depends on `values_per_row`.
void write_rows(OutputFile& file, std::size_t row_count, std::size_t values_per_row,
                const std::function<void(std::size_t, std::string&)>& format_row);

}  // namespace twinwalk
