#include "frontend/threads.h"

#include <llvm/Support/Threading.h>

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

void Background::add(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (std::exchange(isWorking_, true)) return;
  if (thread_.joinable()) thread_.join();
  thread_ = llvm::thread(std::optional(stackBytes), [this] { work(); });
}

void Background::stop() {
  std::unique_lock lock(mutex_);
  tasks_.clear();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

void Background::work() {
  std::unique_lock lock(mutex_);
  while (!tasks_.empty()) {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
  isWorking_ = false;
}

}  // namespace cutec
