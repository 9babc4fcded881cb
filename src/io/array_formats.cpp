// The formats that hold a single array: .npy, IDX and TEXMEX vectors.
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "core/errors.hpp"
#include "io/formats.hpp"

namespace twinwalk {
namespace {

constexpr std::size_t kMaxAxisCount = 32;

std::size_t load_unsigned(std::string_view bytes, std::size_t offset, std::size_t item_size) {
  std::uint32_t value = 0;
  std::memcpy(&value, bytes.data() + offset, item_size);
  return value;
}

std::string_view skip_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

// Returns the text after `key` in the Python dictionary of a .npy header.
std::string_view find_header_value(std::string_view key, std::string_view header,
                                   const std::string& source) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos)
    throw_input_error("{} is corrupt: its header has no {}", source, key);
  return skip_spaces(header.substr(colon + 1));
}

void parse_dtype(std::string_view text, const std::string& source, Array& array) {
  if (text.starts_with('[')) {
    throw_input_error("{} holds records with named fields; save a plain array of numbers", source);
  }
  if (text.size() < 4) throw_input_error("{} is corrupt: its header has no type", source);
  array.big_endian = text[1] == '>';
  array.type = text[2];
  if (array.type == 'O') {
    throw_input_error("{} holds pickled Python objects, which are never loaded; save a plain array",
                      source);
  }
  std::uint16_t item_size = 0;
  std::from_chars(text.data() + 3, text.data() + text.size(), item_size);
  if (item_size == 0 || std::string_view("fiubUS").find(array.type) == std::string_view::npos) {
    throw_input_error("{} holds {}, expected real numbers", source,
                      array.type == 'c' ? "complex numbers" : "values of an unsupported type");
  }
  array.item_size = array.type == 'U' ? 4 * item_size : item_size;
}

std::vector<std::size_t> parse_shape(std::string_view text, const std::string& source) {
  std::vector<std::size_t> shape;
  const std::size_t closing_parenthesis = text.find(')');
  bool is_valid = text.starts_with('(') && closing_parenthesis != std::string_view::npos;
  for (std::size_t offset = 1;
       is_valid && (offset = text.find_first_not_of(" ,L", offset)) < closing_parenthesis;) {
    const auto result = std::from_chars(text.data() + offset, text.data() + closing_parenthesis,
                                        shape.emplace_back());
    is_valid = result.ec == std::errc() && shape.size() <= kMaxAxisCount;
    offset = result.ptr - text.data();
  }
  if (!is_valid) throw_input_error("{} is corrupt: its header has no valid shape", source);
  return shape;
}

}  // namespace

std::size_t read_npy_header(const std::string& source, std::string_view prefix, Array& array) {
  if (prefix.size() < 12 || !prefix.starts_with("\x93NUMPY")) {
    throw_input_error("{} is truncated, or is not a .npy file", source);
  }
  const int version = static_cast<unsigned char>(prefix[6]);
  if (version < 1 || version > 3)
    throw_input_error("{} has the unknown .npy version {}", source, version);
  const std::size_t begin = version == 1 ? 10 : 12;
  const std::size_t length = load_unsigned(prefix, 8, begin - 8);
  if (begin + length > prefix.size())
    throw_input_error("{} is truncated inside its header", source);

  const std::string_view header = prefix.substr(begin, length);
  parse_dtype(find_header_value("descr", header, source), source, array);
  array.column_major = find_header_value("fortran_order", header, source).starts_with("True");
  array.shape = parse_shape(find_header_value("shape", header, source), source);
  return begin + length;
}

Array read_npy(const InputFile& file) {
  Array array;
  array.attach(file, read_npy_header(file.name(), file.bytes(), array));
  return array;
}

Array read_idx(const InputFile& file) {
  const std::string_view bytes = file.bytes();
  const std::size_t axis_count = bytes.size() < 4 ? 0 : load_unsigned(bytes, 3, 1);
  if (axis_count == 0 || axis_count > kMaxAxisCount || bytes.size() < 4 + 4 * axis_count) {
    throw_input_error("{} is truncated inside its header", file.name());
  }
  const std::size_t code = std::string_view("\x08\x09\x0B\x0C\x0D\x0E").find(bytes[2]);
  if (code == std::string_view::npos) throw_input_error("{} has an unknown IDX type", file.name());
  Array array;
  array.type = "uiiiff"[code];
  array.item_size = "112448"[code] - '0';
  array.big_endian = true;
  for (std::size_t axis = 0; axis < axis_count; ++axis) {
    array.shape.push_back(__builtin_bswap32(load_unsigned(bytes, 4 + 4 * axis, 4)));
  }
  array.attach(file, 4 + 4 * axis_count);
  return array;
}

Array read_vecs(const InputFile& file, char type_code) {
  const std::string_view bytes = file.bytes();
  if (bytes.size() < 4) throw_input_error("{} is truncated inside its first vector", file.name());
  Array array;
  array.type = type_code == 'b' ? 'u' : type_code;
  array.item_size = type_code == 'b' ? 1 : 4;
  array.row_prefix_bytes = 4;
  const std::size_t length = load_unsigned(bytes, 0, 4);
  const std::size_t row_stride = 4 + length * array.item_size;
  for (std::size_t offset = 0; offset < bytes.size(); offset += row_stride) {
    if (offset + 4 <= bytes.size() && load_unsigned(bytes, offset, 4) != length) {
      throw_input_error("{}, row {}: {} values where earlier rows have {}", file.name(),
                        offset / row_stride, load_unsigned(bytes, offset, 4), length);
    }
    if (offset + row_stride > bytes.size()) {
      throw_input_error("{} is truncated: row {} claims {} values", file.name(),
                        offset / row_stride, length);
    }
  }
  array.shape = {bytes.size() / row_stride, length};
  array.attach(file, 0);
  return array;
}

}  // namespace twinwalk
