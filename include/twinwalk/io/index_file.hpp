#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "twinwalk/core/error.hpp"
#include "twinwalk/io/input_file.hpp"
#include "twinwalk/retrieval/index.hpp"

// Loading and saving .twx files, which docs/index.md specifies.
namespace twinwalk {

class FileLock;

/// save_index would have discarded another writer's changes. The file is unchanged.
class WriteConflict : public Error {
 public:
  using Error::Error;
};

struct SaveOptions {
  /// Replace the file even if another writer has changed it.
  bool overwrite = false;
};

/// Loads an index. The vectors and neighbor lists stay memory-mapped, and remain valid when the
/// file is replaced. Throws InputError if the file is truncated, corrupt or of a newer format.
Index open_index(const std::filesystem::path& path);
Index open_index(const InputFile& file);

/// Replaces the file at `path` atomically, after waiting for any other writer of it.
///
/// Throws WriteConflict if `index` was loaded from or saved to that file and the file has changed
/// since, unless `options.overwrite` is set. Each copy of an Index counts as a separate writer.
/// Throws InputError if `path` is not writable, and Error if a write fails.
void save_index(const Index& index, const std::filesystem::path& path,
                const SaveOptions& options = {});

/// Returns the bytes that save_index would write.
std::string serialize_index(const Index& index);

/// Loads the file, calls `change` and saves the result, all under the file's write lock, so that
/// concurrent updates run one after another. If `change` throws, the file is unchanged.
void update_index(const std::filesystem::path& path, const std::function<void(Index&)>& change);

/// The write lock that update_index holds, for callers that cannot pass a callback: construct it,
/// call open_index, change the index and call commit(). The destructor releases the lock.
class IndexTransaction {
 public:
  /// Waits for the lock. Throws Error if the calling thread already holds it.
  explicit IndexTransaction(std::filesystem::path path);
  IndexTransaction(const IndexTransaction&) = delete;
  IndexTransaction& operator=(const IndexTransaction&) = delete;
  ~IndexTransaction();

  /// Replaces the file with `index` and releases the lock. Throws Error if the lock was released.
  void commit(const Index& index);
  /// Releases the lock, if it is still held, without writing.
  void release();

 private:
  std::filesystem::path path_;
  std::unique_ptr<FileLock> lock_;
};

}  // namespace twinwalk
