#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace twinwalk {

class AtomicFileWriter;

/// Returns the extension of `path` in lower case, including the dot.
std::string get_extension(const std::filesystem::path& path);

/// Returns the object representation of `values`.
template <class T, std::size_t N>
std::string_view as_byte_view(std::span<T, N> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// A file that replaces `path` atomically. It is anonymous until commit(), so neither an error nor
/// a signal leaves a partial file. A symbolic link is followed, and an existing file's permissions
/// are preserved. A device or a pipe is written directly.
class OutputFile {
 public:
  /// Throws InputError if `path` is not writable, so construct it before any long computation.
  explicit OutputFile(std::filesystem::path path);
  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }
  /// The number of bytes written so far.
  std::size_t size() const { return size_; }

  /// Appends `bytes` through a buffer. Throws Error if a write fails, for example on a full disk.
  void write(std::string_view bytes);
  /// Flushes the file to disk and renames it to `path`. Throws Error if that fails.
  void commit();

 private:
  std::filesystem::path path_;
  std::unique_ptr<AtomicFileWriter> writer_;
  std::size_t size_ = 0;
  std::string buffer_;
};

}  // namespace twinwalk
