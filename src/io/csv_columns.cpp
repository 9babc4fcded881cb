#include "io/csv_columns.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "core/errors.hpp"
#include "core/parallel.hpp"

namespace twinwalk {
namespace {

using Records = std::span<const Record>;

constexpr std::size_t kMaxProfiledRows = 5000;

// The thresholds at which an integer column is reported as possible ids or labels.
struct IdColumnThresholds {
  // How many columns at each end of the table are tested. A larger value reports more columns.
  std::size_t edge_column_count = 2;
  // The largest number of integer columns that stand out among real-valued ones. A larger value
  // reports more columns.
  std::size_t max_integer_columns = 3;
  // The row counts below which each pattern may be chance. A larger value reports fewer columns.
  std::size_t min_rows_consecutive = 5;
  std::size_t min_rows_sorted = 12;
  std::size_t min_rows_class_like = 20;
  // Class-like columns are features if more than one column in this many is class-like. A larger
  // value reports fewer columns.
  std::size_t columns_per_class_like = 10;
};
constexpr IdColumnThresholds kThresholds;

struct ColumnProfile {
  bool is_constant = false;
  bool is_integer = false;
  bool is_consecutive = false;  // each value is the previous one plus 1
  bool is_sorted = false;
  bool is_class_like = false;  // the values cover a range from 0 or 1 about uniformly
};

// `values` holds every `stride`-th row of a column.
ColumnProfile profile_column(std::span<const float> values, std::size_t stride) {
  const auto is_integer = [](float value) { return value == std::floor(value); };
  if (!std::ranges::all_of(values, is_integer)) return {};
  const auto [min_value, max_value] = std::ranges::minmax(values);
  const auto is_not_successor = [&](float previous, float value) {
    return value != previous + static_cast<float>(stride);
  };
  ColumnProfile profile{
      .is_constant = min_value == max_value,
      .is_integer = true,
      .is_consecutive = std::ranges::adjacent_find(values, is_not_successor) == values.end()};
  // A feature that is nearly always 0 may be sorted by chance, so the minimum must fill less than
  // 70% of the rows.
  profile.is_sorted = std::ranges::is_sorted(values) &&
                      10 * std::ranges::count(values, min_value) < 7 * std::ssize(values);
  if (!profile.is_constant && (min_value == 0 || min_value == 1) &&
      max_value <= static_cast<float>(values.size())) {
    std::vector<std::size_t> histogram(static_cast<std::size_t>(max_value - min_value) + 1);
    for (const float value : values) ++histogram[static_cast<std::size_t>(value - min_value)];
    // Every value must have at least a third of the mean frequency.
    profile.is_class_like = 3 * std::ranges::min(histogram) * histogram.size() >= values.size();
  }
  return profile;
}

std::vector<ColumnProfile> profile_columns(const MatrixView<float>& values) {
  const std::size_t stride = (values.rows() + kMaxProfiledRows - 1) / kMaxProfiledRows;
  std::vector<ColumnProfile> profiles(values.cols());
  parallel_for(values.cols(), 16, [&](std::size_t begin, std::size_t end) {
    Matrix<float> columns(end - begin, (values.rows() + stride - 1) / stride);
    for (std::size_t i = 0; i < columns.cols(); ++i) {
      for (std::size_t j = begin; j < end; ++j) columns(j - begin, i) = values(i * stride, j);
    }
    for (std::size_t j = begin; j < end; ++j)
      profiles[j] = profile_column(columns.row(j - begin), stride);
  });
  return profiles;
}

// Returns "pixel0" for "pixel12", and "" for a header without a digit.
std::string get_header_stem(const std::string& header) {
  const std::size_t digit = header.find_first_of("0123456789");
  return digit == std::string::npos ? "" : header.substr(0, digit) + "0";
}

// Whether `field` is like "12%" or "$3.50", which is intended as a number and must not be read as a
// name.
bool is_number_with_unit(std::string field) {
  for (const std::string_view symbol :
       {"%", "$", "€", "£", "¥", "(", ")", "[", "]", "'", " ", "\u00A0"}) {
    for (std::size_t at = 0; (at = field.find(symbol)) != std::string::npos;)
      field.erase(at, symbol.size());
  }
  return is_number_in_any_locale(field);
}

TableColumn& find_column(const std::string& source, const std::string& key,
                         std::span<TableColumn> columns) {
  for (TableColumn& column : columns) {
    if (!key.empty() && column.header == key) return column;
  }
  std::ptrdiff_t index = 0;
  const auto result = std::from_chars(key.data(), key.data() + key.size(), index);
  if (index < 0) index += std::ssize(columns);
  if (result.ec != std::errc() || result.ptr != key.data() + key.size() || index < 0 ||
      index >= std::ssize(columns)) {
    throw_input_error("{} has no column {}; give a header, or an index from 0 to {}", source,
                      quote_text(key), columns.size() - 1);
  }
  return columns[index];
}

ColumnRole infer_role(const TableColumn& column, bool has_header, Records records) {
  std::size_t nonempty_count = 0;
  std::size_t number_count = 0;
  std::size_t integer_count = 0;
  for (const Record& record : records) {
    const std::string& field = record.get_field(column.index);
    nonempty_count += !field.empty();
    number_count += is_number_in_any_locale(field) || is_number_with_unit(field);
    integer_count += is_integer_literal(field);
  }
  const bool is_numeric = 2 * number_count >= nonempty_count;
  switch (has_header ? classify_header(column.header) : HeaderKind::other) {
    case HeaderKind::label:
      return ColumnRole::label;
    case HeaderKind::name:
      return ColumnRole::name;
    case HeaderKind::index:
      if (nonempty_count > 0 && integer_count == nonempty_count) return ColumnRole::index;
      break;
    case HeaderKind::other:
      break;
  }
  if (nonempty_count == 0 && column.header.empty()) return ColumnRole::blank;
  return is_numeric ? ColumnRole::feature : ColumnRole::text;
}

}  // namespace

std::string TableColumn::describe() const {
  return header.empty() ? fmt::format("column {}", index) : "column " + quote_text(header);
}

void assign_column_roles(const std::string& source, Records records, const LoadOptions& options,
                         bool has_header, std::span<TableColumn> columns) {
  // The column headers of a square matrix are item names, whatever their text.
  const bool is_square_matrix = options.kind.value_or(Kind::vectors) != Kind::vectors;
  for (TableColumn& column : columns) {
    const bool use_header = has_header && (!is_square_matrix || column.index == 0);
    column.role = infer_role(column, use_header, records);
  }
  const TableOptions& table = options.table;
  const auto set_role = [&](const std::string& key, ColumnRole role) {
    TableColumn& column = find_column(source, key, columns);
    column.role = role;
    column.is_explicit = true;
  };
  for (const std::string& key : table.feature_columns) {
    if (key != "all") {
      set_role(key, ColumnRole::feature);
      continue;
    }
    for (TableColumn& column : columns) column.is_explicit = column.role == ColumnRole::feature;
  }
  for (const std::string& key : table.ignore_columns) set_role(key, ColumnRole::ignored);
  if (!table.name_column.empty()) set_role(table.name_column, ColumnRole::name);
  if (!table.label_column.empty()) set_role(table.label_column, ColumnRole::label);
}

void check_features(const std::string& source, std::span<const TableColumn> features,
                    const MatrixView<float>& values) {
  const std::size_t n = values.rows();
  const std::size_t d = features.size();
  if (n < 3 || d < 2) return;
  const std::vector<ColumnProfile> profiles = profile_columns(values);
  std::map<std::string, std::size_t> count_by_stem;
  std::size_t real_count = 0;
  std::size_t integer_count = 0;
  std::size_t class_like_count = 0;
  for (std::size_t j = 0; j < d; ++j) {
    const ColumnProfile& profile = profiles[j];
    real_count += !profile.is_integer;
    integer_count += profile.is_integer && !profile.is_constant;
    class_like_count += profile.is_class_like;
    ++count_by_stem[get_header_stem(features[j].header)];
  }

  for (std::size_t j = 0; j < d; ++j) {
    const TableColumn& column = features[j];
    const ColumnProfile& profile = profiles[j];
    const std::string stem = get_header_stem(column.header);
    const bool has_header = !column.header.empty();
    const bool is_near_edge =
        j < kThresholds.edge_column_count || j + kThresholds.edge_column_count >= d;
    // pandas numbers its columns regardless of their contents, so "0", "1", "2" is not a series.
    const bool in_series = stem.size() > 1 && count_by_stem[stem] > 1;
    if (column.is_explicit || !profile.is_integer || profile.is_constant || in_series) continue;

    const char* reason = nullptr;
    if (is_near_edge && profile.is_consecutive && n >= kThresholds.min_rows_consecutive) {
      reason = "holds consecutive integers";
    } else if ((is_near_edge || !has_header) && integer_count <= kThresholds.max_integer_columns &&
               real_count >= integer_count) {
      reason = "holds only integers, unlike the other columns";
    } else if (is_near_edge && has_header && stem.empty() && d > 4 && count_by_stem[""] <= 2) {
      reason = "holds integers and has a header unlike the other columns";
    } else if (is_near_edge && profile.is_sorted && n >= kThresholds.min_rows_sorted) {
      reason = "holds integers in ascending order";
    } else if (is_near_edge && profile.is_class_like && n >= kThresholds.min_rows_class_like &&
               class_like_count <= 1 + d / kThresholds.columns_per_class_like) {
      reason = "holds uniformly distributed integers, unlike the other columns";
    }
    if (reason == nullptr) continue;
    throw_input_error(
        "{0}: {1} {2}, so it may be ids or labels; set its role with `name_column={3}`, "
        "`label_column={3}`, `ignore_columns={3}` or `feature_columns={3}`",
        source, column.describe(), reason, column.get_key());
  }
}

}  // namespace twinwalk
