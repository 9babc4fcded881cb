#include <algorithm>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "io/formats.hpp"
#include "io/text_parsing.hpp"

namespace twinwalk {
namespace {

class MatrixMarketReader {
 public:
  explicit MatrixMarketReader(const InputFile& file)
      : source_(file.name()), file_size_(file.bytes().size()), scanner_(get_text(file), ' ') {
    scanner_.read_record(record_);
    std::vector<std::string> tokens = record_.fields;
    for (std::string& token : tokens) token = to_lower_case(token);
    tokens.resize(5);
    is_coordinate_ = tokens[2] == "coordinate";
    is_pattern_ = tokens[3] == "pattern";
    symmetry_sign_ = tokens[4] == "symmetric" ? 1 : (tokens[4] == "skew-symmetric" ? -1 : 0);
    const bool is_real =
        tokens[3] == "real" || tokens[3] == "double" || tokens[3].ends_with("integer");
    if (tokens[1] != "matrix" || (!is_coordinate_ && tokens[2] != "array") ||
        !(is_real || (is_pattern_ && is_coordinate_)) ||
        (symmetry_sign_ == 0 && tokens[4] != "general")) {
      throw_input_error("{}, line 1: {} is not a real Matrix Market matrix", source_,
                        quote_text(record_.text));
    }
  }

  Contents read() {
    require_record(is_coordinate_ ? 3 : 2);
    row_count_ = parse_count(0);
    column_count_ = parse_count(1);
    if (row_count_ == 0 || column_count_ == 0) throw_input_error("{} is empty", source_);
    if (symmetry_sign_ != 0 && row_count_ != column_count_)
      throw_input_error("{} is symmetric, but not square", source_);
    const std::size_t entry_count =
        is_coordinate_ ? parse_count(2)
                       : row_count_ * column_count_ / (symmetry_sign_ != 0 ? 2 : 1);
    if (entry_count > file_size_ / 2) {
      throw_input_error("{} is truncated: it claims {} entries in {} bytes", source_, entry_count,
                        file_size_);
    }
    require_memory((is_coordinate_ ? 32.0 : 8.0) * static_cast<double>(entry_count),
                   "reading " + source_, "keep fewer entries");
    Contents contents;
    if (is_coordinate_) {
      contents.sparse = read_sparse_matrix(entry_count);
    } else {
      contents.values = read_dense_matrix();
    }
    if (read_data_record())
      throw_input_error("{}, line {}: more entries than it claims", source_, record_.line);
    return contents;
  }

 private:
  bool read_data_record() {
    while (scanner_.read_nonblank_record(record_)) {
      if (record_.line % 4096 == 0) check_cancelled();
      if (!record_.fields[0].starts_with('%')) return true;
    }
    return false;
  }

  void require_record(std::size_t field_count) {
    if (!read_data_record())
      throw_input_error("{} is truncated: it has fewer entries than it claims", source_);
    if (record_.fields.size() != field_count) {
      throw_input_error("{}, line {}: found {} values, expected {}", source_, record_.line,
                        record_.fields.size(), field_count);
    }
  }

  [[noreturn]] void reject_field(std::size_t field, std::string_view expected) const {
    throw_input_error("{}, line {}: {} is not {}", source_, record_.line,
                      quote_text(record_.fields[field]), expected);
  }

  std::size_t parse_count(std::size_t field) const {
    const int value = parse_row_number(record_.fields[field]).value_or(-1);
    if (value < 0) reject_field(field, "an integer from 0 to the limit of 2147483647");
    return value;
  }

  Id parse_index(std::size_t field, std::size_t extent) const {
    const std::size_t value = parse_count(field);
    if (value < 1 || value > extent) reject_field(field, fmt::format("from 1 to {}", extent));
    return static_cast<Id>(value - 1);
  }

  double parse_value(std::size_t field) const {
    const std::optional<double> value = parse_number(record_.fields[field]);
    if (!value) reject_field(field, "a number");
    return *value;
  }

  SparseMatrix read_sparse_matrix(std::size_t entry_count) {
    std::vector<SparseEntry> entries;
    entries.reserve(entry_count);
    for (std::size_t k = 0; k < entry_count; ++k) {
      require_record(is_pattern_ ? 2 : 3);
      const Id i = parse_index(0, row_count_);
      const Id j = parse_index(1, column_count_);
      const double value = is_pattern_ ? 1 : parse_value(2);
      entries.push_back({i, j, value});
      if (symmetry_sign_ != 0 && i != j) entries.push_back({j, i, symmetry_sign_ * value});
    }
    return build_sparse_matrix(source_, row_count_, column_count_, entries);
  }

  Matrix<float> read_dense_matrix() {
    Matrix<float> matrix(row_count_, column_count_);
    for (std::size_t j = 0; j < column_count_; ++j) {
      for (std::size_t i = symmetry_sign_ == 0 ? 0 : j + (symmetry_sign_ < 0 ? 1 : 0);
           i < row_count_; ++i) {
        require_record(1);
        matrix(i, j) = static_cast<float>(parse_value(0));
        if (symmetry_sign_ != 0) matrix(j, i) = static_cast<float>(symmetry_sign_) * matrix(i, j);
      }
    }
    return matrix;
  }

  std::string source_;
  std::size_t file_size_;
  Scanner scanner_;
  Record record_;
  bool is_coordinate_ = false;
  bool is_pattern_ = false;
  int symmetry_sign_ = 0;  // A(j, i) / A(i, j), or 0 if both triangles are stored
  std::size_t row_count_ = 0;
  std::size_t column_count_ = 0;
};

}  // namespace

Contents read_matrix_market(const InputFile& file) { return MatrixMarketReader(file).read(); }

}  // namespace twinwalk
