// The path from kernels to a cubin.
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/TimeProfiler.h>

#include "codegen/device/backend.h"
#include "codegen/device/ptx_text.h"
#include "codegen/device/ptx_version.h"
#include "codegen/device/ptxas.h"
#include "codegen/device/translate.h"
#include "frontend/threads.h"

namespace cutec::codegen {
namespace {

using Kernels = llvm::ArrayRef<const ir::Function*>;

// Kernels that go through MLIR and LLVM together.
class Batch {
 public:
  Batch(Kernels kernels, const Compilation& whole, size_t number)
      : compilation(kernels, whole.sources, whole.options), number_(number) {}

  void runStages() {
    const DeviceStage last = compilation.options.lastStage;
    const bool translated = passes("mlir", [&] {
      backend_ = std::make_unique<Backend>(compilation);
      if (last == DeviceStage::Mlir) {
        code.mlir = printMlir(compilation, *backend_);
      } else {
        translateKernels(compilation, *backend_);
      }
    });
    if (!translated || last == DeviceStage::Mlir) return;

    if (!passes("llvm", [&] { backend_->optimise(); })) return;
    if (last == DeviceStage::Llvm) {
      code.llvm = backend_->printLlvm();
      return;
    }
    kernelsWithSlots = backend_->kernelsWithSlots();
    passes("ptx", [&] { code.ptx = backend_->emitPtx(number_) + compilation.annotations; });
  }

  Compilation compilation;
  DeviceCode code;
  std::vector<const ir::Function*> kernelsWithSlots;

 private:
  bool passes(llvm::StringRef name, llvm::function_ref<void()> stage) {
    const llvm::TimeTraceScope scope(name);
    if (!compilation.survives(stage)) llvm::BuryPointer(std::move(backend_));
    return !compilation.failed();
  }

  size_t number_;
  std::unique_ptr<Backend> backend_;
};

// The batches depend only on the program, so that the number of cores never changes the output.
std::deque<Batch> makeBatches(const Compilation& whole) {
  // About ten times the cost of setting up MLIR and LLVM.
  constexpr size_t leastOps = 500;
  // Only PTX can be joined, and not if it numbers its source files.
  const bool divides = whole.options.lastStage >= DeviceStage::Ptx && !whole.options.lineInfo;
  std::deque<Batch> batches;
  size_t first = 0, ops = 0;
  for (size_t end = 1; divides && end < whole.kernels.size(); ++end) {
    ir::walk(*whole.kernels[end - 1]->body, [&](const ir::Op&) { ++ops; });
    if (ops < leastOps) continue;
    batches.emplace_back(whole.kernels.slice(first, end - first), whole, batches.size());
    first = end;
    ops = 0;
  }
  batches.emplace_back(whole.kernels.drop_front(first), whole, batches.size());
  return batches;
}

DeviceCode runStages(Compilation& compilation) {
  std::optional<Ptxas> ptxas;
  if (compilation.options.lastStage == DeviceStage::Cubin) ptxas.emplace(compilation);
  std::optional<PtxVersion> version;
  if (compilation.options.lastStage >= DeviceStage::Ptx) version.emplace(compilation);
  std::deque<Batch> batches = makeBatches(compilation);
  inParallel(batches.size(), [&](size_t index) { batches[index].runStages(); });

  DeviceCode code = std::move(batches.front().code);
  std::vector<const ir::Function*> kernelsWithSlots;
  for (const Batch& batch : batches) {
    compilation.absorb(batch.compilation);
    llvm::append_range(kernelsWithSlots, batch.kernelsWithSlots);
    if (&batch != &batches.front()) code.ptx += batch.code.ptx;
  }
  if (version && !compilation.failed())
    retarget(code.ptx, compilation.options.target, version->choose());
  if (ptxas && !compilation.failed()) {
    const llvm::TimeTraceScope scope("ptxas");
    ptxas->assemble(code, kernelsWithSlots, [&] { batches.clear(); });
  }
  return compilation.failed() ? DeviceCode() : code;
}

// LLVM and ptxas often do not say where a fault lies. Each kernel alone, with lines, shows that.
Diagnostics placeFailure(const Compilation& failed) {
  DeviceOptions options = failed.options;
  options.lineInfo = true;
  for (const ir::Function* const& kernel : failed.kernels) {
    Compilation alone(kernel, failed.sources, options);
    runStages(alone);
    if (alone.failed()) return std::move(alone.diagnostics);
  }
  return failed.diagnostics;
}

}  // namespace

DeviceCode compileKernels(Kernels kernels, const Sources& sources, const DeviceOptions& options) {
  Compilation compilation(kernels, sources, options);
  DeviceCode code = runStages(compilation);
  code.diagnostics =
      compilation.failureIsUnplaced() ? placeFailure(compilation) : compilation.diagnostics;
  return code;
}

}  // namespace cutec::codegen
