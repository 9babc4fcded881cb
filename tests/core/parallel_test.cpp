#include "core/parallel.hpp"
#include <sys/wait.h>
#include <unistd.h>
#include <atomic>
#include <thread>
#include "core/memory.hpp"
#include "samples.hpp"

namespace twinwalk {
namespace {

int count_in_parallel() {
  std::atomic<int> count{0};
  parallel_for(100, 7, [&](std::size_t begin, std::size_t end) {
    parallel_for(end - begin, 2, [&](std::size_t from, std::size_t to) { count += to - from; });
  });
  return count;
}

TEST(ParallelFor, CoversEachIndexOnceAndPropagatesErrorsAcrossThreads) {
  EXPECT_EQ(count_in_parallel(), 100);
  EXPECT_INPUT_ERROR(parallel_for(100, 1,
                                  [](std::size_t i, std::size_t) {
                                    if (i == 60) throw InputError("sixty");
                                  }),
                     "sixty");
  EXPECT_EQ(count_in_parallel(), 100);
}

TEST(ParallelFor, GivesEachThreadItsOwnScratchSpace) {
  std::vector<std::size_t> squares(200);
  PerThread<std::size_t> scratch;
  parallel_for(squares.size(), 1, [&](std::size_t i, std::size_t) {
    scratch.local() = i;
    usleep(100);
    squares[i] = scratch.local() * i;
  });
  for (std::size_t i = 0; i < squares.size(); ++i) ASSERT_EQ(squares[i], i * i);
}

TEST(ParallelFor, CallsCallbacksOnlyOnTheCallingThread) {
  std::vector<std::thread::id> callers;
  const auto record_caller = [&](auto...) { callers.push_back(std::this_thread::get_id()); };
  const RunScope scope({.progress = record_caller});
  parallel_for("stage", 400, 1,
               [](std::size_t, std::size_t) { usleep(250 * std::thread::hardware_concurrency()); });
  EXPECT_THAT(callers, testing::Each(std::this_thread::get_id()));
}

TEST(ParallelFor, StopsAllThreadsWhenCancelled) {
  const RunScope scope({.cancelled = [] { return true; }});
  EXPECT_THROW(parallel_for(100'000, 1, [](std::size_t, std::size_t) { usleep(100); }), Cancelled);
}

TEST(ParallelFor, WorksInAForkedChild) {
  ASSERT_EQ(count_in_parallel(), 100);
  const pid_t child = fork();
  if (child == 0) _exit(count_in_parallel());
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 100);
}

TEST(RequireMemory, ReportsTheEstimate) {
  EXPECT_INPUT_ERROR(require_memory(4e15, "the job", "shrink it"),
                     "the job needs about 4000000.0 GB");
}

}  // namespace
}  // namespace twinwalk
