#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twinwalk/io/output_file.hpp"

// Writing NumPy's .npy headers and .npz archives.
namespace twinwalk {

/// Returns the header of a .npy file. `dtype` is a NumPy type string, such as "<f4".
std::string make_npy_header(std::string_view dtype, std::initializer_list<std::size_t> shape);

/// Writes arrays sequentially into an uncompressed .npz file of any size. libzip is not used
/// because it would have to own the file, and could not replace it atomically as OutputFile does.
class NpzWriter {
 public:
  explicit NpzWriter(OutputFile& file) : file_(file) {}

  /// Begins an array, whose bytes are then passed to write().
  void begin_array(std::string_view name, std::string_view dtype,
                   std::initializer_list<std::size_t> shape);
  void write(std::string_view bytes);
  /// Adds UTF-8 `strings` as a Unicode array; adds nothing if `strings` is empty.
  void add_strings(std::string_view name, std::span<const std::string> strings);
  void commit();

 private:
  struct Member {
    std::string name;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t checksum = 0;
  };
  void end_member();

  OutputFile& file_;
  std::vector<Member> members_;
};

}  // namespace twinwalk
