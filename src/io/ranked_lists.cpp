// Reads ranked lists from text.
#include <algorithm>
#include <limits>
#include <unordered_set>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "io/formats.hpp"
#include "io/item_finder.hpp"
#include "io/text_parsing.hpp"

namespace twinwalk {
namespace {

char detect_list_delimiter(std::string_view text) {
  Record record;
  Scanner scanner(text, '\n');
  std::string_view last_line;
  for (int i = 0; i < 12 && scanner.read_nonblank_record(record); ++i) last_line = record.text;
  last_line = last_line.substr(0, last_line.find_last_not_of(" \t") + 1);
  for (const char delimiter : {'\t', ';', ','}) {
    Scanner(last_line, delimiter).read_record(record);
    const std::size_t field_count = record.fields.size();
    Scanner(last_line, ' ').read_record(record);
    // A comma inside one name does not make a line of space-separated names a CSV row.
    if (field_count > 1 && (delimiter == '\t' || 4 * field_count > record.fields.size()))
      return delimiter;
  }
  return ' ';
}

// Iterates over the entries of a text file of ranked lists.
class EntryReader {
 public:
  explicit EntryReader(const InputFile& file, const TableOptions& options)
      : source_(file.name()), start_(get_text(file), detect_list_delimiter(get_text(file))) {
    Scanner scanner = start_;
    Record first;
    Record second;
    if (!scanner.read_nonblank_record(first)) throw_input_error("{} is empty", source_);
    const Scanner below_first_row = scanner;
    scanner.read_nonblank_record(second);
    if (find_rerank_header()) return;
    const auto is_number = [](const std::string& field) { return parse_number(field).has_value(); };
    has_index_column_ = first.fields[0].empty();
    const bool has_text_header = std::ranges::none_of(first.fields, is_number) &&
                                 !second.fields.empty() &&
                                 std::ranges::all_of(second.fields, is_number);
    if (options.header.value_or(has_index_column_ || has_text_header)) start_ = below_first_row;
  }

  /// Whether each row is one entry: query, rank, item and score.
  bool is_long_format() const { return is_long_format_; }

  /// Calls visit(list, rank, key, record) for each entry, in order. `list` and `rank` are 0-based.
  template <class Visitor>
  void for_each_entry(Visitor visit) const {
    Scanner scanner = start_;
    Record record;
    int last_rank = 0;
    for (std::size_t list_count = 0; scanner.read_nonblank_record(record);) {
      check_cancelled();
      if (!is_long_format_) {
        for (std::size_t j = has_index_column_; j < record.fields.size(); ++j) {
          visit(list_count, j - has_index_column_, record.fields[j], record);
        }
        ++list_count;
        continue;
      }
      std::vector<std::string> fields;
      for (const std::size_t column : columns_) {
        if (column < record.fields.size()) fields.push_back(std::move(record.fields[column]));
      }
      record.fields = std::move(fields);
      const int rank =
          record.fields.size() == 4 ? parse_row_number(record.fields[1]).value_or(0) : 0;
      if (rank != 1 && (list_count == 0 || rank != last_rank + 1)) {
        throw_input_error(
            "{}, line {}: a row needs a query, the next rank from 1, an item and a score", source_,
            record.line);
      }
      list_count += (last_rank = rank) == 1;
      visit(list_count - 1, static_cast<std::size_t>(rank - 1), record.fields[2], record);
    }
  }

 private:
  // Searches the first lines for the CSV header that write_ranking writes.
  bool find_rerank_header() {
    Scanner scanner = start_;
    Record record;
    for (int line = 0; line < 8 && !is_long_format_ && scanner.read_nonblank_record(record);
         ++line) {
      columns_.clear();
      for (const char* header : {"query", "rank", "item", "score"}) {
        columns_.push_back(std::ranges::find(record.fields, header, to_lower_case) -
                           record.fields.begin());
      }
      is_long_format_ = std::ranges::max(columns_) < record.fields.size();
    }
    if (is_long_format_) start_ = scanner;
    return is_long_format_;
  }

  std::string source_;
  std::vector<std::size_t> columns_;  // the indices of query, rank, item and score
  Scanner start_;
  bool is_long_format_ = false;
  bool has_index_column_ = false;  // each line begins with a pandas index
};

}  // namespace

Contents read_ranked_lists(const InputFile& file, const LoadOptions& options) {
  const EntryReader entries(file, options.table);
  std::vector<std::string> query_keys;
  std::vector<std::string> first_list;
  std::size_t max_length = 0;
  entries.for_each_entry(
      [&](std::size_t list, std::size_t rank, const std::string& key, const Record& record) {
        if (rank == 0)
          query_keys.resize(list + 1, entries.is_long_format() ? record.fields[0] : key);
        if (list == 0) first_list.push_back(key);
        max_length = std::max(max_length, rank + 1);
      });
  if (query_keys.empty()) throw_input_error("{} has no lists", file.name());
  const double entry_count =
      static_cast<double>(query_keys.size()) * static_cast<double>(max_length);
  if (entry_count > 1e6 + 20.0 * static_cast<double>(file.bytes().size())) {
    throw_input_error("{} has a list of {} entries, far more than the other lists", file.name(),
                      max_length);
  }
  require_memory(8 * entry_count, "reading " + file.name(), "truncate the lists");

  // Lists that begin with their query define the item names themselves.
  const std::unordered_set<std::string_view> distinct_keys(query_keys.begin(), query_keys.end());
  const auto is_row = [&](const std::string& key) {
    return parse_row_number(key).value_or(std::numeric_limits<int>::max()) < std::ssize(query_keys);
  };
  const bool are_queries_named = distinct_keys.size() == query_keys.size() &&
                                 ((options.by == KeyKind::name && options.known_names.empty()) ||
                                  !std::ranges::all_of(query_keys, is_row));
  const bool is_self_contained =
      std::ranges::all_of(first_list, [&](auto& key) { return distinct_keys.contains(key); });
  const bool defines_names = are_queries_named && is_self_contained &&
                             options.known_names.empty() && options.by != KeyKind::row;
  const Items items{.names = defines_names ? query_keys : options.known_names, .by = options.by};
  ItemFinder finder(items);
  finder.select_key_kind(first_list);

  Matrix<Id> ids(query_keys.size(), max_length, kNoItem);
  Matrix<float> scores(entries.is_long_format() ? query_keys.size() : 0, max_length);
  entries.for_each_entry([&](std::size_t list, std::size_t rank, const std::string& key,
                             const Record& record) {
    const auto get_location = [&] { return fmt::format("{}, line {}", file.name(), record.line); };
    if (const std::optional<Id> item = finder.find(key)) {
      ids(list, rank) = *item;
    } else if (parse_row_number(key) != kNoItem) {
      finder.get(key, get_location());
    }
    if (!entries.is_long_format()) return;
    const std::optional<double> score =
        parse_number(record.fields[3], record.fields[3].find(',') == std::string::npos ? '.' : ',');
    if (!score)
      throw_input_error("{}: {} is not a number", get_location(), quote_text(record.fields[3]));
    scores(list, rank) = static_cast<float>(*score);
  });

  Contents contents{.summary = fmt::format("{} ranked lists of {}{}", query_keys.size(), max_length,
                                           defines_names ? " names" : ""),
                    .ids = std::move(ids)};
  if (entries.is_long_format()) {
    contents.values = std::move(scores);
    contents.kind = Kind::similarities;
  }
  if (defines_names || (entries.is_long_format() && are_queries_named))
    contents.items.names = std::move(query_keys);
  return contents;
}

}  // namespace twinwalk
