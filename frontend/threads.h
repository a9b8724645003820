// Threads for the compiler's stages, which all recurse deeply.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/thread.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>

namespace cutec {

// With less stack than this, the evaluator meets `limit` before the stated limits.
inline constexpr unsigned stackBytes = 256U << 20;

// Calls `work` with each number below `count`, on as many cores as there are. The calling thread
// starts with 0.
void inParallel(size_t count, llvm::function_ref<void(size_t)> work);

// Does optional work on one other thread, which ends whenever it has none. LLVM's pools cannot give
// a thread `stackBytes`.
class Background {
 public:
  Background() = default;
  Background(const Background&) = delete;
  ~Background() { stop(); }

  void add(std::function<void()> task);
  // Drops the tasks that have not begun, and waits for the one that has.
  void stop();

 private:
  void work();

  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  bool isWorking_ = false;
  llvm::thread thread_;
};

}  // namespace cutec
