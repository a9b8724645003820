#include "codegen/device/ptxas.h"

#include <fcntl.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/thread.h>
#include <unistd.h>

#include <csignal>

namespace cutec::codegen {
namespace {

using llvm::StringRef;

// A line of ptxas's log: "ptxas[ FILE, line N;] KIND : TEXT".
struct LogLine {
  explicit LogLine(StringRef line) : text(line.trim()) {
    if (!line.consume_front("ptxas ")) return;
    if (line.contains(", line ")) {
      line = line.split(", line ").second;
      line.consumeInteger(10, ptxLine);
      line.consume_front(";");
    }
    kind = line.split(':').first.trim();
    text = line.split(':').second.trim();
  }

  StringRef kind;
  StringRef text;
  unsigned ptxLine = 0;
};

// The user's position, from the last `.loc` up to a line of the PTX.
std::optional<LineColumn> sourcePosition(StringRef ptx, unsigned ptxLine) {
  std::optional<LineColumn> position;
  for (StringRef line : llvm::split(ptx, '\n')) {
    if (ptxLine-- == 0) break;
    line = line.ltrim();
    if (!line.consume_front(".loc\t")) continue;
    const auto [row, column] = line.split(' ').second.split(' ');
    position.emplace();
    row.getAsInteger(10, position->line);
    column.take_while(llvm::isDigit).getAsInteger(10, position->column);
  }
  return position;
}

// The number before a phrase, as in "8 bytes spill stores".
unsigned numberBefore(StringRef text, StringRef phrase) {
  const StringRef before = text.split(phrase).first;
  unsigned number = 0;
  before.substr(before.rfind(' ') + 1).getAsInteger(10, number);
  return number;
}

void reportError(Compilation& compilation, StringRef ptx, StringRef log) {
  for (const StringRef raw : llvm::split(log, '\n')) {
    const LogLine line(raw);
    if (line.kind != "error" && line.kind != "fatal") continue;
    if (line.text.contains("Unsupported .version") || line.text.contains("option 'gpu-name'"))
      return compilation.reportToolchain(
          fmt::format("`{}` is too old: {}", compilation.options.ptxasPath, line.text));
    const bool blamesCall =
        line.ptxLine == 0 && (line.text.contains("option") || line.text.contains(" file"));
    if (blamesCall) break;
    return compilation.reportFailure(line.text, sourcePosition(ptx, line.ptxLine));
  }
  compilation.reportToolchain(fmt::format("`{}` failed: {}", compilation.options.ptxasPath,
                                          log.trim().empty() ? "it gave no reason" : log.trim()));
}

KernelResources readResources(const ir::Function* kernel, StringRef log) {
  const StringRef properties = log.split("Function properties for " + kernel->name + "\n").second;
  return {.kernel = kernel,
          .registers = numberBefore(properties, " registers"),
          .stackBytes = numberBefore(properties, " bytes stack frame"),
          .spillStoreBytes = numberBefore(properties, " bytes spill stores"),
          .spillLoadBytes = numberBefore(properties, " bytes spill loads")};
}

void reportNotes(Compilation& compilation, StringRef log, llvm::ArrayRef<KernelResources> resources,
                 llvm::ArrayRef<const ir::Function*> kernelsWithSlots) {
  const auto warn = [&](const ir::Function& kernel, const char* code, std::string message,
                        const char* help) {
    compilation.report({Severity::Warning, code, kernel.span, std::move(message), {}, help});
  };
  const std::string target = compilation.options.target.name();
  for (const KernelResources& used : resources) {
    if (used.spillStoreBytes != 0) {
      warn(*used.kernel, "spill",
           fmt::format("this kernel runs out of registers on {} and spills {} bytes", target,
                       used.spillStoreBytes),
           "use smaller tiles or fewer threads in a block");
    }
    if (used.stackBytes != 0 && llvm::is_contained(kernelsWithSlots, used.kernel)) {
      warn(*used.kernel, "local-memory",
           fmt::format("a register tensor of this kernel is in slow local memory on {} ({} "
                       "bytes for each thread)",
                       target, used.stackBytes),
           "index register tensors only by constants and by loops of constant length");
    }
  }

  for (const StringRef raw : llvm::split(log, '\n')) {
    const StringRef text = LogLine(raw).text;
    for (const ir::Function* kernel : compilation.kernels) {
      const StringRef loss = text.split("Potential Performance Loss: ").second;
      if (!loss.contains("'" + kernel->name + "'")) continue;
      const StringRef what = loss.split(" in the function '").first.split(" in function '").first;
      if (what.contains("serialized")) {
        warn(*kernel, "serialised-wgmma",
             fmt::format("this kernel's warpgroup MMAs cannot overlap on {}: {}", target, what),
             "leave the accumulators alone from the first MMA until the wait for its group");
      } else {
        warn(*kernel, "codegen", fmt::format("this kernel may be slow on {}: {}", target, what),
             "");
      }
    }
  }
}

std::string readOrEmpty(const std::string& path) {
  const auto file = llvm::MemoryBuffer::getFile(path);
  return file ? (*file)->getBuffer().str() : "";
}

}  // namespace

Ptxas::Ptxas(Compilation& compilation) : compilation_(compilation) {
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("cutec", folder_)) {
    problem_ = fmt::format("cannot write `{}`: {}", folder_.str(), error.message());
    folder_.clear();
    return;
  }
  start();
}

Ptxas::~Ptxas() {
  wait();
  if (!folder_.empty()) static_cast<void>(llvm::sys::fs::remove_directories(folder_));
}

void Ptxas::start() {
  const DeviceOptions& options = compilation_.options;
  const std::string target = options.target.name(), output = path("cubin"), log = path("log");
  llvm::SmallVector<StringRef> arguments = {
      options.ptxasPath, "-v", "-arch", target, "-", "-o", output};
  if (options.lineInfo) arguments.push_back("-lineinfo");
  // The cubin records this option, so it cannot follow the number of cores.
  if (compilation_.kernels.size() > 1) arguments.push_back("--split-compile=16");

  // It keeps a copy of its input in $TMPDIR.
  const std::string temporary = ("TMPDIR=" + folder_).str();
  llvm::SmallVector<StringRef> environment = {temporary};
  for (char** variable = environ; *variable; ++variable) environment.push_back(*variable);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    problem_ = llvm::errnoAsErrorCode().message();
    return;
  }
  input_ = ends[1];
  const std::string source = fmt::format("/proc/self/fd/{}", ends[0]);
  process_ = llvm::sys::ExecuteNoWait(options.ptxasPath, arguments, environment,
                                      {StringRef(source), log, log}, 0, &problem_);
  close(ends[0]);
}

// If ptxas has stopped, its status and log say why.
void Ptxas::send(StringRef ptx) {
  // The signal for a broken pipe then stays with this thread, and ends with it.
  llvm::thread([&] {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    llvm::raw_fd_ostream out(std::exchange(input_, -1), /*shouldClose=*/true);
    out << ptx;
    out.close();
    out.clear_error();
  }).join();
}

int Ptxas::wait() {
  if (input_ >= 0) close(std::exchange(input_, -1));
  if (process_.Pid == llvm::sys::ProcessInfo::InvalidPid) return -1;
  return llvm::sys::Wait(std::exchange(process_, {}), std::nullopt, &problem_).ReturnCode;
}

void Ptxas::assemble(DeviceCode& code, llvm::ArrayRef<const ir::Function*> kernelsWithSlots,
                     llvm::function_ref<void()> meanwhile) {
  if (input_ >= 0) send(code.ptx);
  meanwhile();
  const int status = wait();
  if (status < 0) {
    return compilation_.reportToolchain(
        fmt::format("cannot run ptxas at `{}`: {}", compilation_.options.ptxasPath, problem_));
  }
  if (status == 0) code.cubin = readOrEmpty(path("cubin"));
  const std::string log = readOrEmpty(path("log"));
  if (code.cubin.empty()) return reportError(compilation_, code.ptx, log);
  for (const ir::Function* kernel : compilation_.kernels)
    code.resources.push_back(readResources(kernel, log));
  reportNotes(compilation_, log, code.resources, kernelsWithSlots);
}

}  // namespace cutec::codegen
