#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/core/error.hpp"
#include "twinwalk/io/input_file.hpp"

// What the readers of text share: records, fields, numbers and column headers.
namespace twinwalk {

/// Returns the contents without a byte-order mark. Throws InputError if the file is not text.
std::string_view get_text(const InputFile& file);

/// One row of a text file.
struct Record {
  std::size_t line = 0;   ///< 1-based
  std::string_view text;  ///< the raw text, without the line terminator
  /// Trimmed and unquoted, without trailing empty fields; empty for a blank row.
  std::vector<std::string> fields;
  std::size_t raw_field_count = 0;  ///< includes trailing empty fields

  /// Returns the field in `column`, or "" if the record is shorter.
  const std::string& get_field(std::size_t column) const;

  /// Whether the record begins with a # that is not a spreadsheet error value, such as #N/A or
  /// #DIV/0!.
  bool is_comment() const {
    return text.starts_with('#') && !text.starts_with("#N/A") && !text.starts_with("#NAME?") &&
           !fields[0].ends_with('!');
  }
};

/// Thrown by Scanner, which cannot put the file's name in the message.
struct LineTooLongError : InputError {
  using InputError::InputError;
};

/// Splits text into records as in RFC 4180, with LF, CRLF or CR line terminators. The delimiter ' '
/// matches any run of spaces and tabs, and '\n' makes each line one field.
struct Scanner {
  const char* cursor;
  const char* end;
  char delimiter;
  std::size_t line = 1;

  Scanner(std::string_view text, char delimiter)
      : cursor(text.data()), end(text.data() + text.size()), delimiter(delimiter) {}

  /// Reads the next record; returns false at the end of the text.
  bool read_record(Record& record);
  /// Like read_record, but skips blank rows.
  bool read_nonblank_record(Record& record);

  /// Reads up to the next delimiter or line terminator.
  void read_field(std::string& field);

  bool at_line_end() const { return cursor == end || *cursor == '\n' || *cursor == '\r'; }
  void skip_blanks() {
    while (cursor != end && (*cursor == ' ' || (*cursor == '\t' && delimiter != '\t'))) ++cursor;
  }
  void skip_line_end() {
    if (cursor != end) cursor += *cursor == '\r' && cursor + 1 != end && cursor[1] == '\n' ? 2 : 1;
    ++line;
  }

 private:
  bool read_quoted(std::string& field);
};

/// Parses a number with `decimal_mark`, or "true" or "false" as 1 or 0. If `allow_grouping`, it may
/// have thousands separators.
std::optional<double> parse_number(std::string_view text, char decimal_mark = '.',
                                   bool allow_grouping = false);

/// Whether `text` is a number with either decimal mark, with or without thousands separators.
bool is_number_in_any_locale(const std::string& text);

/// Whether `text` consists only of digits and minus signs.
bool is_integer_literal(std::string_view text);

/// Parses an integer from -1 to the largest row number, in any notation, such as "3.0e0".
std::optional<int> parse_row_number(std::string_view text);

/// Replaces "3.0" and "3.000e+00" by "3", and no-break spaces by spaces, so that labels that look
/// the same compare equal.
std::string normalize_label(std::string text);

/// Converts ASCII letters only.
std::string to_lower_case(std::string_view text);

/// Quotes `text` for a message, and truncates it if it is long.
std::string quote_text(std::string_view text);

enum class HeaderKind { other, index, name, label };

/// Returns what a column holds, by matching `header` against common column names.
HeaderKind classify_header(std::string_view header);

/// Whether a spreadsheet would evaluate `text`, without any leading apostrophes, as a formula.
bool looks_like_formula(std::string_view text);

}  // namespace twinwalk
