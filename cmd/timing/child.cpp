#include "cmd/timing/child.h"

#include <fcntl.h>
#include <llvm/Support/Errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace cutec::cmd {

Child::Child(llvm::function_ref<void(Send)> work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  llvm::outs().flush();
  llvm::errs().flush();
  process_ = fork();
  if (process_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    llvm::raw_fd_ostream out(ends[1], /*shouldClose=*/false);
    work([&](const llvm::json::Value& message) {
      out << message << '\n';
      out.flush();
    });
    _exit(0);
  }
  close(ends[1]);
  pipe_ = ends[0];
}

Child::~Child() {
  if (pipe_ >= 0) close(pipe_);
  if (process_ <= 0) return;
  kill(process_, SIGKILL);
  llvm::sys::RetryAfterSignal(-1, waitpid, process_, nullptr, 0);
}

std::optional<llvm::json::Value> Child::receive(std::optional<double> seconds) {
  const int milliseconds = seconds ? static_cast<int>(std::min(*seconds * 1e3, 2e9)) : -1;
  size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    if (pipe_ < 0) return {};
    pollfd awaited{pipe_, POLLIN};
    timedOut_ = llvm::sys::RetryAfterSignal(-1, poll, &awaited, 1, milliseconds) == 0;
    char bytes[4096];
    const ssize_t count = timedOut_ ? 0 : read(pipe_, bytes, sizeof bytes);
    if (count <= 0) return {};
    received_.append(bytes, count);
  }
  const std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return llvm::expectedToOptional(llvm::json::parse(line));
}

}  // namespace cutec::cmd
