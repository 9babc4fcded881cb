#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace twinwalk {

/// How work runs, as opposed to what it computes. The callbacks are called only on the thread that
/// created the RunScope.
struct RunOptions {
  /// The maximum thread count; 0 uses every core. Results do not depend on it.
  std::size_t threads = 0;
  /// Called a few times a second in long stages, with the completed fraction.
  std::function<void(std::string_view stage, double fraction)> progress;
  /// Receives messages that a user should see, such as a switch to approximate search.
  std::function<void(std::string_view message)> log;
  /// Polled a few times a second; returning true makes the running call throw Cancelled.
  std::function<bool()> cancelled;
};

/// Applies `options` to every twinwalk call that this thread makes while the scope lives.
class RunScope {
 public:
  explicit RunScope(RunOptions options);
  ~RunScope();
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;

 private:
  RunOptions options_;
  const RunOptions* outer_;
};

}  // namespace twinwalk
