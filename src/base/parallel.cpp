#include "base/parallel.h"

#include <omp.h>

#include <exception>

namespace lutra {

Parallel thread_pool(int threads) {
  if (threads == 0) threads = omp_get_max_threads();
  return {threads, [threads](std::int64_t count, const Task& task) {
            std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > 1)
            for (std::int64_t index = 0; index < count; ++index) {
              try {
                task(index);
              } catch (...) {
#pragma omp critical
                failure = std::current_exception();
              }
            }
            if (failure) std::rethrow_exception(failure);
          }};
}

}  // namespace lutra
