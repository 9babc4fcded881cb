#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

// All POSIX calls of twinwalk::io. A port to another operating system replaces file_system.cpp.
namespace twinwalk {

/// Owns a file descriptor, which is -1 if none is open.
class FileDescriptor {
 public:
  explicit FileDescriptor(int value = -1) : value_(value) {}
  FileDescriptor(FileDescriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return value_; }
  bool is_open() const { return value_ >= 0; }

 private:
  int value_;
};

/// The contents of a file, which `owner` keeps alive.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  bool is_mapped = false;
};

/// Memory-maps a regular file. Reads anything else, or standard input if `path` is "-", into
/// memory. Throws InputError, with a message that calls the file `name`.
FileBytes map_or_read_file(const std::filesystem::path& path, const std::string& name);

/// Removes the pages of `range`, which lies in a read-only file mapping, from the resident set.
void release_mapped_pages(std::string_view range);

/// An unbuffered file that replaces `path` atomically when it is committed; see OutputFile.
class AtomicFileWriter {
 public:
  /// Throws InputError if `path` is not writable.
  explicit AtomicFileWriter(std::filesystem::path path);
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
  ~AtomicFileWriter();

  /// Both throw Error if a system call fails.
  void write(std::string_view bytes);
  void commit();

 private:
  void create_temporary_file();
  void check_success(bool succeeded) const;

  std::filesystem::path path_;
  std::filesystem::path target_path_;     // symbolic links resolved; empty for a device or a pipe
  std::filesystem::path temporary_path_;  // empty while the uncommitted file is anonymous
  FileDescriptor file_;
};

/// An anonymous temporary file with random access. All members throw std::system_error.
class SpillFile {
 public:
  /// Allocates `size` bytes in `directory`.
  SpillFile(const std::filesystem::path& directory, std::size_t size);

  void write_at(std::size_t offset, std::string_view bytes);
  void read_at(std::size_t offset, std::span<char> bytes) const;

 private:
  FileDescriptor file_;
};

/// A named temporary file, for a library that opens only paths. The destructor deletes it.
class TemporaryFile {
 public:
  /// Writes `bytes` to the file. Throws std::system_error.
  explicit TemporaryFile(std::string_view bytes);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// An exclusive advisory lock (flock) on the file at a path, held until destruction.
class FileLock {
 public:
  /// Waits for the lock; locks nothing if `path` cannot be opened. Throws Error if the calling
  /// thread already holds the lock, since it would wait forever.
  explicit FileLock(const std::filesystem::path& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  FileDescriptor file_;
};

/// Loads a shared library at run time. Throws Error, with a message that says that reading
/// `file_type` requires it.
void* load_shared_library(const char* soname, std::string_view file_type);

/// Returns the address of the symbol `name` in a library that load_shared_library returned.
void* find_symbol(void* library, const char* name);

}  // namespace twinwalk

/// Declares a member that points to the function `name` in the preceding member `library`.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name being declared
#define TWINWALK_IMPORT_FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find_symbol(library, #name))
// NOLINTEND(bugprone-macro-parentheses)
