#include "frontend/threads.h"

#include <llvm/Support/Threading.h>
#include <llvm/Support/thread.h>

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
  for (size_t i = 1; i < count && i < llvm::hardware_concurrency().compute_thread_count(); ++i)
    helpers.emplace_back(std::optional(stackBytes), takeTheRest);
  work(0);
  takeTheRest();
  for (llvm::thread& helper : helpers) helper.join();
}

}  // namespace cutec
