#include "io/text_parsing.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/errors.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kMaxFieldCount = 1 << 22;
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

void trim(std::string& field) {
  std::string_view text = field;
  for (std::size_t previous_size = 0; previous_size != text.size();) {
    previous_size = text.size();
    for (const std::string_view blank : {{" "}, {"\t"}, kNoBreakSpace, kByteOrderMark}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  if (text.size() != field.size()) field = std::string(text);
}

std::optional<double> parse_plain_number(std::string_view text, char decimal_mark) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.empty() || (decimal_mark == ',' && text.back() == ',')) return std::nullopt;
  double value = 0;
  const auto result = fast_float::from_chars_advanced(
      text.data(), text.data() + text.size(), value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

// Returns `text` without thousands separators, or unchanged if they do not form groups of 3 digits.
std::string remove_thousands_separators(std::string_view text, char decimal_mark) {
  std::size_t position = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const auto skip_digits = [&] {
    const std::size_t start = position;
    while (position < text.size() && is_digit(text[position])) ++position;
    return position - start;
  };
  const std::size_t leading_digit_count = skip_digits();
  if (leading_digit_count == 0 || leading_digit_count > 3 ||
      text[position - leading_digit_count] == '0')
    return std::string(text);
  std::string ungrouped(text.substr(0, position));
  const std::string_view other_mark = decimal_mark == '.' ? "," : ".";
  for (const std::string_view separator :
       {other_mark, {" "}, {"'"}, {"’"}, kNoBreakSpace, {"\u202F"}}) {
    while (text.substr(position).starts_with(separator)) {
      position += separator.size();
      if (skip_digits() != 3) return std::string(text);
      ungrouped += text.substr(position - 3, 3);
    }
  }
  return ungrouped += text.substr(position);
}

bool contains_token(std::string_view token, std::string_view token_list) {
  return token.find(' ') == std::string_view::npos &&
         token_list.find(fmt::format(" {} ", token)) != std::string_view::npos;
}

}  // namespace

std::string_view get_text(const InputFile& file) {
  std::string_view text = file.bytes();
  if (text.substr(0, 4096).find('\0') != std::string_view::npos) {
    throw_input_error(
        "{} is neither UTF-8 text nor in a known format; if it is UTF-16, save it as UTF-8",
        file.name());
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.ends_with('\x1A')) text.remove_suffix(1);
  return text;
}

const std::string& Record::get_field(std::size_t column) const {
  static const std::string empty;
  return column < fields.size() ? fields[column] : empty;
}

// A quote that is not closed at the end of a field is an ordinary character.
bool Scanner::read_quoted(std::string& field) {
  const char* const start = cursor++;
  while (cursor != end) {
    const char* quote = std::find(cursor, end, '"');
    field.append(cursor, quote);
    if (quote == end) break;
    cursor = quote + 1;
    if (cursor == end || *cursor != '"') {
      skip_blanks();
      if (!at_line_end() && *cursor != delimiter && (delimiter != ' ' || cursor == quote + 1))
        break;
      line += std::ranges::count(field, '\n');
      return true;
    }
    field += *cursor++;
  }
  cursor = start;
  return false;
}

void Scanner::read_field(std::string& field) {
  field.clear();
  skip_blanks();
  if (cursor == end || *cursor != '"' || !read_quoted(field)) {
    const char* const start = cursor;
    while (!at_line_end() && *cursor != delimiter && (delimiter != ' ' || *cursor != '\t'))
      ++cursor;
    field.assign(start, cursor);
  }
  if (field.empty() || (is_digit(field.front()) && is_digit(field.back()))) return;
  trim(field);
  if (field.starts_with('\'') && looks_like_formula(field)) field.erase(0, 1);
}

bool Scanner::read_record(Record& record) {
  if (cursor == end) return false;
  const char* const start = cursor;
  record.line = line;
  record.fields.clear();
  for (bool has_more_fields = true; has_more_fields;) {
    if (record.fields.size() == kMaxFieldCount) {
      throw LineTooLongError(
          fmt::format("line {}: more than the limit of {} values", line, kMaxFieldCount));
    }
    read_field(record.fields.emplace_back());
    if (delimiter == ' ') skip_blanks();
    has_more_fields = !at_line_end();
    if (has_more_fields && delimiter != ' ') ++cursor;
  }
  record.text = {start, cursor};
  record.raw_field_count = record.fields.size();
  while (!record.fields.empty() && record.fields.back().empty()) record.fields.pop_back();
  skip_line_end();
  return true;
}

bool Scanner::read_nonblank_record(Record& record) {
  while (read_record(record)) {
    if (!record.fields.empty()) return true;
  }
  return false;
}

std::optional<double> parse_number(std::string_view text, char decimal_mark, bool allow_grouping) {
  if (const auto value = parse_plain_number(text, decimal_mark)) return value;
  if (text.size() > 64) return std::nullopt;
  constexpr std::string_view kMinus = "\u2212";
  std::string normalized = to_lower_case(text);
  if (normalized == "true" || normalized == "false") return normalized == "true" ? 1 : 0;
  if (normalized.starts_with(kMinus)) normalized.replace(0, kMinus.size(), "-");
  return parse_plain_number(
      allow_grouping ? remove_thousands_separators(normalized, decimal_mark) : normalized,
      decimal_mark);
}

bool is_number_in_any_locale(const std::string& text) {
  return parse_number(text, '.', true) || parse_number(text, ',', true);
}

bool is_integer_literal(std::string_view text) {
  return !text.empty() && text.find_first_not_of("-0123456789") == std::string_view::npos;
}

std::optional<int> parse_row_number(std::string_view text) {
  const std::optional<double> value = parse_plain_number(text, '.');
  if (!value || !(*value >= -1 && *value <= std::numeric_limits<int>::max()) ||
      *value != std::floor(*value)) {
    return std::nullopt;
  }
  return static_cast<int>(*value);
}

std::string normalize_label(std::string text) {
  for (std::size_t position = 0;
       (position = text.find(kNoBreakSpace, position)) != std::string::npos;)
    text.replace(position, kNoBreakSpace.size(), " ");
  const auto integer = text.find('.') != std::string::npos ? parse_row_number(text) : std::nullopt;
  return integer ? std::to_string(*integer) : std::move(text);
}

std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string quote_text(std::string_view text) {
  return fmt::format("'{:.60}{}'", text, text.size() > 60 ? "..." : "");
}

HeaderKind classify_header(std::string_view header) {
  std::string token = to_lower_case(header);
  if (token.empty() || token.starts_with("unnamed: ")) return HeaderKind::index;
  if (header.size() > 2 && (header.ends_with("Id") || header.ends_with("ID")) &&
      header[header.size() - 3] >= 'a') {
    token.insert(token.size() - 2, "_");
  }
  std::ranges::replace_if(token, [](char c) { return c == ' ' || c == '-' || c == '.'; }, '_');
  constexpr std::string_view kLabelHeaders =
      " label labels class classes category target cluster group species identity truth gnd ";
  const std::string_view first_token = std::string_view(token).substr(0, token.find('_'));
  const std::string_view last_token = std::string_view(token).substr(token.rfind('_') + 1);
  const bool has_id_suffix = contains_token(last_token, " id ids name names index idx no number ");
  if (contains_token(last_token, " label labels class ") || contains_token(token, kLabelHeaders) ||
      (has_id_suffix && contains_token(first_token, kLabelHeaders))) {
    return HeaderKind::label;
  }
  if (contains_token(token, " index idx row rows level_0 # no nr row_number "))
    return HeaderKind::index;
  if (contains_token(last_token, " id ids name names ") ||
      contains_token(token,
                     " item items file files filename filenames path image key uuid seed seeds ")) {
    return HeaderKind::name;
  }
  return HeaderKind::other;
}

bool looks_like_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  if (text.empty() || std::string_view("=+-@\t\r\n").find(text[0]) == std::string_view::npos) {
    return false;
  }
  const std::optional<double> value = parse_plain_number(text, '.');
  return !value || !std::isfinite(*value);
}

}  // namespace twinwalk
