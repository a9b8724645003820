#pragma once

#include <fmt/format.h>
#include <llvm/Support/raw_ostream.h>

namespace cutec::cmd {

// A bar on standard error while it lives, if that is a terminal.
class Progress {
 public:
  Progress(const char* doing, size_t total) : doing_(doing), total_(total) { draw(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(""); }

  void advance() {
    ++done_;
    draw();
  }

 private:
  void draw() const {
    constexpr size_t width = 40;
    if (total_ != 0)
      show(fmt::format("{:<9} [{:<{}}] {}/{}", doing_, std::string(width * done_ / total_, '='),
                       width, done_, total_));
  }

  static void show(const std::string& line) {
    if (!llvm::errs().is_displayed()) return;
    llvm::errs() << "\r\x1b[K" << line;
    llvm::errs().flush();
  }

  const char* doing_;
  size_t total_;
  size_t done_ = 0;
};

}  // namespace cutec::cmd
