#include "io/array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"

static_assert(std::endian::native == std::endian::little);

namespace twinwalk {
namespace {

constexpr std::size_t kMaxItemCount = std::numeric_limits<Id>::max();
// A sparse matrix may have this many rows, plus kMaxRowsPerEntry for each entry.
constexpr std::size_t kMaxEmptyRows = 1'000'000;
constexpr std::size_t kMaxRowsPerEntry = 10;

template <class Stored>
Stored load_element(const char* address, bool big_endian) {
  std::array<char, sizeof(Stored)> bytes;
  std::memcpy(bytes.data(), address, bytes.size());
  if (big_endian) std::ranges::reverse(bytes);
  return std::bit_cast<Stored>(bytes);
}

// Calls visit(Stored{}), where Stored is the C++ type of the array's elements.
template <class Visitor>
void dispatch_type(const Array& array, Visitor visit) {
  const auto has_type = [&](char type, std::size_t item_size) {
    return array.type == type && array.item_size == item_size;
  };
  if (has_type('f', 2)) return visit(_Float16{});
  if (has_type('f', 4)) return visit(float{});
  if (has_type('f', 8)) return visit(double{});
  if (has_type('f', sizeof(long double))) return visit(0.0L);
  if (has_type('i', 1)) return visit(std::int8_t{});
  if (has_type('i', 2)) return visit(std::int16_t{});
  if (has_type('i', 4)) return visit(std::int32_t{});
  if (has_type('i', 8)) return visit(std::int64_t{});
  if (has_type('u', 1) || has_type('b', 1)) return visit(std::uint8_t{});
  if (has_type('u', 2)) return visit(std::uint16_t{});
  if (has_type('u', 4)) return visit(std::uint32_t{});
  if (has_type('u', 8)) return visit(std::uint64_t{});
  throw_input_error("{} holds {}, expected real numbers", array.source, array.get_type_name());
}

// Computes the address of element (i, j).
class ElementLayout {
 public:
  explicit ElementLayout(const Array& array)
      : start_(array.bytes.data() + array.row_prefix_bytes),
        row_stride_(array.column_major ? array.item_size
                                       : array.row_prefix_bytes + array.cols() * array.item_size) {
    require_memory(16.0 * static_cast<double>(array.cols()), array.source, "use shorter rows");
    std::size_t stride =
        array.column_major ? array.rows() * array.item_size : array.cols() * array.item_size;
    for (std::size_t axis = 1; axis < array.shape.size(); ++axis) {
      if (!array.column_major) stride /= array.shape[axis];
      std::vector<std::size_t> expanded_offsets;
      for (const std::size_t offset : column_offsets_) {
        for (std::size_t k = 0; k < array.shape[axis]; ++k)
          expanded_offsets.push_back(offset + k * stride);
      }
      column_offsets_ = std::move(expanded_offsets);
      if (array.column_major) stride *= array.shape[axis];
    }
  }
  const char* operator()(std::size_t i, std::size_t j) const {
    return start_ + i * row_stride_ + column_offsets_[j];
  }

 private:
  const char* start_;
  std::size_t row_stride_;
  std::vector<std::size_t> column_offsets_{0};
};

template <class T>
T narrow_value(double value, const Array& array, std::size_t row) {
  if constexpr (std::is_same_v<T, Id>) {
    if (!(value >= kNoItem && value <= kMaxItemCount && value == std::floor(value))) {
      throw_input_error("{}, row {}: {} is not a row number", array.source, row, value);
    }
  } else if (std::abs(value) > std::numeric_limits<T>::max() && std::isfinite(value)) {
    throw_input_error("{}, row {}: {} is too large for float32; scale the values down",
                      array.source, row, value);
  }
  return static_cast<T>(value);
}

std::string convert_utf32_to_utf8(const char* address, const Array& array) {
  std::string text;
  for (std::size_t k = 0; k < array.item_size; k += 4) {
    const auto code_point = load_element<std::uint32_t>(address + k, array.big_endian);
    if (code_point == 0) break;
    const int continuation_count =
        (code_point > 0x7F) + (code_point > 0x7FF) + (code_point > 0xFFFF);
    text += static_cast<char>((continuation_count == 0 ? 0 : 0xFF80 >> continuation_count) |
                              code_point >> (6 * continuation_count));
    for (int t = continuation_count - 1; t >= 0; --t)
      text += static_cast<char>(0x80 | (code_point >> (6 * t) & 0x3F));
  }
  return text;
}

}  // namespace

std::size_t Array::cols() const {
  std::size_t product = 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) product *= shape[axis];
  return product;
}

std::string Array::get_type_name() const {
  if (is_text()) return "text";
  if (type == 'b') return "bool";
  return fmt::format("{}{}", type == 'f' ? "float" : type == 'i' ? "int" : "uint", 8 * item_size);
}

void Array::attach(const InputFile& file, std::size_t offset) {
  source = file.name();
  bytes = file.bytes().substr(offset);
  owner = file.owner();
  auto expected_bytes = static_cast<double>(item_size);
  for (const std::size_t extent : shape) expected_bytes *= static_cast<double>(extent);
  if (!(expected_bytes > 0))
    throw_input_error("{} is empty: it has no items, or they have no values", source);
  expected_bytes += static_cast<double>(rows()) * static_cast<double>(row_prefix_bytes);
  if (expected_bytes != static_cast<double>(bytes.size())) {
    throw_input_error(
        "{} is {}: its header claims {} values in {:.0f} bytes, but {} bytes follow", source,
        expected_bytes > static_cast<double>(bytes.size()) ? "truncated or corrupt" : "too long",
        fmt::join(shape, " × "), expected_bytes, bytes.size());
  }
  check_shape(source, rows(), cols());
}

template <class T>
MatrixView<T> Array::as() const {
  const std::size_t n = rows();
  const std::size_t d = cols();
  if (type == (std::is_integral_v<T> ? 'i' : 'f') && item_size == sizeof(T) && !big_endian &&
      !column_major && row_prefix_bytes == 0 &&
      reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(T) == 0) {
    return {reinterpret_cast<const T*>(bytes.data()), n, d, owner};
  }
  require_memory(static_cast<double>(sizeof(T) * n * d), "reading " + source,
                 "save it as a float32 .npy file, which is memory-mapped");
  const std::shared_ptr<T[]> values(new T[n * d]);
  const ElementLayout layout(*this);
  dispatch_type(*this, [&]<class Stored>(Stored) {
    parallel_for(n, 256, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        for (std::size_t j = 0; j < d; ++j) {
          const auto value = static_cast<double>(load_element<Stored>(layout(i, j), big_endian));
          values[i * d + j] = narrow_value<T>(value, *this, i);
        }
      }
    });
  });
  return {values.get(), n, d, values};
}

template MatrixView<float> Array::as() const;
template MatrixView<double> Array::as() const;
template MatrixView<Id> Array::as() const;

std::vector<std::string> Array::to_strings() const {
  const std::size_t d = cols();
  require_memory(160.0 * static_cast<double>(rows() * d), "reading " + source + " as text",
                 "check that it is the intended file");
  const ElementLayout layout(*this);
  std::vector<std::string> result(rows() * d);
  for (std::size_t k = 0; k < result.size(); ++k) {
    const char* address = layout(k / d, k % d);
    if (type == 'U') {
      result[k] = convert_utf32_to_utf8(address, *this);
    } else if (type == 'S') {
      result[k].assign(address, strnlen(address, item_size));
    } else {
      dispatch_type(*this, [&]<class Stored>(Stored) {
        using Printable = std::conditional_t<std::is_integral_v<Stored>, Stored, double>;
        result[k] =
            fmt::to_string(+static_cast<Printable>(load_element<Stored>(address, big_endian)));
      });
    }
  }
  return result;
}

void check_shape(const std::string& source, std::size_t rows, std::size_t cols) {
  if (std::max(rows, cols) > kMaxItemCount) {
    throw_input_error("{} claims {} × {} values; the limit is {} rows or columns", source, rows,
                      cols, kMaxItemCount);
  }
}

SparseMatrix build_sparse_matrix(const std::string& source, std::size_t rows, std::size_t cols,
                                 std::span<const SparseEntry> entries) {
  check_shape(source, rows, cols);
  if (rows > kMaxEmptyRows + kMaxRowsPerEntry * entries.size()) {
    throw_input_error("{} claims {} rows, but has only {} entries", source, rows, entries.size());
  }
  for (const SparseEntry& entry : entries) {
    if (static_cast<std::size_t>(entry.row) >= rows ||
        static_cast<std::size_t>(entry.column) >= cols) {
      throw_input_error("{} has an entry at row {}, column {}, outside its {} × {}", source,
                        entry.row, entry.column, rows, cols);
    }
  }
  require_memory(32.0 * static_cast<double>(entries.size() + rows), "reading " + source,
                 "keep fewer entries");
  return SparseMatrix::from_entries(rows, cols, entries);
}

std::vector<SparseEntry> expand_compressed(const std::string& source, std::span<const Id> offsets,
                                           std::span<const Id> indices,
                                           std::span<const double> values, bool by_column) {
  if (offsets.empty() || offsets.front() != 0 || !std::ranges::is_sorted(offsets) ||
      static_cast<std::size_t>(offsets.back()) > std::min(indices.size(), values.size())) {
    throw_input_error(
        "{} is corrupt: the {} offsets of its sparse matrix must ascend from 0 to at most its {} "
        "indices and {} values",
        source, offsets.size(), indices.size(), values.size());
  }
  require_memory(16.0 * offsets.back(), "reading " + source, "keep fewer entries");
  std::vector<SparseEntry> entries;
  entries.reserve(offsets.back());
  for (Id i = 0; i + 1 < std::ssize(offsets); ++i) {
    for (Id k = offsets[i]; k < offsets[i + 1]; ++k) {
      entries.push_back({by_column ? indices[k] : i, by_column ? i : indices[k], values[k]});
    }
  }
  return entries;
}

}  // namespace twinwalk
