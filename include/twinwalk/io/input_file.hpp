#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace twinwalk {

/// The contents of a file, read-only and aligned for any numeric type. Copies share the bytes.
class InputFile {
 public:
  /// Memory-maps a regular file; reads a pipe, or standard input if `path` is "-". Throws
  /// InputError if the file cannot be read.
  explicit InputFile(const std::filesystem::path& path);
  /// Wraps `bytes` that are already in memory.
  InputFile(std::string name, std::string bytes);

  /// The name that messages use for the file.
  const std::string& name() const { return name_; }
  std::string_view bytes() const { return bytes_; }
  /// Keeps the bytes alive, for example for a MatrixView of them.
  const std::shared_ptr<const void>& owner() const { return owner_; }
  bool mapped() const { return mapped_; }

  /// Removes `range`, a subrange of bytes(), from the resident set if the file is memory-mapped.
  /// The range stays readable.
  void release(std::string_view range) const;

 private:
  std::string name_;
  std::string_view bytes_;
  std::shared_ptr<const void> owner_;
  bool mapped_ = false;
};

}  // namespace twinwalk
