#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace twinwalk {

/// The files that an Index was loaded from or saved to, and the version of each that it last read
/// or wrote. save_index uses it to detect another writer's changes. All members are thread-safe,
/// and a copy is independent of its source.
class IndexOrigin {
 public:
  struct FileVersion {
    std::string path;  ///< absolute
    std::uint64_t checksum = 0;
  };

  IndexOrigin() = default;
  IndexOrigin(const IndexOrigin& other) : versions_(other.versions()) {}
  IndexOrigin& operator=(const IndexOrigin& other) {
    if (this == &other) return *this;
    std::vector<FileVersion> versions = other.versions();
    const std::scoped_lock lock(versions_mutex_);
    versions_ = std::move(versions);
    return *this;
  }

  /// The recorded versions, oldest first.
  std::vector<FileVersion> versions() const {
    const std::scoped_lock lock(versions_mutex_);
    return versions_;
  }

  /// Appends `version`, and drops an earlier one of the same path.
  void record_version(FileVersion version) {
    const std::scoped_lock lock(versions_mutex_);
    std::erase_if(versions_, [&](const FileVersion& old) { return old.path == version.path; });
    versions_.push_back(std::move(version));
  }

  /// Serializes the saves of one Index, so that each sees the version that the previous one wrote.
  std::mutex& save_mutex() { return save_mutex_; }

 private:
  std::vector<FileVersion> versions_;
  mutable std::mutex versions_mutex_;
  std::mutex save_mutex_;
};

}  // namespace twinwalk
