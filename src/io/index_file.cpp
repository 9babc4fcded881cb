#include "twinwalk/io/index_file.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "io/file_system.hpp"
#include "io/index_format.hpp"
#include "retrieval/index_state.hpp"
#include "twinwalk/io/output_file.hpp"

namespace twinwalk {
namespace {

namespace fs = std::filesystem;

// The heap memory that loading needs, as a fraction of the file size. The rest stays mapped.
constexpr double kCopiedFraction = 0.35;

// Records `path` both with and without symbolic links resolved, since a link may later be removed
// or point to another file.
void record_version(const Index& index, const fs::path& path, std::uint64_t checksum) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return;
  for (const fs::path& spelling : {fs::absolute(path, error), fs::canonical(path, error)}) {
    if (!spelling.empty()) index.origin().record_version({spelling.string(), checksum});
  }
}

// Throws WriteConflict if `index` has read or written the file at `path`, under any spelling, and
// the file is now another version. The caller holds the file's lock.
void check_file_unchanged(const Index& index, const fs::path& path) {
  const std::vector<IndexOrigin::FileVersion> versions = index.origin().versions();
  const auto expected = std::find_if(versions.rbegin(), versions.rend(), [&](const auto& version) {
    std::error_code error;
    return fs::equivalent(version.path, path, error);
  });
  if (expected == versions.rend()) return;
  const std::uint64_t checksum = read_stored_checksum(InputFile(fs::absolute(path)));
  if (checksum == expected->checksum) return;
  throw WriteConflict(fmt::format(
      "cannot save {}: another writer has changed the file since this index was loaded from it or "
      "saved to it (checksum {:016x}, expected {:016x}); load it again and repeat the change, or "
      "set `overwrite` to discard the other writer's changes",
      path.string(), checksum, expected->checksum));
}

void write_and_commit(const Index& index, OutputFile& file) {
  const std::uint64_t checksum =
      write_index(index.state(), [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
  record_version(index, file.path(), checksum);
}

Index deserialize_index(const InputFile& file) try {
  return Index(read_index_state(file));
} catch (const InputError& error) {
  throw_input_error("{} is corrupt or truncated: {}; restore it or build it again", file.name(),
                    error.what());
}

}  // namespace

Index open_index(const InputFile& file) {
  check_index_signature(file);
  require_memory(kCopiedFraction * static_cast<double>(file.bytes().size()), file.name(),
                 "open it on a larger machine");
  Index index = deserialize_index(file);
  if (file.mapped()) record_version(index, file.name(), read_stored_checksum(file));
  return index;
}

Index open_index(const fs::path& path) { return open_index(InputFile(path)); }

void save_index(const Index& index, const fs::path& path, const SaveOptions& options) {
  OutputFile file(path);
  const std::scoped_lock save_lock(index.origin().save_mutex());
  const FileLock file_lock(path);
  if (!options.overwrite) check_file_unchanged(index, path);
  write_and_commit(index, file);
}

std::string serialize_index(const Index& index) {
  std::string bytes;
  write_index(index.state(), [&](std::string_view chunk) { bytes += chunk; });
  return bytes;
}

void update_index(const fs::path& path, const std::function<void(Index&)>& change) {
  const FileLock lock(path);
  Index index = open_index(path);
  OutputFile file(path);  // rejects a read-only path before `change` runs
  change(index);
  write_and_commit(index, file);
}

IndexTransaction::IndexTransaction(fs::path path)
    : path_(std::move(path)), lock_(std::make_unique<FileLock>(path_)) {}

IndexTransaction::~IndexTransaction() = default;

void IndexTransaction::commit(const Index& index) {
  if (!lock_) throw Error(fmt::format("cannot save {}: its lock was released", path_.string()));
  OutputFile file(path_);
  write_and_commit(index, file);
  release();
}

void IndexTransaction::release() { lock_.reset(); }

}  // namespace twinwalk
