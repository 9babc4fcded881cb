#include "twinwalk/io/items.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/errors.hpp"
#include "io/item_finder.hpp"
#include "io/list_file.hpp"

namespace twinwalk {
namespace {

using Strings = std::vector<std::string>;
constexpr std::size_t kEntireLine = SIZE_MAX;  // a column index that selects the entire line
constexpr std::size_t kMaxPreambleLines = 8;

const std::string& get_field(const ListFile::Row& row, std::size_t column) {
  static const std::string empty;
  if (column == kEntireLine) return row.text;
  return column < row.fields.size() ? row.fields[column] : empty;
}

// Returns the values of `column` in the non-blank rows.
Strings get_column_values(const ListFile& list_file, std::size_t column) {
  Strings values;
  for (const ListFile::Row& row : list_file.rows) {
    if (!row.fields.empty()) values.push_back(get_field(row, column));
  }
  return values;
}

std::size_t count_distinct(std::span<const std::string> strings) {
  return std::unordered_set<std::string_view>(strings.begin(), strings.end()).size();
}

bool is_number(const std::string& text) { return parse_number(text).has_value(); }

// Whether the first `preamble_size` values differ from the others as a header or a title does.
bool is_preamble(const ListFile& list_file, std::span<const std::string> values,
                 std::size_t preamble_size) {
  const auto body = values.subspan(preamble_size);
  const std::string& last = values[preamble_size - 1];
  if (preamble_size > kMaxPreambleLines || !list_file.headers.empty() || !list_file.is_text)
    return false;
  if (last.starts_with('#') && !body[0].starts_with('#')) return true;
  if (std::ranges::all_of(body,
                          [&](const auto& value) { return is_number(value) != is_number(last); })) {
    return true;
  }
  std::size_t nonblank_count = 0;
  const auto first_body_row = std::ranges::find_if(list_file.rows, [&](const ListFile::Row& row) {
    return nonblank_count == preamble_size || (nonblank_count += !row.fields.empty(), false);
  });
  const bool is_unique =
      std::ranges::find(body, last) == body.end() && 2 * count_distinct(body) <= body.size();
  return first_body_row->fields.empty() || (is_unique && !is_number(last));
}

// Returns one value per item, in row order. Blank rows count as items only if that gives `count`
// values.
Strings read_in_row_order(const ListFile& list_file, std::size_t column, std::size_t count,
                          std::string_view value_name) {
  Strings values = get_column_values(list_file, column);
  if (values.empty()) throw_input_error("{} has no {}", list_file.source, value_name);
  if (values.size() == count) return values;
  if (values.size() > count && count > 0 && is_preamble(list_file, values, values.size() - count)) {
    return {values.end() - count, values.end()};
  }
  if (count > 0 && list_file.rows.size() != count) {
    throw_input_error("{} has {} {} for {} items", list_file.source, values.size(), value_name,
                      count);
  }
  values.clear();
  for (const ListFile::Row& row : list_file.rows) values.push_back(get_field(row, column));
  return values;
}

// Turns a file of one line, such as "3, 5, 8", into one value per row. Returns whether it did.
bool transpose_single_row(ListFile& list_file) {
  const auto is_nonblank = [](const ListFile::Row& row) { return !row.fields.empty(); };
  if (std::ranges::count_if(list_file.rows, is_nonblank) != 1 || list_file.width == 1 ||
      !list_file.headers.empty())
    return false;
  const ListFile::Row row = *std::ranges::find_if(list_file.rows, is_nonblank);
  Record record{.fields = row.fields};
  if (list_file.delimiter == ' ') Scanner(row.text, ' ').read_record(record);
  list_file.width = 1;
  list_file.rows.clear();
  for (const std::string& field : record.fields)
    list_file.rows.push_back({row.line, field, {field}});
  return true;
}

// Returns the key kind that a column header declares. Headers such as "id", "item" and "index" are
// used for both kinds, so they declare none.
std::optional<KeyKind> parse_declared_kind(std::string_view header) {
  const std::string text = to_lower_case(header);
  if (text == "name" || text == "names") return KeyKind::name;
  if (text.starts_with("row") && classify_header(text) == HeaderKind::index) return KeyKind::row;
  return std::nullopt;
}

// Returns the column of keys: that of names, unless the items are addressed by row number and a
// column declares row numbers.
std::size_t find_key_column(const ListFile& list_file, const Items& items) {
  const auto rows = std::ranges::find(list_file.headers, KeyKind::row, parse_declared_kind);
  if (rows != list_file.headers.end() && items.resolve_key_kind() == KeyKind::row) {
    return rows - list_file.headers.begin();
  }
  return list_file.find_column(HeaderKind::name)
      .value_or(list_file.find_column(HeaderKind::index).value_or(0));
}

// Returns the key kind that `column` declares, if it matters because the items have names.
std::optional<KeyKind> get_declared_kind(const ListFile& list_file, std::size_t column,
                                         const Items& items) {
  if (column == kEntireLine && list_file.width == 1) column = 0;
  if (items.names.empty() || column >= list_file.headers.size()) return std::nullopt;
  return parse_declared_kind(list_file.headers[column]);
}

// Whether the `keys` of a data frame's index column are row numbers, as they are if they list every
// row once. Throws InputError if they are also the items' names, in another order.
bool is_row_index(const ListFile& list_file, std::span<const std::string> keys,
                  const Items& items) {
  const ItemFinder by_row(items, KeyKind::row);
  const auto is_row = [&](const std::string& key) { return by_row.is_key(key); };
  if (keys.size() != items.count || count_distinct(keys) != keys.size() ||
      !std::ranges::all_of(keys, is_row)) {
    return false;
  }
  const ItemFinder by_name(items, KeyKind::name);
  const auto is_name = [&](const std::string& key) { return by_name.is_key(key); };
  const auto conflict = std::ranges::find_if(
      keys, [&](const std::string& key) { return by_name.find(key) != by_row.find(key); });
  if (conflict != keys.end() && std::ranges::all_of(keys, is_name)) {
    throw_input_error(
        "{}: the key {} could be a name or a row number; choose with `by=name` or `by=row`",
        list_file.source, quote_text(*conflict));
  }
  return true;
}

// Returns the rows from the first item on, or all rows if those above it may be intended as items.
std::span<const ListFile::Row> skip_preamble(const ListFile& list_file, std::size_t key_index,
                                             const ItemFinder& finder) {
  const auto is_item = [&](const ListFile::Row& row) {
    return finder.is_key(get_field(row, key_index));
  };
  const auto first = std::ranges::find_if(list_file.rows, is_item);
  if (first == list_file.rows.end() || !list_file.headers.empty()) return list_file.rows;
  const bool has_numeric_keys = is_number(get_field(*first, key_index));
  const bool has_preamble =
      std::all_of(list_file.rows.begin(), first, [&](const ListFile::Row& row) {
        return row.fields.empty() || row.text.starts_with('#') ||
               (key_index != kEntireLine && row.fields.size() < list_file.width) ||
               (has_numeric_keys && !is_number(get_field(row, key_index)));
      });
  return {has_preamble ? first : list_file.rows.begin(), list_file.rows.end()};
}

Strings read_labels_by_key(const ListFile& list_file, std::size_t key_index,
                           std::size_t label_index, const ItemFinder& finder, std::size_t count,
                           bool allow_missing) {
  std::vector<const ListFile::Row*> rows(count == 0 ? list_file.rows.size() : count);
  for (const ListFile::Row& row : skip_preamble(list_file, key_index, finder)) {
    if (row.fields.empty() ||
        (row.text.starts_with('#') && !finder.is_key(get_field(row, key_index))))
      continue;
    if (row.fields.size() != list_file.width) {
      throw_input_error("{}: {} values where other rows have {}", list_file.get_location(row),
                        row.fields.size(), list_file.width);
    }
    const ListFile::Row*& assigned_row =
        rows[finder.get(get_field(row, key_index), list_file.get_location(row))];
    if (assigned_row != nullptr &&
        get_field(*assigned_row, label_index) != get_field(row, label_index)) {
      throw_input_error("{}: {} is labeled {} here, but {} in an earlier row",
                        list_file.get_location(row), quote_text(get_field(row, key_index)),
                        quote_text(get_field(row, label_index)),
                        quote_text(get_field(*assigned_row, label_index)));
    }
    assigned_row = &row;
  }
  while (count == 0 && !rows.empty() && rows.back() == nullptr) rows.pop_back();
  Strings labels;
  for (const ListFile::Row* row : rows) {
    if (row == nullptr && !allow_missing)
      throw_input_error("{} has no label for row {}", list_file.source, labels.size());
    labels.push_back(row != nullptr ? get_field(*row, label_index) : "");
  }
  return labels;
}

Strings extract_labels(ListFile list_file, const Items& items, bool allow_missing) {
  if (!allow_missing && items.count != 1) transpose_single_row(list_file);
  const auto read_column = [&](std::size_t column) {
    Strings labels = read_in_row_order(list_file, column, items.count, "labels");
    if (allow_missing)
      std::ranges::replace_if(labels, [](auto& text) { return normalize_label(text) == "-1"; }, "");
    return labels;
  };
  if (list_file.width == 1) return read_column(kEntireLine);

  const std::optional<std::size_t> label_column = list_file.find_column(HeaderKind::label);
  const bool has_no_key_column = label_column && !list_file.find_column(HeaderKind::name) &&
                                 !list_file.find_column(HeaderKind::index);
  const std::size_t key_index = find_key_column(list_file, items);
  // Without a label header, the labels are next to the last column that may hold keys.
  const std::size_t last_key = list_file.find_column(HeaderKind::name).value_or(key_index);
  const std::size_t label_index =
      label_column.value_or(last_key + 1 < list_file.width ? last_key + 1 : last_key - 1);
  if (has_no_key_column && (label_index == 0 || list_file.width > 2))
    return read_column(label_index);
  if (!label_column && list_file.width - last_key > 2) {
    throw_input_error("{} has {} columns; give the label column the header 'label'",
                      list_file.source, list_file.width);
  }

  const Strings keys = get_column_values(list_file, key_index);
  std::optional<KeyKind> declared_kind = get_declared_kind(list_file, key_index, items);
  if (!declared_kind && !items.by && !items.names.empty() && key_index < list_file.headers.size() &&
      classify_header(list_file.headers[key_index]) == HeaderKind::index &&
      is_row_index(list_file, keys, items)) {
    declared_kind = KeyKind::row;
  }
  const Items unnamed_items{.count = list_file.rows.size(), .by = items.by};
  ItemFinder finder(items.count == 0 ? unnamed_items : items, declared_kind);
  finder.select_key_kind(keys);
  const std::size_t found_count =
      std::ranges::count_if(keys, [&](auto& key) { return finder.find(key).has_value(); });
  const bool covers_all_items = keys.size() >= items.count;
  if (covers_all_items && 2 * count_distinct(keys) <= keys.size() + 1 && !allow_missing) {
    return read_column(label_column.value_or(kEntireLine));  // labels such as "Smith, John"
  }
  if (items.names.empty() && covers_all_items && found_count < keys.size() && !allow_missing) {
    // The items have no names to match, so only the order of the lines can assign the labels.
    const auto to_sort_key = [](const std::string& key) { return parse_number(key).value_or(-1); };
    if (std::ranges::is_sorted(keys, {}, to_sort_key) &&
        (found_count == 0 || std::ranges::find(keys, "0") == keys.end())) {
      return read_column(label_index);
    }
  }
  return read_labels_by_key(list_file, key_index, label_index, finder, items.count, allow_missing);
}

Strings normalize_labels(Strings labels) {
  for (std::string& label : labels) label = normalize_label(std::move(label));
  return labels;
}

}  // namespace

KeyKind parse_key_kind(std::string_view text) {
  constexpr std::string_view kChoices[] = {"name", "row"};
  return static_cast<KeyKind>(find_choice("`by`", text, kChoices));
}

bool has_numeric_name(std::span<const std::string> names) {
  return std::ranges::any_of(names, [](const std::string& name) {
    // The digit excludes "true", "nan" and "inf", which parse_number accepts.
    return name.find_first_of("0123456789") != std::string::npos && is_number(name);
  });
}

std::optional<KeyKind> Items::resolve_key_kind() const {
  if (by) return by;
  if (names.empty()) return KeyKind::row;
  if (has_numeric_name(names) || has_numeric_name(removed_names)) return KeyKind::name;
  return std::nullopt;
}

std::string Items::get_name(Id item) const {
  return names.empty() ? std::to_string(item) : names[item];
}

Strings read_names(const OpenedFile& opened, std::size_t count) {
  const ListFile list_file = read_list_file(opened, true);
  std::size_t column = kEntireLine;
  if (list_file.width > 1 && !list_file.headers.empty()) {
    column = list_file.find_column(HeaderKind::name)
                 .value_or(list_file.find_column(HeaderKind::index) == 0 ? 1 : 0);
  }
  Strings names = count == 0 ? get_column_values(list_file, column)
                             : read_in_row_order(list_file, column, count, "names");
  const auto blank = std::ranges::find(names, "");
  if (blank != names.end())
    throw_input_error("{} has no name for row {}", list_file.source, blank - names.begin());
  return names;
}

Strings read_labels(const OpenedFile& opened, const Items& items, bool allow_missing) {
  return normalize_labels(extract_labels(read_list_file(opened, false), items, allow_missing));
}

std::vector<Id> read_item_list(const OpenedFile& opened, const Items& items) {
  ListFile list_file = read_list_file(opened, true);
  ItemFinder finder(items);
  const auto are_all_keys = [&](std::size_t column) {
    const Strings keys = get_column_values(list_file, column);
    finder.select_key_kind(keys);
    return std::ranges::all_of(keys, [&](auto& key) { return finder.is_key(key); });
  };
  std::size_t column = kEntireLine;
  // An unknown name such as "photo 17" or "17 Main Street" must not be split into a row number and
  // other text.
  bool may_have_preamble = true;
  if (list_file.width > 1 && !list_file.headers.empty()) {
    column = find_key_column(list_file, items);
    if (list_file.headers[column].empty()) ++column;  // skip the pandas index
  } else if (!are_all_keys(kEntireLine)) {
    may_have_preamble = !transpose_single_row(list_file) || items.names.empty();
    const auto has_delimiter = [&](const std::string& name) {
      return name.find(list_file.delimiter) != std::string::npos;
    };
    const bool lines_may_be_names =
        items.by != KeyKind::row && std::ranges::any_of(items.names, has_delimiter);
    if (list_file.width > 1 && list_file.delimiter != ':' && are_all_keys(0) &&
        !(lines_may_be_names && finder.key_kind() == KeyKind::row)) {
      if (are_all_keys(1)) {
        throw_input_error(
            "{} has {} columns that may be items; keep one, or give it the header 'item'",
            list_file.source, list_file.width);
      }
      column = 0;
    }
  }
  if (const auto kind = get_declared_kind(list_file, column, items))
    finder = ItemFinder(items, kind);
  finder.select_key_kind(get_column_values(list_file, column));
  std::vector<Id> rows;
  for (const ListFile::Row& row : may_have_preamble
                                      ? skip_preamble(list_file, column, finder)
                                      : std::span<const ListFile::Row>(list_file.rows)) {
    if (row.fields.empty() || (row.text.starts_with('#') && !finder.is_key(get_field(row, column))))
      continue;
    rows.push_back(finder.get(get_field(row, column), list_file.get_location(row)));
  }
  return rows;
}

Strings read_names(const std::filesystem::path& path, std::optional<std::size_t> count) {
  return read_names(open_and_detect_format(path), count.value_or(0));
}

Strings read_labels(const std::filesystem::path& path, const Items& items) {
  return read_labels(open_and_detect_format(path), items, false);
}

Strings read_known_labels(const std::filesystem::path& path, const Items& items) {
  return read_labels(open_and_detect_format(path), items, true);
}

std::vector<Id> read_item_list(const std::filesystem::path& path, const Items& items) {
  return read_item_list(open_and_detect_format(path), items);
}

std::vector<Id> find_items(std::span<const std::string> keys, const Items& items,
                           const std::string& source) {
  ItemFinder finder(items);
  finder.select_key_kind(keys);
  std::vector<Id> found;
  found.reserve(keys.size());
  for (const std::string& key : keys) found.push_back(finder.get(key, source));
  return found;
}

std::vector<Judgment> read_judgments(const std::filesystem::path& path, const Items& queries,
                                     const Items& items) {
  const ListFile list_file = read_list_file(open_and_detect_format(path), false);
  if (list_file.width != 3)
    throw_input_error("{} must have the three columns query, item and grade", list_file.source);
  ItemFinder query_finder(queries);
  ItemFinder item_finder(items);
  query_finder.select_key_kind(get_column_values(list_file, 0));
  item_finder.select_key_kind(get_column_values(list_file, 1));
  std::vector<Judgment> judgments;
  for (const ListFile::Row& row : skip_preamble(list_file, 0, query_finder)) {
    if (row.fields.empty()) continue;
    constexpr std::string_view kGrades[] = {"easy", "hard", "junk"};
    const std::string location = list_file.get_location(row);
    judgments.push_back(
        {query_finder.get(get_field(row, 0), location),
         item_finder.get(get_field(row, 1), location),
         static_cast<Grade>(find_choice(location + ": the grade", get_field(row, 2), kGrades))});
  }
  return judgments;
}

Classes encode_labels(std::span<const std::string> labels, Strings known_classes) {
  Classes classes{.names = std::move(known_classes)};
  std::unordered_map<std::string, Id> id_by_label{{"", kNoItem}};
  for (Id i = 0; i < std::ssize(classes.names); ++i) id_by_label.try_emplace(classes.names[i], i);
  for (const std::string& label : labels) {
    const auto [entry, inserted] =
        id_by_label.try_emplace(label, static_cast<Id>(classes.names.size()));
    if (inserted) classes.names.push_back(label);
    classes.ids.push_back(entry->second);
  }
  return classes;
}

}  // namespace twinwalk
