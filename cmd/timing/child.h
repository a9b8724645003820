// A GPU's context does not outlive a fault or a hang, so all work on a device happens in a child.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/JSON.h>
#include <sys/types.h>

#include <optional>

namespace cutec::cmd {

// A fork of this process, which must have no other thread at work and no driver open.
class Child {
 public:
  using Send = llvm::function_ref<void(llvm::json::Value message)>;

  explicit Child(llvm::function_ref<void(Send)> work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Kills it, if it still runs.
  ~Child();

  // Nothing if it has ended, or if the time is up.
  std::optional<llvm::json::Value> receive(std::optional<double> seconds = std::nullopt);
  bool timedOut() const { return timedOut_; }

 private:
  pid_t process_ = -1;
  int pipe_ = -1;
  std::string received_;
  bool timedOut_ = false;
};

}  // namespace cutec::cmd
