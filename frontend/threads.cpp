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
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  lock.unlock();
  changed_.notify_one();
  if (!thread_.joinable()) thread_ = llvm::thread(std::optional(stack_), [this] { work(); });
}

void Background::stop() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(mutex_);
  tasks_ = {nullptr};
  lock.unlock();
  changed_.notify_one();
  thread_.join();
}

// An empty task ends it.
void Background::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !tasks_.empty(); });
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    if (!task) return;
    task();
  }
}

}  // namespace cutec
