// Threads for the compiler's stages, which all recurse deeply.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/thread.h>

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>

namespace cutec {

// With less stack than this, the evaluator meets `limit` before the stated limits.
inline constexpr unsigned stackBytes = 256U << 20;
// Enough to parse a file that is at the limits.
inline constexpr unsigned parserStackBytes = 32U << 20;

// Calls `work` with each number below `count`, on as many cores as there are. The calling thread
// starts with 0.
void inParallel(size_t count, llvm::function_ref<void(size_t)> work);

// Does optional work on one other thread. LLVM's pools cannot choose the size of a stack.
class Background {
 public:
  explicit Background(unsigned stack) : stack_(stack) {}
  Background(const Background&) = delete;
  ~Background() { stop(); }

  void add(std::function<void()> task);
  // Drops the tasks that have not begun, and waits for the one that has.
  void stop();

 private:
  void work();

  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  std::condition_variable changed_;
  unsigned stack_;
  llvm::thread thread_;
};

}  // namespace cutec
