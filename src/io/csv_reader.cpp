// Reads the rows of a text table, in parallel chunks.
#include <fast_float/fast_float.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <exception>
#include <unordered_set>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "core/validation.hpp"
#include "io/csv_dialect.hpp"
#include "io/formats.hpp"
#include "io/text_parsing.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kChunkBytes = 1 << 21;

bool is_text_column(const TableColumn& column) {
  return column.role != ColumnRole::feature && column.role != ColumnRole::ignored &&
         column.role != ColumnRole::blank;
}

struct Chunk {
  std::string_view text;
  std::size_t first_line = 0;
  std::size_t line_count = 0;
  std::size_t first_row = 0;  // the first output row that is reserved for the chunk
  std::size_t row_count = 0;
  std::vector<std::string> strings;  // the fields of the text columns, in row-major order
  std::exception_ptr error;
  bool has_overrun = false;  // a quoted field extends past the end of the chunk
};

class TableReader {
 public:
  TableReader(const InputFile& file, const LoadOptions& options)
      : file_(file), layout_(detect_table_layout(file.name(), get_text(file), options)) {
    for (const TableColumn& column : layout_.columns) {
      if (column.role == ColumnRole::feature) features_.push_back(column);
      if (is_text_column(column)) text_columns_.push_back(column);
    }
    if (features_.empty()) throw_input_error("{} has no feature columns", file.name());
  }

  const TableLayout& layout() const { return layout_; }
  const std::vector<TableColumn>& features() const { return features_; }
  const std::vector<TableColumn>& text_columns() const { return text_columns_; }

  /// Returns the features, and stores the values of each of text_columns() in `strings`.
  template <class T>
  MatrixView<T> read(std::vector<std::vector<std::string>>& strings) const {
    const std::size_t d = features_.size();
    for (std::size_t bytes = kChunkBytes;; bytes = layout_.body.size()) {
      std::vector<Chunk> chunks = split_into_chunks(bytes);
      const std::size_t row_capacity = assign_row_ranges(chunks);
      require_memory(static_cast<double>(row_capacity) *
                         static_cast<double>(sizeof(T) * d + 80 * text_columns_.size()),
                     "reading " + file_.name(),
                     "save it as a float32 .npy file, which is memory-mapped");
      const std::shared_ptr<T[]> values(new T[(row_capacity + 1) * d]);
      const auto read_chunks = [&](std::size_t begin, std::size_t) {
        read_chunk(chunks[begin], values.get() + chunks[begin].first_row * d);
      };
      parallel_for("reading", chunks.size(), 1, read_chunks);

      const auto failed_chunk = std::ranges::find_if(
          chunks, [](const Chunk& chunk) { return chunk.has_overrun || chunk.error; });
      if (failed_chunk != chunks.end() && failed_chunk->error)
        std::rethrow_exception(failed_chunk->error);
      if (failed_chunk != chunks.end()) continue;  // retry with a single chunk

      std::size_t row_count = 0;
      strings.assign(text_columns_.size(), {});
      for (Chunk& chunk : chunks) {
        if (row_count != chunk.first_row) {
          std::memmove(&values[row_count * d], &values[chunk.first_row * d],
                       sizeof(T) * chunk.row_count * d);
        }
        row_count += chunk.row_count;
        for (std::size_t k = 0; k < chunk.strings.size(); ++k) {
          strings[k % strings.size()].push_back(std::move(chunk.strings[k]));
        }
      }
      if (row_count == 0) throw_input_error("{} has no items", file_.name());
      check_shape(file_.name(), row_count, d);
      return {values.get(), row_count, d, values};
    }
  }

 private:
  std::vector<Chunk> split_into_chunks(std::size_t bytes) const {
    std::vector<Chunk> chunks;
    for (std::string_view remaining = layout_.body; !remaining.empty();) {
      const std::size_t length = std::min(remaining.find('\n', bytes), remaining.size() - 1) + 1;
      chunks.push_back({remaining.substr(0, length)});
      remaining.remove_prefix(length);
    }
    return chunks;
  }

  static std::size_t count_lines(std::string_view text) {
    std::size_t line_count = text.ends_with('\n') || text.ends_with('\r') ? 0 : 1;
    for (std::size_t cursor = 0; (cursor = text.find('\n', cursor)) != std::string_view::npos;
         ++cursor)
      ++line_count;
    for (std::size_t cursor = 0; (cursor = text.find('\r', cursor)) != std::string_view::npos;
         ++cursor) {
      line_count += !text.substr(cursor).starts_with("\r\n");
    }
    return line_count;
  }

  // Sets each chunk's first line and first row, as if every line were a row. Returns the total row
  // capacity.
  std::size_t assign_row_ranges(std::vector<Chunk>& chunks) const {
    parallel_for(chunks.size(), 1, [&](std::size_t k, std::size_t) {
      chunks[k].line_count = count_lines(chunks[k].text);
      file_.release(chunks[k].text);
    });
    std::size_t line = layout_.first_line;
    std::size_t row = 0;
    for (Chunk& chunk : chunks) {
      chunk.first_line = std::exchange(line, line + chunk.line_count);
      chunk.first_row = row;
      row += std::min(chunk.line_count, chunk.text.size() / features_.size() + 2);
    }
    return row;
  }

  template <class T>
  void read_chunk(Chunk& chunk, T* values) const {
    const char* const end = chunk.text.data() + chunk.text.size();
    Scanner scanner(layout_.body.substr(chunk.text.data() - layout_.body.data()),
                    layout_.delimiter);
    scanner.line = chunk.first_line;
    std::vector<double> row(features_.size());
    try {
      for (Record record; scanner.cursor < end;) {
        const Scanner start = scanner;
        if (!read_row_fast(scanner, row.data(), chunk.strings)) {
          chunk.strings.resize(chunk.row_count * text_columns_.size());
          (scanner = start).read_record(record);
          if (!read_row_general(record, row.data(), chunk.strings)) continue;
        }
        if (scanner.cursor > end) break;
        std::ranges::copy(row, values + chunk.row_count++ * row.size());
      }
    } catch (const InputError&) {
      chunk.error = std::current_exception();
    }
    chunk.has_overrun = scanner.cursor > end;
    file_.release(chunk.text);
  }

  // The fast path, for a well-formed row of finite, unquoted numbers. Returns false for any other
  // row.
  [[gnu::flatten]] bool read_row_fast(Scanner& scanner, double* row,
                                      std::vector<std::string>& strings) const {
    const fast_float::parse_options format(fast_float::chars_format::general, layout_.decimal_mark);
    const char delimiter = layout_.delimiter;
    if (delimiter == layout_.decimal_mark) return false;
    std::string skipped;
    for (const TableColumn& column : layout_.columns) {
      if (column.index > 0) {
        if (scanner.at_line_end() || *scanner.cursor != delimiter) return false;
        ++scanner.cursor;
      }
      if (column.role == ColumnRole::feature) {
        scanner.skip_blanks();
        // The sign is unpredictable, so it is removed without a branch. Doubles parse faster than
        // floats, and round as they do in NumPy.
        const bool is_negative = scanner.cursor != scanner.end && *scanner.cursor == '-';
        double value = 0;
        const auto result = fast_float::from_chars_advanced(scanner.cursor + is_negative,
                                                            scanner.end, value, format);
        if (result.ec != std::errc() || std::signbit(value) || !(value <= FLT_MAX)) return false;
        *row++ = value * (1 - 2 * is_negative);
        scanner.cursor = result.ptr;
      } else {
        scanner.read_field(is_text_column(column) ? strings.emplace_back() : skipped);
        if (column.role == ColumnRole::blank && !skipped.empty()) return false;
      }
    }
    const bool is_repeated_header =
        !layout_.header.empty() && !text_columns_.empty() &&
        strings[strings.size() - text_columns_.size()] == text_columns_.front().header;
    if (!scanner.at_line_end() && *scanner.cursor == delimiter) ++scanner.cursor;
    if (is_repeated_header || !scanner.at_line_end()) return false;
    scanner.skip_line_end();
    return true;
  }

  // Returns false for a blank row, a comment or a repeated header.
  bool read_row_general(Record& record, double* row, std::vector<std::string>& strings) const {
    const std::size_t width = layout_.columns.size();
    if (record.fields.empty() || record.fields == layout_.header) return false;
    const bool is_ragged = record.raw_field_count < width || record.fields.size() > width;
    if (record.is_comment() && (is_ragged || layout_.columns[0].role == ColumnRole::feature))
      return false;
    if (is_ragged) {
      throw_input_error("{}, line {}: {} values where {} have {}", file_.name(), record.line,
                        record.fields.size(),
                        record.line == layout_.first_line ? "later rows" : "earlier rows", width);
    }
    record.fields.resize(width);
    for (const TableColumn& column : layout_.columns) {
      std::string& field = record.fields[column.index];
      if (column.role == ColumnRole::feature) {
        *row++ = parse_feature(field, record.line, column);
      } else if (is_text_column(column)) {
        strings.push_back(std::move(field));
      } else if (column.role == ColumnRole::blank && !field.empty()) {
        throw_input_error("{}, line {}: {} has a value, but none in earlier rows", file_.name(),
                          record.line, column.describe());
      }
    }
    return true;
  }

  double parse_feature(const std::string& field, std::size_t line,
                       const TableColumn& column) const {
    const std::optional<double> value =
        parse_number(field, layout_.decimal_mark, layout_.allow_grouping);
    if (value && std::isfinite(static_cast<float>(*value))) return *value;
    const std::string location =
        fmt::format("{}, line {}, {}", file_.name(), line, column.describe());
    if (field.empty()) throw_input_error("{}: the value is missing", location);
    if (value)
      throw_input_error("{}: {} is not a finite float32 number", location, quote_text(field));
    if (parse_number(field, layout_.decimal_mark == '.' ? ',' : '.', true)) {
      throw_input_error("{}: {} does not use the expected decimal mark '{}'; see `decimal`",
                        location, quote_text(field), layout_.decimal_mark);
    }
    throw_input_error("{}: {} is not a number; correct it, or {}", location, quote_text(field),
                      line == layout_.first_line && layout_.header.empty()
                          ? "add `header=yes` if the line is a header"
                          : "skip the column with `ignore_columns` " + column.get_key());
  }

  const InputFile& file_;
  TableLayout layout_;
  std::vector<TableColumn> features_;
  std::vector<TableColumn> text_columns_;
};

bool are_all_distinct(const std::vector<std::string>& strings) {
  std::unordered_set<std::string_view> seen;
  return std::ranges::all_of(strings,
                             [&](const std::string& text) { return seen.insert(text).second; });
}

bool are_row_numbers(const std::vector<std::string>& strings) {
  for (std::size_t i = 0; i < strings.size(); ++i) {
    if (strings[i] != std::to_string(i)) return false;
  }
  return true;
}

// Whether the last row is a spreadsheet's sum or mean of the other rows.
bool has_totals_row(const MatrixView<float>& values,
                    const std::vector<std::vector<std::string>>& strings) {
  const std::size_t item_count = values.rows() - 1;
  const auto has_totals_label = [](const std::vector<std::string>& column) {
    const std::string text = to_lower_case(column.back());
    return text.find("total") != std::string::npos || text.starts_with("sum") || text == "mean" ||
           text == "average";
  };
  if (item_count < 2 || std::ranges::none_of(strings, has_totals_label)) return false;
  double sum = 0;
  double absolute_sum = 0;
  for (std::size_t i = 0; i < item_count; ++i) {
    sum += values(i, 0);
    absolute_sum += std::abs(values(i, 0));
  }
  const double last = values(item_count, 0);
  return std::min(std::abs(last - sum), std::abs(last * item_count - sum)) <= 1e-4 * absolute_sum;
}

// Chooses the name and label columns among the text columns, in order of confidence.
void assign_names_and_labels(const std::vector<TableColumn>& columns,
                             std::vector<std::vector<std::string>>& strings, Contents& contents) {
  std::vector<std::size_t> order;
  for (const ColumnRole role :
       {ColumnRole::name, ColumnRole::label, ColumnRole::text, ColumnRole::index}) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (columns[k].role == role)
        order.insert(columns[k].is_explicit ? order.begin() : order.end(), k);
    }
  }
  Items& items = contents.items;
  for (const std::size_t k : order) {
    const TableColumn& column = columns[k];
    const bool is_name_column =
        column.role == ColumnRole::name &&
        (column.is_explicit || classify_header(column.header) == HeaderKind::name);
    const bool use_as_names = items.names.empty() && column.role != ColumnRole::label &&
                              (column.is_explicit || !are_row_numbers(strings[k])) &&
                              (is_name_column || are_all_distinct(strings[k]));
    if (use_as_names) {
      for (std::string& text : items.names = std::move(strings[k]))
        text = normalize_label(std::move(text));
      contents.summary += ", names from " + column.describe();
    } else if (items.labels.empty() &&
               (column.role == ColumnRole::label ||
                (column.role == ColumnRole::text && !are_all_distinct(strings[k])))) {
      for (std::string& text : items.labels = std::move(strings[k]))
        text = normalize_label(std::move(text));
      contents.summary += ", labels from " + column.describe();
    } else {
      contents.summary += ", ignoring " + column.describe();
    }
  }
}

std::string_view get_delimiter_name(char delimiter) {
  switch (delimiter) {
    case ',':
      return "commas";
    case ';':
      return "semicolons";
    case '\t':
      return "tabs";
    case '|':
      return "bars";
    default:
      return "spaces";
  }
}

}  // namespace

Contents read_table(const InputFile& file, const LoadOptions& options) {
  const TableReader reader(file, options);
  const TableLayout& layout = reader.layout();
  std::vector<std::vector<std::string>> strings;
  Contents contents{.values = reader.read<float>(strings)};
  if (has_large_offset(contents.values)) contents.precise = reader.read<double>(strings);
  const bool has_totals = has_totals_row(contents.values, strings);
  if (has_totals) {
    contents.values = contents.values.slice(0, contents.values.rows() - 1);
    if (!contents.precise.empty())
      contents.precise = contents.precise.slice(0, contents.values.rows());
    for (std::vector<std::string>& column : strings) column.pop_back();
  }
  if (options.kind.value_or(Kind::vectors) == Kind::vectors &&
      options.features != contents.values.cols()) {
    if (!options.kind) check_not_ranked_lists(file.name(), contents.values);
    check_features(file.name(), reader.features(), contents.values);
  }
  contents.summary = fmt::format("{} × {} separated by {}{}, {}", contents.values.rows(),
                                 contents.values.cols(), get_delimiter_name(layout.delimiter),
                                 layout.decimal_mark == ',' ? ", with decimal commas" : "",
                                 layout.header.empty() ? "no header" : "a header");
  if (layout.skipped_line_count > 0)
    contents.summary += fmt::format(", skipping {} line(s) above", layout.skipped_line_count);
  if (has_totals) contents.summary += ", ignoring the totals in the last row";
  assign_names_and_labels(reader.text_columns(), strings, contents);
  if (!layout.header.empty()) {
    for (const TableColumn& column : reader.features()) contents.columns.push_back(column.header);
  }
  return contents;
}

}  // namespace twinwalk
