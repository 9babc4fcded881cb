#include "io/npz_writer.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <bit>

namespace twinwalk {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

template <class... Fields>
std::string pack_fields(Fields... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

// The fields that local and central headers share: Zip64, sizes in a data descriptor, no
// compression, and the date 1980-01-01.
std::string make_common_zip_fields() {
  return pack_fields(U16{45}, U16{8}, U16{0}, U16{0}, U16{0x21});
}
constexpr U32 kZip64Sentinel = 0xFFFFFFFF;

std::u32string decode_utf8(std::string_view text) {
  std::u32string code_points;
  for (const unsigned char byte : text) {
    if ((byte & 0xC0) == 0x80 && !code_points.empty() && code_points.back() < 0x4400) {
      code_points.back() = code_points.back() << 6 | (byte & 0x3F);
    } else {
      code_points += static_cast<char32_t>(byte & 0x7F >> std::countl_one(byte));
    }
  }
  return code_points;
}

}  // namespace

std::string make_npy_header(std::string_view dtype, std::initializer_list<std::size_t> shape) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 dtype, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  text.resize(117, ' ');  // the values then begin at byte 128
  return "\x93NUMPY" + pack_fields(U16{1}, U16{118}) + text + '\n';
}

void NpzWriter::begin_array(std::string_view name, std::string_view dtype,
                            std::initializer_list<std::size_t> shape) {
  end_member();
  const Member& member = members_.emplace_back(Member{std::string(name) + ".npy", file_.size()});
  file_.write("PK\3\4" + make_common_zip_fields() +
              pack_fields(U32{0}, kZip64Sentinel, kZip64Sentinel,
                          static_cast<U16>(member.name.size()), U16{20}) +
              member.name + pack_fields(U16{1}, U16{16}, U64{0}, U64{0}));
  write(make_npy_header(dtype, shape));
}

void NpzWriter::write(std::string_view bytes) {
  if (bytes.empty()) return;
  Member& member = members_.back();
  member.checksum =
      crc32_z(member.checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  member.size += bytes.size();
  file_.write(bytes);
}

void NpzWriter::add_strings(std::string_view name, std::span<const std::string> strings) {
  if (strings.empty()) return;
  std::size_t width = 1;
  for (const std::string& text : strings) width = std::max(width, decode_utf8(text).size());
  begin_array(name, fmt::format("<U{}", width), {strings.size()});
  for (const std::string& text : strings) {
    std::u32string code_points = decode_utf8(text);
    code_points.resize(width);
    write(as_byte_view(std::span(code_points)));
  }
}

void NpzWriter::end_member() {
  if (members_.empty()) return;
  const Member& member = members_.back();
  file_.write("PK\7\10" + pack_fields(member.checksum, member.size, member.size));
}

void NpzWriter::commit() {
  end_member();
  const U64 directory_offset = file_.size();
  for (const Member& member : members_) {
    file_.write("PK\1\2" + pack_fields(U16{0x32D}) + make_common_zip_fields() +
                pack_fields(member.checksum, kZip64Sentinel, kZip64Sentinel,
                            static_cast<U16>(member.name.size()), U16{28}, U16{0}, U16{0}, U16{0},
                            U32{0100644U << 16}, kZip64Sentinel) +
                member.name +
                pack_fields(U16{1}, U16{24}, member.size, member.size, member.offset));
  }
  const U64 directory_end = file_.size();
  const U64 member_count = members_.size();
  file_.write("PK\6\6" + pack_fields(U64{44}, U16{45}, U16{45}, U64{0}, member_count, member_count,
                                     directory_end - directory_offset, directory_offset));
  file_.write("PK\6\7" + pack_fields(U32{0}, directory_end, U32{1}));
  file_.write("PK\5\6" + pack_fields(U32{0}, static_cast<U16>(member_count),
                                     static_cast<U16>(member_count),
                                     static_cast<U32>(directory_end - directory_offset),
                                     kZip64Sentinel, U16{0}));
  file_.commit();
}

}  // namespace twinwalk
