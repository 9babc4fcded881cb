#include "core/platform.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/errors.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"

#ifdef __has_feature
#define TWINWALK_THREAD_SANITIZER __has_feature(thread_sanitizer)
#endif

namespace twinwalk {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// A forked child has none of the pool's threads and may have inherited its locks held.
std::atomic<bool> is_pool_lost{false};

// Returns the number after the token `key` in a file, or its first number if `key` is empty.
double read_number(const fs::path& path, std::string_view key, double fallback) {
  std::ifstream file(path);
  for (std::string token; !key.empty() && file >> token && token != key;) continue;
  double value = 0;
  return file >> value ? value : fallback;
}

// The page cache counts as used in a cgroup, but is reclaimed on demand.
double get_cgroup_headroom(const fs::path& group) {
  const auto get_headroom = [&](const char* limit, const char* used, const char* cached) {
    return read_number(group / limit, {}, kUnlimited) - read_number(group / used, {}, 0) +
           read_number(group / "memory.stat", cached, 0);
  };
  return std::min(get_headroom("memory.max", "memory.current", "file"),
                  get_headroom("memory.limit_in_bytes", "memory.usage_in_bytes", "total_cache"));
}

double get_rlimit_headroom(decltype(RLIMIT_AS) resource, std::string_view usage_key) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  return double(limit.rlim_cur) - 1024 * read_number("/proc/self/status", usage_key, 0);
}

// Returns the bytes that the machine, the cgroup and the resource limits still allow.
double get_available_memory() {
  double bytes = std::min({1024 * read_number("/proc/meminfo", "MemAvailable:", kUnlimited),
                           get_rlimit_headroom(RLIMIT_AS, "VmSize:"),
                           get_rlimit_headroom(RLIMIT_DATA, "VmData:")});
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_v2 = line.starts_with("0::");
    if (!is_v2 && line.find(":memory:") == std::string::npos) continue;
    fs::path group = is_v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    bytes = std::min(bytes, get_cgroup_headroom(group));
    for (const fs::path& child : fs::path(line.substr(line.find(":/") + 1)).relative_path()) {
      bytes = std::min(bytes, get_cgroup_headroom(group /= child));
    }
  }
  return bytes;
}

}  // namespace

void require_memory(double bytes, std::string_view purpose, std::string_view advice) {
  constexpr double kMinCheckedBytes = 16e6;  // less does not justify reading system files
  if (bytes < kMinCheckedBytes) return;
  const double available = std::max(get_available_memory(), 0.0);
  if (bytes <= available) return;
  const auto format_size = [](double n) {
    return n < 1e9 ? fmt::format("{:.0f} MB", n / 1e6) : fmt::format("{:.1f} GB", n / 1e9);
  };
  throw_input_error("{} needs about {} of memory, but only {} is free; {}", purpose,
                    format_size(bytes), format_size(available), advice);
}

void request_huge_pages(void* data, std::size_t bytes, bool prefault) {
  constexpr std::size_t kPageSize = 2 << 20;
  prefault = prefault && bytes >= 8 * kPageSize;
  if (bytes <= kPageSize || std::align(kPageSize, kPageSize, data, bytes) == nullptr) return;
  bytes -= bytes % kPageSize;
  madvise(data, bytes, MADV_HUGEPAGE);  // a hint, which a kernel may ignore
  if (!prefault) return;
  parallel_for(bytes, 2 * kPageSize, [&](std::size_t begin, std::size_t end) {
    madvise(static_cast<char*>(data) + begin, end - begin, MADV_POPULATE_WRITE);
  });
}

std::size_t get_core_count() {
  if (is_pool_lost) return 1;
  static const std::size_t core_count = tbb::info::default_concurrency();
  return core_count;
}

void run_workers([[maybe_unused]] std::size_t pool_size, std::size_t worker_count,
                 const std::function<void(std::size_t)>& work) {
  [[maybe_unused]] static const int status = pthread_atfork({}, {}, [] { is_pool_lost = true; });
#if defined(__SANITIZE_THREAD__) || TWINWALK_THREAD_SANITIZER
  // The thread sanitizer sees thread creation and joins, but not oneTBB's synchronization.
  std::vector<std::jthread> threads;
  for (std::size_t i = 1; i < worker_count; ++i) threads.emplace_back(std::cref(work), i);
  work(0);
#else
  static std::mutex mutex;
  static auto& arenas = *new std::map<std::size_t, tbb::task_arena>;  // outlives other statics
  std::unique_lock lock(mutex);
  tbb::task_arena& arena = arenas.try_emplace(pool_size, static_cast<int>(pool_size)).first->second;
  lock.unlock();
  tbb::task_group group;
  arena.execute([&] {
    for (std::size_t i = 1; i < worker_count; ++i) group.run([&work, i] { work(i); });
  });
  work(0);  // outside the arena, so that callbacks stay on the calling thread
  arena.execute([&] { group.wait(); });
#endif
}

}  // namespace twinwalk
