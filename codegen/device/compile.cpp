// The path from kernels to a cubin.
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/TimeProfiler.h>

#include "codegen/device/backend.h"
#include "codegen/device/ptxas.h"
#include "codegen/device/translate.h"

namespace cutec::codegen {
namespace {

void runStages(Compilation& compilation, DeviceCode& code) {
  const DeviceStage last = compilation.options.lastStage;
  std::unique_ptr<Backend> backend;
  const auto passes = [&](llvm::StringRef name, llvm::function_ref<void()> stage) {
    const llvm::TimeTraceScope scope(name);
    if (!compilation.survives(stage)) llvm::BuryPointer(std::move(backend));
    return !compilation.failed();
  };

  const bool translated = passes("mlir", [&] {
    backend = std::make_unique<Backend>(compilation);
    if (last == DeviceStage::Mlir) {
      code.mlir = printMlir(compilation, *backend);
    } else {
      translateKernels(compilation, *backend);
    }
  });
  if (!translated || last == DeviceStage::Mlir) return;

  if (!passes("llvm", [&] { backend->optimise(); })) return;
  if (last == DeviceStage::Llvm) {
    code.llvm = backend->printLlvm();
    return;
  }

  const std::vector<const ir::Function*> kernelsWithSlots = backend->kernelsWithSlots();
  if (!passes("ptx", [&] { code.ptx = backend->emitPtx(); }) || last == DeviceStage::Ptx) return;

  const llvm::TimeTraceScope scope("ptxas");
  assemble(compilation, code, kernelsWithSlots);
}

// LLVM and ptxas often do not say where a fault lies. Each kernel alone, with lines, shows that.
Diagnostics placeFailure(const Compilation& failed) {
  DeviceOptions options = failed.options;
  options.lineInfo = true;
  for (const ir::Function* const& kernel : failed.kernels) {
    Compilation alone(kernel, failed.sources, options);
    DeviceCode discarded;
    runStages(alone, discarded);
    if (alone.failed()) return std::move(alone.diagnostics);
  }
  return failed.diagnostics;
}

}  // namespace

DeviceCode compileKernels(llvm::ArrayRef<const ir::Function*> kernels, const Sources& sources,
                          const DeviceOptions& options) {
  Compilation compilation(kernels, sources, options);
  DeviceCode code;
  runStages(compilation, code);
  if (compilation.failed()) code = {};
  code.diagnostics =
      compilation.failureIsUnplaced() ? placeFailure(compilation) : compilation.diagnostics;
  return code;
}

}  // namespace cutec::codegen
