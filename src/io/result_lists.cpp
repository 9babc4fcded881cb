#include "twinwalk/io/result_lists.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/errors.hpp"
#include "io/list_file.hpp"

namespace twinwalk {
namespace {

std::optional<std::size_t> find_column(const ListFile& list_file, const std::string& key,
                                       const std::string& default_header) {
  const auto match = std::ranges::find(
      list_file.headers, to_lower_case(key.empty() ? default_header : key), to_lower_case);
  if (match != list_file.headers.end()) return match - list_file.headers.begin();
  if (key.empty()) return std::nullopt;
  const auto index = static_cast<std::size_t>(parse_row_number(key).value_or(-1));
  if (index >= list_file.width)
    throw_input_error("{} has no column {}", list_file.source, quote_text(key));
  return index;
}

}  // namespace

ItemQueries read_item_queries(const std::filesystem::path& path, const ListColumns& columns,
                              std::size_t count) {
  ListFile list_file = read_list_file(open_and_detect_format(path), false);
  std::erase_if(list_file.rows, [](const ListFile::Row& row) { return row.fields.empty(); });
  // In a single column, spaces and colons are part of the queries.
  if (list_file.delimiter == ' ' || list_file.delimiter == ':') {
    const bool is_single_column =
        list_file.headers.size() < 2 && columns.rank.empty() &&
        (list_file.rows.size() != count + 1 || list_file.rows[0].fields.size() < 2);
    for (ListFile::Row& row : list_file.rows)
      row.fields = is_single_column ? std::vector{row.text} : row.fields;
    list_file.width = is_single_column ? 1 : 2;
  }
  // The row before the last `count` rows is the header. Rows above it are skipped only if it
  // contains the query column's name.
  if (list_file.headers.empty() && list_file.rows.size() > count) {
    const auto header = list_file.rows.end() - static_cast<std::ptrdiff_t>(count) - 1;
    const std::string query = to_lower_case(columns.query.empty() ? "query" : columns.query);
    if (header == list_file.rows.begin()
            ? !parse_number(header->text)
            : std::ranges::count(header->fields, query, to_lower_case) > 0) {
      list_file.headers = header->fields;
      list_file.rows.erase(list_file.rows.begin(), header + 1);
    }
  }
  if (list_file.rows.size() != count) {
    throw_input_error("{} has {} rows for {} items", list_file.source, list_file.rows.size(),
                      count);
  }
  const std::optional<std::size_t> query = find_column(list_file, columns.query, "query");
  const std::optional<std::size_t> rank = find_column(list_file, columns.rank, "rank");
  if (!query && list_file.width > 1) {
    throw_input_error("{} has no column named 'query'; select the query column with `query_column`",
                      list_file.source);
  }

  ItemQueries result;
  for (ListFile::Row& row : list_file.rows) {
    row.fields.resize(list_file.width);
    result.queries.push_back(normalize_label(row.fields[query.value_or(0)]));
    if (!rank) continue;
    const std::optional<double> value = parse_number(row.fields[*rank]);
    if (!value || !std::isfinite(*value)) {
      throw_input_error("{}: the rank {} is not a number", list_file.get_location(row),
                        quote_text(row.fields[*rank]));
    }
    result.ranks.push_back(*value);
  }
  return result;
}

}  // namespace twinwalk
