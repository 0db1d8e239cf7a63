#pragma once

#include <cstdint>
#include <functional>

namespace lutra {

using Task = std::function<void(std::int64_t index)>;

/// A thread pool as kernels see it. Callers pass the pool that they already run on, because two
/// spinning pools on the same cores slow each other down.
struct Parallel {
  int threads = 1;
  /// Calls `task` once for each index below `count`, and rethrows a task's exception.
  std::function<void(std::int64_t count, const Task& task)> for_each;
};

/// The process's own pool. 0 threads means one for each core that the process may use.
Parallel thread_pool(int threads = 0);

}  // namespace lutra
