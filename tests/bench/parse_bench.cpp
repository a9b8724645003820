// Prints how fast the given files are read into resolved trees: the first time in this process,
// and at best.
#include <llvm/Support/MemoryBuffer.h>

#include <chrono>

#include "frontend/parse.h"

int main(int argc, char** argv) {
  std::vector<std::unique_ptr<llvm::MemoryBuffer>> files;
  size_t lines = 0;
  for (const char* path : llvm::ArrayRef(argv, argc).drop_front()) {
    auto file = llvm::MemoryBuffer::getFile(path, false, false, true);
    if (!file) {
      fmt::print(stderr, "parse_bench: {}: {}\n", path, file.getError().message());
      return 2;
    }
    lines += (*file)->getBuffer().count('\n');
    files.push_back(std::move(*file));
  }
  if (files.empty()) {
    fmt::print(stderr, "usage: parse_bench FILE...\n");
    return 2;
  }

  std::vector<double> seconds;
  for (int round = 0; round < 5; ++round) {
    cutec::Sources sources;
    bool failed = false;
    const auto start = std::chrono::steady_clock::now();
    for (const auto& file : files) {
      const auto parsed = parse(sources.add(file->getBufferIdentifier().str(), file->getBuffer()));
      for (const auto& error : parsed->diagnostics) renderText(error, sources, llvm::errs());
      failed |= hasErrors(parsed->diagnostics);
    }
    if (failed) return 1;
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

  const auto print = [&](const char* name, double time) {
    fmt::print("{}: {} lines in {:.2f} ms, {:.0f} lines/s\n", name, lines, time * 1e3,
               static_cast<double>(lines) / time);
  };
  print("cold", seconds.front());
  print("best", std::ranges::min(seconds));
}
