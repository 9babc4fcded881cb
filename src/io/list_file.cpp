#include "io/list_file.hpp"

#include <algorithm>
#include <map>

#include "core/errors.hpp"
#include "core/memory.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kMaxTitleLines = 8;
// The number of lines from which the delimiter is detected.
constexpr std::size_t kSampledLines = 200;

ListFile convert_array(const Array& array) {
  const bool is_vector = array.rows() == 1 || array.cols() == 1;
  ListFile list_file{
      .source = array.source, .is_text = false, .width = is_vector ? 1 : array.cols()};
  if (list_file.width > 2) {
    throw_input_error("{} holds {} × {} values, expected a list", array.source, array.rows(),
                      array.cols());
  }
  const std::vector<std::string> strings = array.to_strings();
  for (auto first = strings.begin(); first != strings.end(); first += list_file.width) {
    list_file.rows.push_back({list_file.rows.size(), *first, {first, first + list_file.width}});
  }
  return list_file;
}

// Returns the most frequent field count above 1, or 1 if more than half of the lines have a single
// field.
std::size_t find_modal_width(std::string_view text, char delimiter) {
  std::map<std::size_t, std::size_t> line_count_by_width;
  std::size_t line_count = 0;
  Scanner scanner(text, delimiter);
  for (Record record; line_count < kSampledLines && scanner.read_nonblank_record(record);
       ++line_count)
    ++line_count_by_width[record.raw_field_count];
  if (2 * line_count_by_width[1] > line_count) return 1;
  line_count_by_width.erase(1);
  return line_count_by_width.empty()
             ? 1
             : std::ranges::max_element(line_count_by_width, {}, [](auto& entry) {
                 return entry.second;
               })->first;
}

// Splits UDLF's "name:class", where the name may contain colons, or "name label", where the label
// may contain spaces.
std::vector<std::string> split_in_two(const std::string& line, char delimiter) {
  const std::size_t position = delimiter == ':' ? line.rfind(':') : line.find(' ');
  if (position == std::string::npos) return {line};
  return {line.substr(0, position),
          line.substr(std::min(line.find_first_not_of(' ', position + 1), line.size()))};
}

void drop_empty_columns(ListFile& list_file) {
  for (std::size_t j = list_file.width; j-- > 0 && list_file.width > 1;) {
    const auto has_value = [&](const ListFile::Row& row) {
      return j < row.fields.size() && !row.fields[j].empty();
    };
    if (std::ranges::any_of(list_file.rows, has_value)) continue;
    --list_file.width;
    for (ListFile::Row& row : list_file.rows) {
      if (j < row.fields.size()) row.fields.erase(row.fields.begin() + j);
      if (list_file.width == 1 && row.fields.size() == 1) row.text = row.fields[0];
    }
  }
}

// Moves the header row, if there is one, to `headers`. It contains a common column name that,
// unlike a label such as "group", does not recur in its column.
void extract_header(ListFile& list_file) {
  std::size_t nonblank_count = 0;
  for (auto row = list_file.rows.begin();
       row != list_file.rows.end() && nonblank_count < kMaxTitleLines; ++row) {
    if (row->fields.empty()) continue;
    ++nonblank_count;
    if (row->fields.size() != list_file.width) continue;
    const bool is_space_delimited = list_file.delimiter == ' ';
    std::size_t known_header_count = 0;
    for (std::size_t j = 0; j < list_file.width; ++j) {
      const std::string& field = row->fields[j];
      if ((field.empty() && j > 0) || classify_header(field) == HeaderKind::other) continue;
      known_header_count +=
          std::none_of(row + 1, list_file.rows.end(), [&](const ListFile::Row& other) {
            return j < other.fields.size() && !other.fields[j].empty() &&
                   !parse_number(other.fields[j]) &&
                   classify_header(other.fields[j]) == classify_header(field);
          });
    }
    // In "7,target", "target" is a label, since headers are not numbers.
    if (known_header_count < (is_space_delimited ? list_file.width : 1) ||
        parse_number(row->fields[0]))
      continue;
    if (nonblank_count > 1 &&
        !std::all_of(list_file.rows.begin(), row, [&](const ListFile::Row& above) {
          return above.fields.empty() || above.text.find_first_of(" :#=") != std::string::npos ||
                 row[-1].fields.empty() || (list_file.width > 1 && above.fields.back().empty());
        })) {
      continue;
    }
    list_file.headers = row->fields;
    list_file.rows.erase(list_file.rows.begin(), row + 1);
    return;
  }
}

}  // namespace

std::optional<std::size_t> ListFile::find_column(HeaderKind kind) const {
  const auto found = std::ranges::find(headers, kind, classify_header);
  if (kind == HeaderKind::index && found != headers.end() && found + 1 != headers.end() &&
      classify_header(found[1]) == kind) {
    return found + 1 - headers.begin();
  }
  return found == headers.end() ? std::nullopt : std::optional(found - headers.begin());
}

std::string ListFile::get_location(const Row& row) const {
  return fmt::format("{}, {} {}", source, is_text ? "line" : "row", row.line);
}

ListFile read_list_file(const OpenedFile& opened, bool prefer_names) {
  if (const std::optional<Array> array = read_list_array(opened, prefer_names))
    return convert_array(*array);
  const std::string_view text = get_text(opened.file);
  ListFile list_file{.source = opened.file.name()};
  require_memory(160.0 * static_cast<double>(std::ranges::count(text, '\n')) +
                     4.0 * static_cast<double>(text.size()),
                 "reading " + list_file.source + " as a list",
                 "check that it is the intended file");
  for (const char delimiter : {'\t', ';', ',', '|', ':', ' '}) {
    list_file.width = find_modal_width(text, delimiter);
    if (list_file.width == 1) continue;
    list_file.delimiter = delimiter;
    break;
  }
  const bool has_two_columns = list_file.delimiter == ':' || list_file.delimiter == ' ';
  if (has_two_columns) list_file.width = 2;

  Scanner scanner(text, has_two_columns ? '\n' : list_file.delimiter);
  for (Record record; scanner.read_record(record);) {
    ListFile::Row& row = list_file.rows.emplace_back(ListFile::Row{record.line});
    if (record.fields.empty()) continue;
    Scanner(record.text, '\n').read_field(row.text);
    row.fields =
        has_two_columns ? split_in_two(row.text, list_file.delimiter) : std::move(record.fields);
    if (row.fields.size() < list_file.width)
      row.fields.resize(
          std::min(list_file.width, std::max(row.fields.size(), record.raw_field_count)));
  }
  if (list_file.width < 100) drop_empty_columns(list_file);
  extract_header(list_file);
  // Detect a single header above labels that contain spaces, such as "label" above "golden
  // retriever".
  if (list_file.headers.empty() && has_two_columns && !list_file.rows.empty()) {
    ListFile single_column = list_file;
    single_column.width = 1;
    single_column.delimiter = '\n';
    for (ListFile::Row& row : single_column.rows)
      row.fields.assign(row.fields.empty() ? 0 : 1, row.text);
    extract_header(single_column);
    if (!single_column.headers.empty()) return single_column;
  }
  return list_file;
}

}  // namespace twinwalk
