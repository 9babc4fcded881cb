#include "io/file_system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <random>
#include <system_error>
#include <thread>
#include <tuple>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"

namespace twinwalk {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kLockPollInterval{5};
// How long a read from a stream blocks before it checks for cancellation.
constexpr int kReadTimeoutMilliseconds = 100;
constexpr std::size_t kStreamChunkBytes = 1 << 16;

std::string describe_errno() { return std::generic_category().message(errno); }

void check_system_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

std::string read_stream(int descriptor, const std::string& name) {
  std::string bytes;
  std::array<char, kStreamChunkBytes> chunk{};
  for (pollfd request{descriptor, POLLIN, 0};;) {
    check_cancelled();
    if (poll(&request, 1, kReadTimeoutMilliseconds) <= 0) continue;
    const ssize_t byte_count = read(descriptor, chunk.data(), chunk.size());
    if (byte_count == 0) return bytes;
    if (byte_count < 0 && errno == EINTR) continue;
    if (byte_count < 0) throw_input_error("cannot read {}: {}", name, describe_errno());
    if (bytes.size() + byte_count > bytes.capacity()) {
      require_memory(2.0 * static_cast<double>(bytes.size()), name, "pass it as a regular file");
    }
    bytes.append(chunk.data(), byte_count);
  }
}

// Unlike fs::canonical, this follows a link whose target does not exist yet.
fs::path resolve_symlinks(fs::path path) {
  for (std::error_code error; fs::is_symlink(path, error);) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return fs::absolute(path);
}

// Returns a random path in the directory of `target`.
fs::path make_temporary_path(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".twinwalk-{:08x}{:08x}", random(), random());
}

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// The file locks that this process holds, by descriptor. A forked child inherits the entries but
// does not own them.
class LockRegistry {
 public:
  void insert(int descriptor, const struct stat& file) {
    const std::scoped_lock lock(mutex_);
    owners_[descriptor] = {file, getpid(), std::this_thread::get_id()};
  }

  // Returns whether this process acquired the lock.
  bool erase(int descriptor) {
    const std::scoped_lock lock(mutex_);
    const auto entry = owners_.extract(descriptor);
    return entry && entry.mapped().process == getpid();
  }

  bool is_held_by_this_thread(const struct stat& file) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(owners_, [&](const auto& entry) {
      const Owner& owner = entry.second;
      return is_same_file(owner.file, file) && owner.process == getpid() &&
             owner.thread == std::this_thread::get_id();
    });
  }

 private:
  struct Owner {
    struct stat file;
    pid_t process;
    std::thread::id thread;
  };

  std::mutex mutex_;
  std::map<int, Owner> owners_;
};

LockRegistry& get_lock_registry() {
  static LockRegistry registry;
  return registry;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (is_open()) close(value_);
}

FileBytes map_or_read_file(const fs::path& path, const std::string& name) {
  const FileDescriptor file(path == "-" ? dup(STDIN_FILENO)
                                        : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file.is_open() || fstat(file.get(), &status) != 0) {
    throw_input_error("cannot read {}: {}", name, describe_errno());
  }
  if (!S_ISREG(status.st_mode) || status.st_size == 0 || path == "-") {
    const auto buffer = std::make_shared<const std::string>(read_stream(file.get(), name));
    return {*buffer, buffer};
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) {
    throw_input_error("cannot map the {} MB of {}: {}", size / 1000000, name, describe_errno());
  }
  return {.bytes = {static_cast<const char*>(start), size},
          .owner = std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); }),
          .is_mapped = true};
}

void release_mapped_pages(std::string_view range) {
  const std::size_t page_offset =
      reinterpret_cast<std::uintptr_t>(range.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(range.data()) - page_offset, range.size() + page_offset, MADV_DONTNEED);
}

AtomicFileWriter::AtomicFileWriter(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) throw_input_error("the output path is empty");
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    file_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else if (exists ? access(path_.c_str(), W_OK) == 0 : errno == ENOENT) {
    create_temporary_file();
  }
  if (!file_.is_open()) {
    throw_input_error("cannot write {}: {}", path_.string(),
                      errno == ENOENT ? "its directory does not exist" : describe_errno());
  }
  if (exists && !target_path_.empty()) {
    // Each call may fail, on some file systems or without root privileges.
    std::ignore = fchown(file_.get(), -1, existing.st_gid);
    std::ignore = fchown(file_.get(), existing.st_uid, -1);
    fchmod(file_.get(), existing.st_mode & 0777);
  }
}

AtomicFileWriter::~AtomicFileWriter() {
  file_ = FileDescriptor();  // NFS cannot delete an open file
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFileWriter::create_temporary_file() {
  target_path_ = resolve_symlinks(path_);
  file_ = FileDescriptor(
      open(target_path_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  if (!file_.is_open() && errno == EOPNOTSUPP) {  // NFS and FAT do not support O_TMPFILE
    temporary_path_ = make_temporary_path(target_path_);
    file_ = FileDescriptor(
        open(temporary_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
  }
}

void AtomicFileWriter::check_success(bool succeeded) const {
  if (!succeeded) throw Error(fmt::format("cannot write {}: {}", path_.string(), describe_errno()));
}

void AtomicFileWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    check_cancelled();
    const ssize_t byte_count = ::write(file_.get(), bytes.data(), bytes.size());
    check_success(byte_count >= 0 || errno == EINTR);
    if (byte_count > 0) bytes.remove_prefix(byte_count);
  }
}

void AtomicFileWriter::commit() {
  if (target_path_.empty()) return;
  check_success(fsync(file_.get()) == 0);
  if (temporary_path_.empty()) {  // linkat cannot replace a file, and rename needs a source path
    const std::string descriptor_path = fmt::format("/proc/self/fd/{}", file_.get());
    temporary_path_ = make_temporary_path(target_path_);
    check_success(linkat(AT_FDCWD, descriptor_path.c_str(), AT_FDCWD, temporary_path_.c_str(),
                         AT_SYMLINK_FOLLOW) == 0);
  }
  check_success(std::rename(temporary_path_.c_str(), target_path_.c_str()) == 0);
  temporary_path_.clear();
  const FileDescriptor directory(open(target_path_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  // EINVAL means that the file system does not need directories to be synchronized.
  check_success(!directory.is_open() || fsync(directory.get()) == 0 || errno == EINVAL);
}

SpillFile::SpillFile(const fs::path& directory, std::size_t size) {
  std::string path = directory / ".twinwalk-XXXXXX";
  file_ = FileDescriptor(mkostemp(path.data(), O_CLOEXEC));
  check_system_call(file_.is_open());
  unlink(path.c_str());
  errno = posix_fallocate(file_.get(), 0, static_cast<off_t>(size));
  check_system_call(errno == 0);
}

void SpillFile::write_at(std::size_t offset, std::string_view bytes) {
  check_system_call(pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
                    std::ssize(bytes));
}

void SpillFile::read_at(std::size_t offset, std::span<char> bytes) const {
  check_system_call(pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
                    std::ssize(bytes));
}

TemporaryFile::TemporaryFile(std::string_view bytes)
    : path_(fs::temp_directory_path() / "twinwalk-XXXXXX") {
  const FileDescriptor file(mkostemp(path_.data(), O_CLOEXEC));
  check_system_call(file.is_open());
  if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
    const int error = errno;
    unlink(path_.c_str());
    throw std::system_error(error, std::generic_category());
  }
}

TemporaryFile::~TemporaryFile() { unlink(path_.c_str()); }

FileLock::FileLock(const fs::path& path) {
  while (true) {
    FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat opened{};
    if (!file.is_open() || fstat(file.get(), &opened) != 0) return;
    while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) {
        throw Error(fmt::format("cannot lock {}: {}", path.string(), describe_errno()));
      }
      if (get_lock_registry().is_held_by_this_thread(opened)) {
        throw Error(fmt::format(
            "cannot lock {}: this thread is already updating it; the update saves the file when "
            "it ends",
            path.string()));
      }
      report_progress("waiting for another writer", 0);
      std::this_thread::sleep_for(kLockPollInterval);
    }
    // Each writer replaces the file, so the locked inode may no longer be the one at `path`.
    struct stat current{};
    if (stat(path.c_str(), &current) == 0 && is_same_file(opened, current)) {
      get_lock_registry().insert(file.get(), opened);
      file_ = std::move(file);
      return;
    }
  }
}

FileLock::~FileLock() {
  // close() alone would leave the file locked while a forked child has the descriptor.
  if (file_.is_open() && get_lock_registry().erase(file_.get())) flock(file_.get(), LOCK_UN);
}

void* load_shared_library(const char* soname, std::string_view file_type) {
  void* library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error(
        fmt::format("reading {} needs the system library {}: {}", file_type, soname, dlerror()));
  }
  return library;
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace twinwalk
