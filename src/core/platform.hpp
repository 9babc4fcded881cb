#pragma once

#include <cstddef>
#include <functional>

// The calls to the operating system and the thread pool. platform.cpp also defines memory.hpp.
namespace twinwalk {

/// Returns the number of cores that run_workers can use.
std::size_t get_core_count();

/// Calls work(i), which must not throw, for each i below `worker_count` on a pool of `pool_size`
/// threads, and waits for all. work(0) runs on the calling thread.
void run_workers(std::size_t pool_size, std::size_t worker_count,
                 const std::function<void(std::size_t)>& work);

}  // namespace twinwalk
