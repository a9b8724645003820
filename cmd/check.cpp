#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Threading.h>

#include "cmd/context.h"
#include "cmd/project_file.h"
#include "frontend/threads.h"
#include "sema/inspect/inspect.h"

namespace cutec::cmd {
namespace {

// Each thread parses the library for itself, and all share the limit on memory.
constexpr size_t filesPerThread = 4, mostThreads = 8;

void checkFile(Context& context, const std::string& path, const ParsedFile& file) {
  Invocation call = context.call;
  const Diagnostics mistakes = applyProjectFile(context.workspace, path, call);
  sema::Subject subject{context.workspace, file, context.semaOptions({}), call.targets};
  subject.options.includeDirectories = call.includeDirectories;
  subject.options.defines = call.defines;
  context.report(mistakes.empty() ? subject.check() : mistakes);
}

// Marks the files with nothing to report. The others are then checked in order on one thread, so
// what is printed never depends on how the work was shared.
std::vector<char> findCleanFiles(const Invocation& call) {
  const std::vector<std::string>& paths = call.operands;
  std::vector<char> clean(paths.size());
  const size_t count = std::min<size_t>({llvm::hardware_concurrency().compute_thread_count(),
                                         paths.size() / filesPerThread, mostThreads});
  if (count < 2 || !call.timeTrace.empty()) return clean;

  std::atomic<size_t> next = 0, unclean = 0;
  inParallel(count, [&](size_t) {
    Context context(call);
    // Once many have something to report, checking them twice costs more than this saves.
    for (size_t i = next++; i < paths.size() && unclean < filesPerThread + i / 3; i = next++) {
      context.withheld = 0;
      // A pipe can be read only once.
      const bool isFile = llvm::sys::fs::is_regular_file(paths[i]);
      const ParsedFile* file = isFile ? context.workspace.load(paths[i], false) : nullptr;
      if (file) checkFile(context, paths[i], *file);
      clean[i] = file && context.withheld == 0u;
      unclean += !clean[i];
    }
  });
  return clean;
}

}  // namespace

ExitStatus check(Context& context) {
  bool allRead = true;
  const std::vector<char> clean = findCleanFiles(context.call);
  for (const auto [path, isClean] : llvm::zip_equal(context.call.operands, clean)) {
    if (isClean) continue;
    const ParsedFile* file = context.open(path);
    allRead &= file != nullptr;
    if (file) checkFile(context, path, *file);
  }
  return allRead ? context.status() : ExitStatus::WrongCall;
}

}  // namespace cutec::cmd
