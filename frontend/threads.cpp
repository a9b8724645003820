#include "frontend/threads.h"

#include <llvm/Support/Alignment.h>
#include <llvm/Support/MemAlloc.h>
#include <llvm/Support/Threading.h>
#include <llvm/Support/thread.h>
#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <vector>

namespace cutec {

void inParallel(size_t count, llvm::function_ref<void(size_t)> work) {
  if (count == 0) return;
  std::atomic<size_t> next = 1;
  const auto takeTheRest = [&] {
    for (size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<llvm::thread> helpers;
  for (size_t i = 1; i < count && i < llvm::hardware_concurrency().compute_thread_count(); ++i) {
    helpers.emplace_back(std::optional(stackBytes), [&] {
      useHugePages();
      takeTheRest();
    });
  }
  work(0);
  takeTheRest();
  for (llvm::thread& helper : helpers) helper.join();
}

void useHugePages() {
  constexpr int page = 2 << 20, heapBytes = 15 * page;
  mallopt(M_MMAP_THRESHOLD, heapBytes + page);
  mallopt(M_TOP_PAD, heapBytes);
  mallopt(M_TRIM_THRESHOLD, 8 * heapBytes);
  // The block is the top of this thread's heap, and the advice outlasts it.
  void* block = llvm::safe_malloc(heapBytes);
  madvise(reinterpret_cast<void*>(llvm::alignAddr(block, llvm::Align(page))), heapBytes - page,
          MADV_HUGEPAGE);
  std::free(block);
}

}  // namespace cutec
