#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "twinwalk/core/run.hpp"

namespace twinwalk {

/// Calls body(begin, end) on consecutive chunks of `grain` indices that cover [0, count). The
/// chunks do not depend on the number of threads, so neither does a chunk-wise reduction. A nested
/// loop runs on its caller's thread. Progress is reported if `stage` is not empty.
void parallel_for(std::string_view stage, std::size_t count, std::size_t grain,
                  const std::function<void(std::size_t, std::size_t)>& body);

inline void parallel_for(std::size_t count, std::size_t grain,
                         const std::function<void(std::size_t, std::size_t)>& body) {
  parallel_for({}, count, grain, body);
}

/// Returns the number of threads that parallel_for would use here.
std::size_t get_thread_count();

/// Returns this thread's index among those of the outermost parallel_for.
std::size_t get_thread_index();

/// Scratch space that each thread of one parallel_for constructs on first use.
template <class T>
class PerThread {
 public:
  template <class... Args>
  T& local(const Args&... args) {
    std::optional<T>& slot = slots_[slots_.size() == 1 ? 0 : get_thread_index()];
    if (!slot) slot.emplace(args...);
    return *slot;
  }

 private:
  std::vector<std::optional<T>> slots_ = std::vector<std::optional<T>>(get_thread_count());
};

/// Throws Cancelled if cancellation was requested. For long loops outside parallel_for.
void check_cancelled();

/// The same, and reports the completed `fraction` of `stage`.
void report_progress(std::string_view stage, double fraction);

/// Passes `message` to RunOptions::log; does nothing inside a parallel loop.
void log_message(std::string_view message);

}  // namespace twinwalk
