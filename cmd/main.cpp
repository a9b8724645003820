#include <llvm/Support/Process.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Support/thread.h>
#include <malloc.h>
#include <unistd.h>

#include "cmd/context.h"
#include "cmd/cuda_toolkit.h"
#include "cmd/lsp/server.h"
#include "cmd/project_file.h"
#include "frontend/threads.h"

namespace cutec::cmd {
namespace {

ExitStatus print(const llvm::Twine& text) {
  llvm::outs() << text;
  return ExitStatus::Success;
}

ExitStatus printCudaHeaders(Context& context) {
  const std::string toolkit = context.cudaDirectory();
  if (const auto folder = findCudaHeaders(toolkit)) return print(*folder + "\n");
  context.reportError("toolchain", "there is no <cuda.h> in `" + toolkit + "`",
                      "install the CUDA 13 toolkit, or `pip install nvidia-cuda-runtime`");
  return context.status();
}

ExitStatus dispatch(Context& context) {
  switch (context.call.command) {
    case Command::Compile: return compile(context);
    case Command::Check: return check(context);
    case Command::Run: return run(context);
    case Command::Bench:
    case Command::Tune: return measure(context);
    case Command::Epilogue: return epilogue(context);
    case Command::Fingerprint: return fingerprint(context);
    case Command::Stamp: return stamp(context);
    case Command::Serve: return serve(context);
    case Command::Layout: return layout(context);
    case Command::Explain: return explain(context);
    case Command::Lsp:
      return lsp::serve(context.semaOptions({}).libraryDirectory, CUTEC_VERSION)
                 ? ExitStatus::Success
                 : ExitStatus::ProgramError;
    case Command::IncludeDirectory: return print(context.installed("include") + "\n");
    case Command::CudaIncludeDirectory: return printCudaHeaders(context);
    case Command::Help: return print(helpText);
    case Command::Version: break;
  }
  return print("cutec " CUTEC_VERSION "\n");
}

// A thread's heap otherwise grows by a system call for each page. Huge pages would save more, but
// they cost tens of milliseconds in a virtual machine that gives free memory back to its host.
void growHeapInLargeSteps() {
  constexpr int step = 32 << 20;
  mallopt(M_TOP_PAD, step);
  mallopt(M_MMAP_THRESHOLD, step);
}

[[noreturn]] void execute(Invocation& call) {
  if (call.command != Command::Lsp) growHeapInLargeSteps();
  if (!call.timeTrace.empty()) llvm::timeTraceProfilerInitialize(0, "cutec");
  Context context(call);
  if (call.command == Command::Compile || usesDevice(call.command))
    context.report(applyProjectFile(context.workspace, call.operands[0], call));
  ExitStatus status = context.failed() ? context.status() : dispatch(context);
  if (!call.timeTrace.empty())
    if (llvm::Error error = llvm::timeTraceProfilerWrite(call.timeTrace, ""))
      status = wrongCall(llvm::toString(std::move(error)));
  llvm::outs().flush();
  if (llvm::outs().has_error())
    status = wrongCall("cannot write the output: " + llvm::outs().error().message());
  llvm::errs().flush();
  // Tearing down LLVM would only take time.
  _exit(static_cast<int>(status));
}

}  // namespace
}  // namespace cutec::cmd

int main(int argc, char** argv) {
  using namespace cutec::cmd;
  // A pipe or a file would otherwise take the number of a closed standard stream.
  std::ignore = llvm::sys::Process::FixupStandardFileDescriptors();
  llvm::Expected<Invocation> call = parseCommandLine(argc, argv);
  if (!call)
    return static_cast<int>(
        wrongCall(llvm::toString(call.takeError()) + "\nRun `cutec --help` for usage."));
  llvm::errs().SetBuffered();
  llvm::errs().enable_colors(llvm::errs().has_colors());
  llvm::thread(std::optional(cutec::stackBytes), [&] { execute(*call); }).join();
}
