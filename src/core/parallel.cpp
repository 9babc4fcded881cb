#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>

#include "core/platform.hpp"
#include "twinwalk/core/error.hpp"

namespace twinwalk {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);

struct ThreadState {
  const RunOptions* options = nullptr;
  Clock::time_point next_poll;
  std::atomic<bool>* stop_flag = nullptr;  // null outside a parallel loop
  std::size_t thread_index = 0;
};
thread_local ThreadState state;

void poll_callbacks(std::string_view stage, double fraction) {
  if (state.stop_flag != nullptr && *state.stop_flag) throw Cancelled();
  const RunOptions* options = state.options;
  if (options == nullptr || Clock::now() < state.next_poll) return;
  state.next_poll = Clock::now() + kPollInterval;
  if (options->cancelled && options->cancelled()) throw Cancelled();
  if (options->progress && !stage.empty()) options->progress(stage, fraction);
}

}  // namespace

RunScope::RunScope(RunOptions options) : options_(std::move(options)), outer_(state.options) {
  state.options = &options_;
  state.next_poll = Clock::now() + kPollInterval;
}

RunScope::~RunScope() { state.options = outer_; }

std::size_t get_thread_count() {
  const std::size_t requested = state.options != nullptr ? state.options->threads : 0;
  if (state.stop_flag != nullptr || requested == 1) return 1;
  return requested == 0 ? get_core_count() : std::min(requested, get_core_count());
}

std::size_t get_thread_index() { return state.thread_index; }

void parallel_for(std::string_view stage, std::size_t count, std::size_t grain,
                  const std::function<void(std::size_t, std::size_t)>& body) {
  const std::size_t chunk_count = (count + grain - 1) / grain;
  std::atomic<std::size_t> next_chunk{0};
  const auto run_chunks = [&](std::string_view reported_stage) {
    for (std::size_t chunk = next_chunk++; chunk < chunk_count; chunk = next_chunk++) {
      poll_callbacks(reported_stage, static_cast<double>(chunk) / static_cast<double>(chunk_count));
      body(chunk * grain, std::min(count, (chunk + 1) * grain));
    }
  };
  if (state.stop_flag != nullptr) return run_chunks({});
  if (chunk_count <= 1) return run_chunks(stage);  // nested loops may then use the threads

  std::atomic<bool> stop_flag{false};
  std::exception_ptr first_error;
  const auto run_worker = [&](std::size_t thread_index) {
    state.stop_flag = &stop_flag;
    state.thread_index = thread_index;
    try {
      run_chunks(stage);
    } catch (...) {
      if (!stop_flag.exchange(true)) first_error = std::current_exception();
    }
    state.stop_flag = nullptr;
    state.thread_index = 0;
  };
  if (const std::size_t thread_count = get_thread_count(); thread_count == 1) {
    run_worker(0);
  } else {
    run_workers(thread_count, std::min(thread_count, chunk_count), std::cref(run_worker));
  }
  if (first_error) std::rethrow_exception(first_error);
}

void check_cancelled() { poll_callbacks({}, 0); }

void report_progress(std::string_view stage, double fraction) {
  poll_callbacks(state.stop_flag == nullptr ? stage : std::string_view(), fraction);
}

void log_message(std::string_view message) {
  const RunOptions* options = state.options;
  if (state.stop_flag == nullptr && options != nullptr && options->log) options->log(message);
}

}  // namespace twinwalk
