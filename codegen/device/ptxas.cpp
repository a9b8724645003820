#include "codegen/device/ptxas.h"

#include <fcntl.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/thread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "codegen/device/kernel_marks.h"
#include "codegen/device/pressure.h"
#include "codegen/device/second_try.h"
#include "runtime/gpu_sizes.h"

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

// ptxas says "Insufficient registers (128) to compile instruction at line 9 in function k. Try to
// compile with register target of 154 or higher."
void reportRegisterCap(Compilation& compilation, StringRef ptx, StringRef text) {
  if (compilation.failed()) return;
  const unsigned cap = numberBefore(text.split('(').second.split('(').second, ") to compile");
  const unsigned needed = numberBefore(text, " or higher");
  compilation.reportFailure(
      fmt::format("it needs {} registers, but each thread can have only {}", needed, cap),
      sourcePosition(ptx, numberBefore(text, " in function")));
  for (const ir::Function* kernel : compilation.kernels) {
    const auto& block = kernel->requiredBlock ? kernel->requiredBlock : kernel->maxBlock;
    if (!block || !text.contains("function " + kernel->name + ".")) continue;
    constexpr unsigned warpSize = 32;
    const unsigned blocks = std::max(kernel->minBlocksPerMultiprocessor, 1U);
    const uint64_t warps = GpuSizes::warpsWith(std::max(needed, 1U));
    compilation.explainFailure(
        {kernel->launchSpan,
         fmt::format("{} of {} threads must fit in a multiprocessor's 65536 registers",
                     blocks == 1 ? "a block" : fmt::format("{} blocks", blocks),
                     (*block)[0] * (*block)[1] * (*block)[2])},
        fmt::format("launch at most {} threads in a block, or use a smaller instruction; "
                    "`setmaxregister_increase` does not raise this limit",
                    warps / blocks * warpSize));
  }
}

void reportError(Compilation& compilation, StringRef ptx, StringRef log) {
  for (const StringRef raw : llvm::split(log, '\n')) {
    const LogLine line(raw);
    if (line.kind != "error" && line.kind != "fatal") continue;
    if (line.text.contains("option 'gpu-name'"))
      return compilation.reportToolchain(fmt::format("`{}` is too old or too new for {}",
                                                     compilation.options.ptxasPath,
                                                     compilation.options.target.name()));
    if (line.text.contains("Unsupported .version"))
      return compilation.reportToolchain(
          fmt::format("`{}` is too old: {}", compilation.options.ptxasPath, line.text));
    if (line.text.contains("Insufficient registers"))
      return reportRegisterCap(compilation, ptx, line.text);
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
  const auto warn = [&](const ir::Function& kernel, DiagnosticCode code, std::string message,
                        const char* help, std::vector<Label> notes = {}) {
    compilation.report(
        {Severity::Warning, code, kernel.span, std::move(message), std::move(notes), help});
  };
  const std::string target = compilation.options.target.name();
  for (const KernelResources& used : resources) {
    if (used.spillStoreBytes != 0) {
      warn(*used.kernel, "spill",
           fmt::format("`{}` runs out of registers on {} and spills {} bytes", used.kernel->name,
                       target, used.spillStoreBytes),
           "use smaller tiles or fewer threads in a block", explainPressure(*used.kernel));
    }
    if (used.stackBytes != 0 && llvm::is_contained(kernelsWithSlots, used.kernel)) {
      warn(*used.kernel, "local-memory",
           fmt::format(
               "a register tensor of `{}` is in slow local memory on {} ({} bytes for each thread)",
               used.kernel->name, target, used.stackBytes),
           "index register tensors only by constants and by loops of constant length");
    }
  }

  const char* leaveAlone =
      "leave the accumulators alone from the first MMA until the wait for its group";
  std::vector<StringRef> texts;
  for (const StringRef raw : llvm::split(log, '\n')) texts.push_back(LogLine(raw).text);
  for (const ir::Function* kernel : compilation.kernels) {
    const std::string quotedName = "'" + kernel->name + "'";
    bool hasAddedWait = false;
    bool isSerialised = false;
    for (const StringRef text : texts) {
      if (!text.contains(quotedName)) continue;
      hasAddedWait |= text.contains("warpgroup.wait is injected");
      const StringRef loss = text.split("Potential Performance Loss: ").second;
      if (loss.empty()) continue;
      const StringRef what = loss.split(" in the function '").first.split(" in function '").first;
      if (what.contains("serialized")) {
        isSerialised = true;
        warn(*kernel, "serialised-wgmma",
             fmt::format("the warpgroup MMAs of `{}` cannot overlap on {}: {}", kernel->name,
                         target, what),
             leaveAlone);
      } else {
        warn(*kernel, "codegen",
             fmt::format("`{}` may be slow on {}: {}", kernel->name, target, what), "");
      }
    }
    if (hasAddedWait && !isSerialised)
      warn(*kernel, "serialised-wgmma",
           fmt::format("ptxas adds a wait for this kernel's warpgroup MMAs on {}, since other "
                       "instructions use their registers before the kernel's own wait",
                       target),
           leaveAlone);
  }
}

// One run of ptxas serves all the kernels, so it gets only the options that they agree on.
std::vector<std::string> chosenOptions(Compilation& compilation) {
  std::vector<PtxasOptions> wishes;
  for (const ir::Function* kernel : compilation.kernels) {
    PtxasOptions own{{"opt-level", "3"}};
    llvm::cantFail(addPtxasOptions(kernel->ptxasOptions, own));
    wishes.push_back(compilation.options.ptxasOptions);
    wishes.back().merge(own);
  }
  std::set<std::string> words;
  for (const auto [kernel, wish] : llvm::zip(compilation.kernels, wishes)) {
    for (const auto& option : wish) {
      const std::string word =
          "--" + option.first + (option.second.empty() ? "" : "=") + option.second;
      if (word == "--opt-level=3") continue;
      if (llvm::all_of(wishes, [&](auto& other) { return llvm::is_contained(other, option); })) {
        words.insert(word);
        continue;
      }
      compilation.report(
          {.severity = Severity::Warning,
           .code = "codegen",
           .span = kernel->span,
           .message = fmt::format("this kernel does not get the ptxas option `{}`, since it shares "
                                  "a cubin with one that lacks it",
                                  word),
           .help = "export them from separate files"});
    }
  }
  return {words.begin(), words.end()};
}

// If the reader has stopped, its status and log say why.
void send(int descriptor, StringRef text) {
  // The signal for a broken pipe then stays with this thread, and ends with it.
  llvm::thread([&] {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/false, /*unbuffered=*/true);
    out << text;
    out.clear_error();
  }).join();
}

}  // namespace

std::string pathOf(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

std::string contentsOf(int descriptor) {
  const auto file = llvm::MemoryBuffer::getFile(pathOf(descriptor));
  return file ? (*file)->getBuffer().str() : "";
}

Ptxas::Ptxas(Compilation& compilation)
    : compilation_(compilation),
      output_(memfd_create("cubin", MFD_CLOEXEC)),
      log_(memfd_create("log", MFD_CLOEXEC)) {
  // For line information ptxas reads its input twice, which a pipe does not allow.
  std::array<int, 2> ends{};
  if (compilation.options.lineInfo || pipe2(ends.data(), O_CLOEXEC) != 0) return;
  start(ends[0]);
  pipe_ = ends[1];
}

Ptxas::~Ptxas() {
  wait();
  close(output_);
  close(log_);
}

void Ptxas::start(int input) {
  const DeviceOptions& options = compilation_.options;
  const std::string target = options.target.name();
  llvm::SmallVector<StringRef> arguments = {options.ptxasPath, "-v", "-arch",          target,
                                            "/proc/self/fd/0", "-o", "/proc/self/fd/1"};
  if (options.lineInfo) arguments.push_back("-lineinfo");
  const std::vector<std::string> chosen = chosenOptions(compilation_);
  llvm::append_range(arguments, chosen);
  // The cubin records this option, so it cannot follow the number of cores.
  if (compilation_.kernels.size() > 1) arguments.push_back("--split-compile=16");
  process_ = llvm::sys::ExecuteNoWait(options.ptxasPath, arguments, std::nullopt,
                                      {pathOf(input), pathOf(output_), pathOf(log_)}, 0, &problem_);
  close(input);
}

int Ptxas::wait() {
  if (pipe_ >= 0) close(std::exchange(pipe_, -1));
  if (process_.Pid == llvm::sys::ProcessInfo::InvalidPid) return -1;
  return llvm::sys::Wait(std::exchange(process_, {}), std::nullopt, &problem_).ReturnCode;
}

bool Ptxas::run(DeviceCode& code, std::string& log, llvm::function_ref<void()> meanwhile) {
  const std::string ptx = markKernels(code.ptx);
  if (pipe_ >= 0) {
    send(pipe_, ptx);
    close(std::exchange(pipe_, -1));
  } else {
    const int file = memfd_create("ptx", MFD_CLOEXEC);
    if (file >= 0) send(file, ptx);
    start(file);
  }
  meanwhile();
  const int status = wait();
  if (status < 0) {
    if (problem_.empty()) problem_ = "it did not start";
    return false;
  }
  problem_.clear();
  std::string output = contentsOf(output_);
  log = contentsOf(log_);
  unmarkLog(log);
  const bool isCubin = StringRef(output).starts_with(llvm::ELF::ElfMagic);
  if (!isCubin) log += output;
  if (status != 0 || !isCubin) return false;
  code.cubin = std::move(output);
  unmarkCubin(code.cubin);
  for (const ir::Function* kernel : compilation_.kernels)
    code.resources.push_back(readResources(kernel, log));
  return true;
}

void Ptxas::improve(DeviceCode& code, std::string& log) {
  // Options of the user's own may have set what a second try would change.
  if (!compilation_.options.ptxasOptions.empty()) return;
  for (SecondTry second(code, compilation_.options.target); second.isWanted();) {
    DeviceCode tried{.ptx = second.ptx()};
    std::string triedLog;
    if (!Ptxas(compilation_).run(tried, triedLog, [] {})) return;
    if (!second.keepGains(tried.resources)) continue;
    code = std::move(tried);
    log = std::move(triedLog);
    return;
  }
}

void Ptxas::assemble(DeviceCode& code, llvm::ArrayRef<const ir::Function*> kernelsWithSlots,
                     llvm::function_ref<void()> meanwhile) {
  std::string log;
  if (run(code, log, meanwhile)) {
    improve(code, log);
    reportNotes(compilation_, log, code.resources, kernelsWithSlots);
  } else if (problem_.empty()) {
    reportError(compilation_, code.ptx, log);
  } else {
    compilation_.reportToolchain(
        fmt::format("cannot run ptxas at `{}`: {}", compilation_.options.ptxasPath, problem_));
  }
}

}  // namespace cutec::codegen
