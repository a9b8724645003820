// libFuzzer's target: any text is parsed and evaluated, and its diagnostics are rendered.
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include "sema/analysis.h"

namespace cutec {
namespace {

// The input, and nothing else but stdlib.
class Provider : public sema::SourceProvider {
 public:
  std::optional<std::string> read(const std::string& path) override {
    if (path.starts_with("/input/"))
      return path.ends_with("-input.cute") ? std::optional(input) : std::nullopt;
    const auto buffer = llvm::MemoryBuffer::getFile(path);
    return buffer ? std::optional((*buffer)->getBuffer().str()) : std::nullopt;
  }
  bool isDirectory(const std::string& path) override {
    return path.starts_with(CUTEC_STDLIB) && llvm::sys::fs::is_directory(path);
  }
  std::string identity(const std::string& path) override { return path; }

  std::string input;
};

// Lets the file be `__main__` and its entries be finished, and executes nothing.
class IdleRunner : public sema::Runner {
 public:
  Diagnostics run(const ir::Function&, llvm::ArrayRef<uint64_t>, std::vector<uint64_t>&) override {
    return {};
  }
  Diagnostics upload(llvm::StringRef, uint64_t&) override { return {}; }
  Diagnostics download(uint64_t, llvm::MutableArrayRef<char>) override { return {}; }
};

void analyseInput(llvm::StringRef text) {
  // Parsing stdlib would take most of the time, so a workspace serves many inputs.
  constexpr unsigned inputsPerWorkspace = 500;
  static Provider provider;
  static std::optional<sema::Workspace> workspace;
  static unsigned count = 0;
  if (count++ % inputsPerWorkspace == 0) workspace.emplace(provider);
  provider.input = text;
  const ParsedFile& file = *workspace->load(fmt::format("/input/{}-input.cute", count), false);

  IdleRunner runner;
  const sema::Options options{
      .libraryDirectory = CUTEC_STDLIB,
      .output = &llvm::nulls(),
      .runner = text.contains("__main__") ? &runner : nullptr,
      .limits = {.steps = 300'000, .bytes = 32 << 20, .operations = 50'000}};
  const auto analysis = sema::analyse(*workspace, file, options);
  for (const Diagnostic& diagnostic : analysis->diagnostics) {
    renderText(diagnostic, workspace->sources, llvm::nulls());
    renderJson(diagnostic, workspace->sources, llvm::nulls());
  }
}

}  // namespace
}  // namespace cutec

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cutec::analyseInput({reinterpret_cast<const char*>(data), size});
  return 0;
}

// A generator that never finishes keeps what its own stack points to.
extern "C" const char* __asan_default_options() {
  return "detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1";
}
