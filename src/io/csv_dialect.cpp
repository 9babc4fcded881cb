#include "io/csv_dialect.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/errors.hpp"
#include "io/text_parsing.hpp"

namespace twinwalk {
namespace {

using Records = std::span<const Record>;

std::size_t count_numbers(const Record& record) {
  return std::ranges::count_if(record.fields, is_number_in_any_locale);
}

struct RecordSample {
  char delimiter = ' ';
  std::vector<Record> records;
  std::size_t width = 0;         // the most frequent field count
  std::size_t number_count = 0;  // numeric fields in a typical record of that width
  std::size_t count_text_fields() const { return width - number_count; }
};

RecordSample read_sample(std::string_view text, char delimiter) {
  constexpr std::size_t kMaxRecords = 100;
  constexpr std::ptrdiff_t kTargetBytes = 1 << 18;
  constexpr std::ptrdiff_t kMaxBytes = 64 * kTargetBytes;
  constexpr std::size_t kMinRecords = 8;
  RecordSample sample{delimiter};
  Scanner scanner(text, delimiter);
  std::map<std::size_t, std::vector<std::size_t>> rows_by_width;
  for (Record record;
       sample.records.size() < kMaxRecords && scanner.read_nonblank_record(record);) {
    if (count_numbers(record) > 0)
      rows_by_width[record.fields.size()].push_back(sample.records.size());
    sample.records.push_back(record);
    const std::ptrdiff_t bytes_read = scanner.cursor - text.data();
    if (bytes_read > kMaxBytes ||
        (bytes_read > kTargetBytes && sample.records.size() >= kMinRecords))
      break;
  }
  std::size_t max_row_count = 0;
  for (const auto& [width, rows] : rows_by_width) {
    if (rows.size() < max_row_count) continue;
    max_row_count = rows.size();
    sample.width = width;
    sample.number_count = count_numbers(sample.records[rows[max_row_count / 2]]);
  }
  return sample;
}

// Returns the sample of the delimiter that yields the most numeric fields. Spaces also occur inside
// names, so they are chosen only if they yield fewer text fields.
RecordSample detect_delimiter(std::string_view text) {
  RecordSample best;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (delimiter != ' ' && text.substr(0, 1 << 20).find(delimiter) == std::string_view::npos)
      continue;
    RecordSample sample = read_sample(text, delimiter);
    const bool is_better = delimiter == ' '
                               ? sample.number_count >= best.number_count &&
                                     sample.count_text_fields() < best.count_text_fields()
                               : sample.number_count > best.number_count && sample.width > 1;
    if (is_better || (delimiter == ' ' && best.number_count == 0)) best = std::move(sample);
  }
  return best;
}

// Returns the index of the first numeric record. Titles and comments precede it.
std::size_t find_first_numeric_record(const RecordSample& sample) {
  const Records records = sample.records;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    const std::size_t number_count = count_numbers(record);
    const std::size_t field_count = record.fields.size();
    const bool is_regular = field_count == sample.width && number_count >= sample.number_count;
    if (is_regular) return i;
    const bool is_above_header = i + 1 < records.size() && count_numbers(records[i + 1]) == 0 &&
                                 records[i + 1].fields.size() >= sample.width;
    const bool is_word2vec_header = i == 0 && field_count == 2 && sample.width > 2 &&
                                    sample.count_text_fields() == 1 &&
                                    record.fields[1] == std::to_string(sample.number_count);
    if (number_count == 0 || is_above_header || is_word2vec_header || record.is_comment()) continue;
    if (2 * number_count > field_count || (field_count == sample.width && sample.delimiter != ' '))
      return i;
  }
  return 0;
}

// Whether the first numeric record is a header, such as the ",0,1,2" that pandas writes.
bool is_numeric_header(const std::string& source, Records records, const LoadOptions& options) {
  if (records.size() < 2) return false;
  const Record& first = records.front();
  std::size_t number_count = 0;
  bool is_consecutive = true;  // 0, 1, 2...
  bool has_known_header = false;
  for (std::size_t j = 0; j < first.fields.size(); ++j) {
    const std::string& field = first.fields[j];
    if (is_number_in_any_locale(field)) {
      is_consecutive = is_consecutive && field == std::to_string(number_count++);
    } else if (!field.empty() && classify_header(field) != HeaderKind::other) {
      const bool recurs_below = std::ranges::any_of(records.subspan(1), [&](const Record& record) {
        return classify_header(record.get_field(j)) == classify_header(field);
      });
      has_known_header = has_known_header || !recurs_below;
    }
  }
  const auto has_empty_first_field = [](const Record& record) { return record.fields[0].empty(); };
  const bool has_empty_corner = has_empty_first_field(first) &&
                                std::ranges::none_of(records.subspan(1), has_empty_first_field);
  const bool may_be_header = std::ranges::none_of(first.fields, [](const std::string& field) {
    return is_number_in_any_locale(field) && !is_integer_literal(field);
  });
  if (has_known_header ||
      (has_empty_corner && may_be_header && is_integer_literal(records[1].fields[0])))
    return true;
  if (has_empty_corner && !is_number_in_any_locale(records[1].fields[0])) return may_be_header;
  if (!is_consecutive || number_count < 2) return false;

  const bool has_integers_below =
      std::ranges::any_of(records.subspan(1), [&](const Record& record) {
        return std::ranges::count_if(record.fields, is_integer_literal) >
               static_cast<std::ptrdiff_t>(first.fields.size() - number_count);
      });
  if (!has_integers_below) return true;
  if (options.kind.value_or(Kind::vectors) != Kind::vectors) return false;
  if (number_count < first.fields.size() && is_number_in_any_locale(records[1].fields.back()) &&
      !is_number_in_any_locale(first.fields.back())) {
    return true;
  }
  // Ranked lists may also begin with 0, 1, 2, but their second row begins with 1.
  if (number_count >= 6 && records[1].fields[0] != "1") return true;
  throw_input_error("{}, line {}: {} may be a header or a data row; choose with `header=yes` or no",
                    source, first.line, quote_text(first.text));
}

void detect_decimal_mark(const std::string& source, Records records, TableLayout& layout) {
  const std::string* ambiguous_field = nullptr;
  std::size_t line = 0;
  bool has_integers = false;
  std::size_t point_count = 0;
  std::size_t comma_count = 0;
  for (const Record& record : records) {
    for (const TableColumn& column : layout.columns) {
      if (column.role != ColumnRole::feature) continue;
      const std::string& field = record.get_field(column.index);
      has_integers = has_integers || is_integer_literal(field);
      const std::optional<double> with_point = parse_number(field, '.', true);
      const std::optional<double> with_comma = parse_number(field, ',', true);
      point_count += with_point && !with_comma;
      comma_count += with_comma && !with_point;
      if (!ambiguous_field && with_point && with_comma && std::abs(*with_point - *with_comma) > 0) {
        ambiguous_field = &field;
        line = record.line;
      }
    }
  }
  layout.allow_grouping = point_count + comma_count > 0;
  layout.decimal_mark = layout.allow_grouping ? (comma_count > point_count ? ',' : '.')
                                              : (layout.delimiter == ';' ? ',' : '.');
  if (layout.allow_grouping || !ambiguous_field) return;
  // The only evidence is values such as 1.234 or 1,234.
  const char mark = ambiguous_field->find(',') != std::string::npos ? ',' : '.';
  if (mark == layout.decimal_mark) return;
  if (mark == '.' && !has_integers) {
    layout.decimal_mark = '.';
    return;
  }
  throw_input_error(
      "{}, line {}: {} may have a decimal mark or a thousands separator; choose with "
      "`decimal=point` or comma",
      source, line, quote_text(*ambiguous_field));
}

// Parses `record` as the header of the data that begins at `first_data_record`. Returns false
// unless it has a field for each column.
bool parse_header(const Record& record, const Record& first_data_record, std::size_t width,
                  TableLayout& layout) {
  std::vector<std::string> headers = record.fields;
  if (headers[0].starts_with('#') && (headers[0].size() > 1 || layout.delimiter == ' ')) {
    headers[0].erase(0, headers[0].find_first_not_of("# "));  // as numpy.savetxt writes it
    if (headers[0].empty()) headers.erase(headers.begin());
  }
  if (headers.size() + 1 == width && headers.size() > 1 && record.raw_field_count < width) {
    headers.insert(headers.begin(), "");  // R writes no header for its row names
  }
  if (headers.size() < width && headers.size() > 1 && record.raw_field_count >= width)
    headers.resize(width);
  if (headers.size() < width || headers.size() > std::max(width, first_data_record.raw_field_count))
    return false;
  layout.header = record.fields;
  for (std::string& header : headers)
    layout.columns.push_back({layout.columns.size(), std::move(header)});
  return true;
}

}  // namespace

TableLayout detect_table_layout(const std::string& source, std::string_view text,
                                const LoadOptions& options) {
  const RecordSample sample = detect_delimiter(text);
  if (sample.records.empty()) throw_input_error("{} is empty", source);
  if (sample.number_count == 0) {
    throw_input_error(
        "{} has no rows of numbers; if it holds ranked lists of names, add `kind=neighbors`",
        source);
  }
  const Records records = sample.records;
  TableLayout layout{.delimiter = sample.delimiter};
  std::size_t first = find_first_numeric_record(sample);
  const std::optional<bool> header = options.table.header;
  const auto parse_preceding_header = [&] {
    return first > 0 && first < records.size() &&
           parse_header(records[first - 1], records[first], sample.width, layout);
  };
  if (header != false && !parse_preceding_header() &&
      (header || is_numeric_header(source, records.subspan(first), options))) {
    if (++first == records.size()) throw_input_error("{} has a header but no items", source);
    if (!parse_preceding_header()) {
      throw_input_error("{}, line {}: the header has {} fields for {} columns", source,
                        records[first - 1].line, records[first - 1].fields.size(), sample.width);
    }
  }
  while (layout.columns.size() < sample.width) layout.columns.push_back({layout.columns.size()});
  layout.skipped_line_count = first - (layout.header.empty() ? 0 : 1);
  layout.body = text.substr(records[first].text.data() - text.data());
  layout.first_line = records[first].line;

  assign_column_roles(source, records.subspan(first), options, !layout.header.empty(),
                      layout.columns);
  if (options.table.decimal) {
    layout.decimal_mark = *options.table.decimal;
    layout.allow_grouping = true;
  } else {
    detect_decimal_mark(source, records.subspan(first), layout);
  }
  return layout;
}

}  // namespace twinwalk
