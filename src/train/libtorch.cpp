#include "train/libtorch.h"

#include <c10/core/CPUAllocator.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <limits>
#include <memory>

namespace lutra {
namespace {

/// Faulting in a large tensor by small pages costs more than the pass that fills it. LibTorch's own
/// switch for huge pages would also give every small tensor a page to itself.
struct HugePageAllocator : c10::Allocator {
  c10::DataPtr allocate(std::size_t bytes) override {
    c10::DataPtr data = c10::GetDefaultCPUAllocator()->allocate(bytes);
    if (void* start = data.get(); bytes >= 4 << 20 && std::align(getpagesize(), 1, start, bytes)) {
      madvise(start, bytes, MADV_HUGEPAGE);
    }
    return data;
  }
  c10::DeleterFnPtr raw_deleter() const override {
    return c10::GetDefaultCPUAllocator()->raw_deleter();
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

}  // namespace

Parallel torch_pool() {
  return {at::get_num_threads(), [](std::int64_t count, const Task& task) {
            std::atomic<std::int64_t> next = 0;
            at::parallel_for(0, count, 1, [&](std::int64_t, std::int64_t) {
              for (std::int64_t index = 0; (index = next++) < count;) task(index);
            });
          }};
}

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
}

void start_libtorch(int threads) {
  at::set_num_threads(thread_pool(threads).threads);
  keep_freed_memory();
  static HugePageAllocator allocator;
  c10::SetCPUAllocator(&allocator);
}

}  // namespace lutra
