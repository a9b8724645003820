#include "codegen/device/compilation.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/ErrorHandling.h>

#include <mutex>

namespace cutec::codegen {
namespace {

thread_local std::string fatalReason;

void onFatalError(void* /*data*/, const char* reason, bool /*isCrash*/) {
  if (llvm::CrashRecoveryContext* recovery = llvm::CrashRecoveryContext::GetCurrent()) {
    fatalReason = reason;
    recovery->HandleExit(1);
  }
  llvm::errs() << "cutec: " << reason << '\n';
}

// The intrinsic that a complaint of LLVM's mentions, without "llvm.".
llvm::StringRef mentionedIntrinsic(llvm::StringRef reason) {
  return reason.split("llvm.").second.take_while(
      [](char c) { return llvm::isAlnum(c) || c == '.' || c == '_'; });
}

// How many dotted words an op's name shares with an intrinsic's. An NVVM operation is named much as
// the intrinsic that it becomes.
size_t sharedWords(llvm::StringRef name, llvm::StringRef intrinsic) {
  return llvm::count_if(llvm::split(name, '.'), [&](llvm::StringRef word) {
    return word != "nvvm" && llvm::is_contained(llvm::split(intrinsic, '.'), word);
  });
}

}  // namespace

void Compilation::report(Diagnostic diagnostic) {
  const bool isRepeat = std::ranges::any_of(diagnostics, [&](const Diagnostic& earlier) {
    return earlier.span == diagnostic.span && earlier.message == diagnostic.message;
  });
  if (!isRepeat) diagnostics.push_back(std::move(diagnostic));
}

void Compilation::absorb(const Compilation& part) {
  if (!failed()) unplaced_ = part.unplaced_;
  for (const Diagnostic& diagnostic : part.diagnostics) report(diagnostic);
}

void Compilation::rejectOp(const ir::Op& op, std::string message) {
  report({.code = "invalid-argument",
          .span = op.span ? op.span : kernels.front()->span,
          .message = std::move(message)});
}

void Compilation::reportToolchain(std::string message, const ir::Op* op) {
  report({.code = "toolchain",
          .span = op                ? op->span
                  : kernels.empty() ? Span()
                                    : kernels.front()->span,
          .message = std::move(message),
          .help = "cutec needs ptxas and libdevice from CUDA 12.9 to 13.5: install its toolkit, or "
                  "`pip install "
                  "'nvidia-cuda-nvcc<13.6'`; `--cuda DIR` or $CUDA_HOME chooses among several"});
}

const ir::Op* Compilation::findCulprit(llvm::StringRef reason,
                                       std::optional<LineColumn> position) const {
  if (currentOp) return currentOp;
  const auto isAtPosition = [&](const ir::Op& op) {
    if (!position || !op.span) return false;
    const LineColumn own = sources[op.span.file].position(op.span.begin);
    return own.line == position->line && own.column == position->column;
  };
  const llvm::StringRef mentioned = mentionedIntrinsic(reason);
  size_t bestMatch = 0;
  const ir::Op* culprit = nullptr;
  for (const ir::Function* kernel : kernels) {
    ir::walk(*kernel->body, [&](const ir::Op& op) {
      if (op.opcode != ir::Opcode::Intrinsic && op.opcode != ir::Opcode::Asm) return;
      size_t match = isAtPosition(op) ? SIZE_MAX : 0;
      if (match == 0 && op.opcode == ir::Opcode::Intrinsic)
        match = sharedWords(op.get<ir::Intrinsic>().name, mentioned);
      if (match <= bestMatch) return;
      bestMatch = match;
      culprit = &op;
    });
  }
  return culprit;
}

void Compilation::reportFailure(llvm::StringRef reason, std::optional<LineColumn> position) {
  if (failed()) return;
  if (kernels.empty()) return reportToolchain(reason.str());
  const ir::Op* culprit = findCulprit(reason, position);
  unplaced_ = culprit == nullptr;
  if (reason.starts_with("Cannot select"))
    reason = "the target has no such instruction for these types";
  if (reason.starts_with("Call parameter type"))
    reason = "an operand has the wrong type or memory space";
  report({.code = "codegen",
          .span = culprit && culprit->span ? culprit->span : kernels.front()->span,
          .message = fmt::format("this {} cannot be compiled for {}: {}",
                                 culprit ? "instruction" : "kernel", options.target.name(),
                                 reason.split('\n').first.trim())});
}

void Compilation::explainFailure(Label note, std::string help) {
  diagnostics.back().notes.push_back(std::move(note));
  diagnostics.back().help = std::move(help);
}

bool Compilation::survives(llvm::function_ref<void()> stage) {
  static std::once_flag installed;
  std::call_once(installed, [] {
    llvm::CrashRecoveryContext::Enable();
    llvm::install_fatal_error_handler(onFatalError);
  });
  fatalReason = "the code generator does not support it in this form";
  if (llvm::CrashRecoveryContext().RunSafely(stage)) return true;
  reportFailure(fatalReason);
  return false;
}

std::string describe(ir::Type type) {
  switch (type.space) {
    case ir::Space::Generic: return "generic pointer";
    case ir::Space::Global: return "gmem pointer";
    case ir::Space::Shared: return "smem pointer";
    case ir::Space::Register: return "rmem pointer";
    case ir::Space::ClusterShared: return "dsmem pointer";
    case ir::Space::None: break;
  }
  const char* element = info(type.element).name;
  return type.isVector() ? fmt::format("{} x {}", type.lanes, element) : element;
}

}  // namespace cutec::codegen
