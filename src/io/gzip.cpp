#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "io/formats.hpp"

namespace twinwalk {
namespace {

// Limits against decompression bombs: the larger of the two applies.
constexpr double kAlwaysAllowedBytes = 128e6;
constexpr double kMaxExpansionRatio = 100;
constexpr std::size_t kChunkBytes = 1 << 20;

void check_expansion_ratio(const std::string& source, std::size_t compressed_size,
                           double decompressed_size) {
  if (decompressed_size >
      std::max(kAlwaysAllowedBytes, kMaxExpansionRatio * static_cast<double>(compressed_size))) {
    throw_input_error(
        "{} expands past the limit of {:.0f} MB and {} times its size; if it is valid, save it "
        "without compression",
        source, kAlwaysAllowedBytes / 1e6, kMaxExpansionRatio);
  }
}

}  // namespace

void check_expansion(const std::string& source, std::size_t compressed_size,
                     double decompressed_size) {
  check_expansion_ratio(source, compressed_size, decompressed_size);
  require_memory(decompressed_size, "decompressing " + source, "save it without compression");
}

InputFile decompress_gzip(const InputFile& file) {
  std::string_view compressed = file.bytes();
  const std::size_t file_size = compressed.size();
  // The last 4 bytes are the decompressed size, but only in a valid single-member file under 4 GB.
  std::uint32_t size_hint = 0;
  if (file_size >= 4) std::memcpy(&size_hint, compressed.data() + file_size - 4, 4);
  std::size_t capacity = std::min<std::size_t>(size_hint, 8 * file_size) + 1;

  z_stream stream{};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> stream_guard(&stream, inflateEnd);
  std::string bytes;
  for (std::size_t output_size = 0;;) {
    check_cancelled();
    if (output_size == bytes.size()) {
      check_expansion_ratio(file.name(), file_size - compressed.size(),
                            static_cast<double>(output_size));
      if (output_size == 0 || output_size == capacity) {
        if (output_size > 0) capacity = 2 * capacity + kChunkBytes;
        require_memory(static_cast<double>(capacity), "decompressing " + file.name(),
                       "decompress it first");
        bytes.reserve(capacity);
      }
      bytes.resize(std::min(capacity, output_size + kChunkBytes));
    }
    stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
    stream.avail_in = std::min(compressed.size(), kChunkBytes);
    stream.next_out = reinterpret_cast<Bytef*>(bytes.data() + output_size);
    stream.avail_out = bytes.size() - output_size;
    const int status = inflate(&stream, Z_NO_FLUSH);
    output_size = bytes.size() - stream.avail_out;
    compressed.remove_prefix(reinterpret_cast<const char*>(stream.next_in) - compressed.data());
    if (status == Z_STREAM_END && compressed.empty()) {
      bytes.resize(output_size);
      return {file.name(), std::move(bytes)};
    }
    if (status == Z_STREAM_END) {
      inflateReset(&stream);
    } else if (status != Z_OK) {
      throw_input_error("{} is truncated or corrupt: {}", file.name(),
                        stream.msg != nullptr ? stream.msg : "its compressed data ends early");
    }
  }
}

}  // namespace twinwalk
