#include "codegen/device/ptxas.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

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

void assemble(Compilation& compilation, DeviceCode& code,
              llvm::ArrayRef<const ir::Function*> kernelsWithSlots) {
  llvm::SmallString<128> folder;
  std::error_code error = llvm::sys::fs::createUniqueDirectory("cutec", folder);
  const auto cleanUp = llvm::make_scope_exit([&, wasCreated = !error] {
    if (wasCreated) static_cast<void>(llvm::sys::fs::remove_directories(folder));
  });
  const std::string input = (folder + "/kernels.ptx").str();
  const std::string output = (folder + "/kernels.cubin").str();
  const std::string logPath = (folder + "/log").str();
  if (!error) error = llvm::sys::writeFileWithEncoding(input, code.ptx);
  if (error) {
    compilation.reportToolchain(fmt::format("cannot write `{}`: {}", input, error.message()));
    return;
  }

  const DeviceOptions& options = compilation.options;
  const std::string target = options.target.name();
  llvm::SmallVector<StringRef> arguments = {
      options.ptxasPath, "-v", "-arch", target, input, "-o", output};
  if (options.lineInfo) arguments.push_back("-lineinfo");
  std::string problem;
  const int status = llvm::sys::ExecuteAndWait(options.ptxasPath, arguments, std::nullopt,
                                               {StringRef(), logPath, logPath}, 0, 0, &problem);
  const std::string log = readOrEmpty(logPath);
  code.cubin = status == 0 ? readOrEmpty(output) : "";
  if (status < 0) {
    compilation.reportToolchain(
        fmt::format("cannot run ptxas at `{}`: {}", options.ptxasPath, problem));
  } else if (code.cubin.empty()) {
    reportError(compilation, code.ptx, log);
  } else {
    for (const ir::Function* kernel : compilation.kernels)
      code.resources.push_back(readResources(kernel, log));
    reportNotes(compilation, log, code.resources, kernelsWithSlots);
  }
}

}  // namespace cutec::codegen
