#include "twinwalk/io/qrels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "io/formats.hpp"
#include "io/item_finder.hpp"
#include "io/text_parsing.hpp"

namespace twinwalk {
namespace {

// The header or the first judgment must be within this many non-empty lines.
constexpr std::size_t kMaxLeadingLines = 8;
constexpr std::size_t kBeirFieldCount = 3;
constexpr std::size_t kTrecFieldCount = 4;

struct QrelsLayout {
  char delimiter = ' ';
  std::size_t field_count = kTrecFieldCount;
  std::size_t query_column = 0;
  std::size_t document_column = 2;
  std::size_t grade_column = 3;
  std::size_t header_line = 0;  // 0 if there is no header
};

std::optional<double> parse_grade(std::string_view text) {
  return parse_number(text, text.find(',') == std::string_view::npos ? '.' : ',');
}

// Returns the index of the only field that starts with one of `prefixes`, ignoring case.
std::optional<std::size_t> find_unique_column(const Record& header,
                                              std::initializer_list<std::string_view> prefixes) {
  const auto matches = [&](const std::string& field) {
    const std::string name = to_lower_case(field);
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  };
  if (std::ranges::count_if(header.fields, matches) != 1) return std::nullopt;
  return std::ranges::find_if(header.fields, matches) - header.fields.begin();
}

// Returns the layout that `record` implies if it is a header or a judgment.
std::optional<QrelsLayout> match_layout(const Record& record, char delimiter) {
  const std::size_t count = record.fields.size();
  if ((count == kBeirFieldCount || count == kTrecFieldCount) && parse_grade(record.fields.back())) {
    return QrelsLayout{delimiter, count, 0, count - 2, count - 1};
  }
  const auto query = find_unique_column(record, {"query", "qid", "topic"});
  const auto document = find_unique_column(record, {"corpus", "doc", "item", "pid"});
  const auto grade = find_unique_column(record, {"score", "rel", "grade", "label"});
  if (!query || !document || !grade || parse_grade(record.fields.back())) return std::nullopt;
  return QrelsLayout{delimiter, count, *query, *document, *grade, record.line};
}

// Returns the TREC layout if no leading line matches any, so that parsing reports the first line.
QrelsLayout detect_layout(std::string_view text) {
  // Whitespace is last, because the other delimiters allow spaces within and around a field.
  std::array scanners{Scanner(text, '\t'), Scanner(text, ';'), Scanner(text, ','),
                      Scanner(text, ' ')};
  Record record;
  for (std::size_t line = 0; line < kMaxLeadingLines; ++line) {
    for (Scanner& scanner : scanners) {
      while (scanner.read_nonblank_record(record) && record.is_comment()) record.fields.clear();
      if (record.fields.empty()) continue;
      if (const auto layout = match_layout(record, scanner.delimiter)) return *layout;
    }
  }
  return {};
}

std::vector<QrelRecord> parse_records(const InputFile& file) {
  const std::string_view text = get_text(file);
  const QrelsLayout layout = detect_layout(text);
  std::vector<QrelRecord> records;
  Scanner scanner(text, layout.delimiter);
  for (Record record; scanner.read_nonblank_record(record);) {
    check_cancelled();
    const std::size_t line = record.line;
    if (line <= layout.header_line || record.is_comment()) continue;
    // A TREC file may mix tabs and spaces.
    if (layout.delimiter == '\t' && layout.field_count == kTrecFieldCount &&
        record.raw_field_count < kTrecFieldCount) {
      Scanner(record.text, ' ').read_record(record);
    }
    std::vector<std::string>& fields = record.fields;
    if (fields.size() != layout.field_count) {
      throw_input_error(
          "{}, line {}: found {} fields, expected {}; qrels have the columns 'query iteration "
          "document grade' or 'query-id corpus-id score'",
          file.name(), line, fields.size(), layout.field_count);
    }
    const std::optional<double> grade = parse_grade(fields[layout.grade_column]);
    if (!grade) {
      throw_input_error("{}, line {}: the grade {} is not a number", file.name(), line,
                        quote_text(fields[layout.grade_column]));
    }
    records.push_back({std::move(fields[layout.query_column]),
                       std::move(fields[layout.document_column]), *grade, line});
  }
  return records;
}

// Maps one column of keys to ids. Unlike ItemFinder, it accepts keys that match no item, and gives
// each distinct one its own negative id.
class KeyResolver {
 public:
  // `noun` is "query" or "document"; `parameter` is the one that supplies their names.
  KeyResolver(const Items& items, std::span<const QrelRecord> records,
              std::string QrelRecord::* column, std::string_view noun, std::string_view parameter)
      // A removed item's name is treated like any other name that matches no item.
      : items_{.count = items.count, .names = items.names, .by = items.resolve_key_kind()},
        finder_(items_),
        noun_(noun),
        parameter_(parameter) {
    std::vector<std::string> keys(records.size());
    std::ranges::transform(records, keys.begin(), column);
    finder_.select_key_kind(keys);
  }

  Id resolve_key(const std::string& key, const std::string& location) {
    if (key.empty()) throw_input_error("{}: the {} is empty", location, noun_);
    if (finder_.is_key(key)) {
      has_match_ = true;
      return finder_.get(key, location);
    }
    if (finder_.key_kind() == KeyKind::row && parse_row_number(key).value_or(-1) < 0) {
      throw_input_error(
          "{}: the {} {} is not a row number{}", location, noun_, quote_text(key),
          items_.by && !items_.names.empty() ? ", which `by=row` requires" : format_hint());
    }
    if (unmatched_ids_.empty()) first_unmatched_key_ = key;
    return unmatched_ids_
        .try_emplace(normalize_label(key), -1 - static_cast<Id>(unmatched_ids_.size()))
        .first->second;
  }

  // Throws InputError if no key matched; otherwise logs the keys that did not, with `consequence`.
  void report_unmatched_keys(const std::string& source, std::string_view consequence) const {
    if (unmatched_ids_.empty()) return;
    const bool by_name = finder_.key_kind() == KeyKind::name;
    const std::string summary =
        fmt::format("{} key matches {}", noun_,
                    by_name ? "a name" : fmt::format("a row number below {}", items_.count));
    if (!has_match_) {
      throw_input_error("{}: no {} (the first is {}){}", source, summary,
                        quote_text(first_unmatched_key_), format_hint());
    }
    log_message(fmt::format("{}: {} {} keys, such as {}, {}{}", source, unmatched_ids_.size(),
                            noun_, quote_text(first_unmatched_key_), consequence,
                            items_.names.empty() ? format_hint() : ""));
  }

 private:
  std::string format_hint() const {
    if (items_.names.empty()) return fmt::format("; if the keys are names, pass {}", parameter_);
    return finder_.key_kind() == KeyKind::name ? "" : ", and no key is a name";
  }

  Items items_;
  ItemFinder finder_;
  std::string_view noun_;
  std::string_view parameter_;
  std::map<std::string, Id> unmatched_ids_;
  std::string first_unmatched_key_;
  bool has_match_ = false;
};

}  // namespace

std::vector<Qrel> resolve_qrels(std::span<const QrelRecord> records, const std::string& source,
                                const Items& queries, const Items& items) {
  if (records.empty()) throw_input_error("{} has no judgments", source);
  KeyResolver query_resolver(queries, records, &QrelRecord::query, "query", "`query_names`");
  KeyResolver item_resolver(items, records, &QrelRecord::document, "document", "`names`");
  std::map<std::pair<Id, Id>, double> grades;
  std::vector<Qrel> qrels;
  for (const QrelRecord& record : records) {
    const std::string location =
        record.line == 0 ? source : fmt::format("{}, line {}", source, record.line);
    if (!std::isfinite(record.grade)) {
      throw_input_error("{}: the grade is {}, expected a finite number", location, record.grade);
    }
    const Id query = query_resolver.resolve_key(record.query, location);
    if (query < 0) continue;
    const Id item = item_resolver.resolve_key(record.document, location);
    const auto [entry, inserted] = grades.try_emplace({query, item}, record.grade);
    if (inserted) qrels.push_back({query, std::max(item, kNoItem), record.grade});
    if (entry->second != record.grade) {
      throw_input_error("{}: query {} and document {} have grade {} here, but {} earlier", location,
                        quote_text(record.query), quote_text(record.document), record.grade,
                        entry->second);
    }
  }
  query_resolver.report_unmatched_keys(source, "match no query and are ignored");
  item_resolver.report_unmatched_keys(source,
                                      "are not in the collection and count as missed if relevant");
  return qrels;
}

std::vector<Qrel> read_qrels(const InputFile& file, const Items& queries, const Items& items) {
  return resolve_qrels(parse_records(open_and_detect_format(file).file), file.name(), queries,
                       items);
}

std::vector<Qrel> read_qrels(const std::filesystem::path& path, const Items& queries,
                             const Items& items) {
  return read_qrels(InputFile(path), queries, items);
}

}  // namespace twinwalk
