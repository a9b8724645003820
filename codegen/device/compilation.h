// What the stages of one compile share, and how their failures reach the user.
#pragma once

#include "codegen/device.h"

namespace cutec::codegen {

class Compilation {
 public:
  Compilation(llvm::ArrayRef<const ir::Function*> kernels, const Sources& sources,
              const DeviceOptions& options)
      : kernels(kernels), sources(sources), options(options) {}

  const llvm::ArrayRef<const ir::Function*> kernels;
  const Sources& sources;
  const DeviceOptions& options;
  Diagnostics diagnostics;
  // What goes after the simulator's PTX, as line_table.h describes.
  std::string annotations;
  // The op that is being lowered, which a crash is blamed on.
  const ir::Op* currentOp = nullptr;

  // Repeats are dropped, since an unrolled loop holds many copies of one op.
  void report(Diagnostic diagnostic);
  void rejectOp(const ir::Op& op, std::string message);
  void reportToolchain(std::string message, const ir::Op* op = nullptr);
  // A failure of MLIR, LLVM or ptxas. Only the first counts. It is placed at the Intrinsic or Asm
  // op that is at `position` or that the reason names, or else at the first kernel.
  void reportFailure(llvm::StringRef reason, std::optional<LineColumn> position = std::nullopt);

  // Adds to the failure that was just reported.
  void explainFailure(Label note, std::string help);

  // Takes over the diagnostics of a compile of some of these kernels.
  void absorb(const Compilation& part);

  bool failed() const { return hasErrors(diagnostics); }
  // Whether compiling each kernel alone, with line information, could place the failure better.
  bool failureIsUnplaced() const { return unplaced_; }

  // Runs `stage`, and turns a fatal error or a crash in it into a failure. If that happens, it
  // returns false, and nothing that the stage touched may be used or destroyed.
  bool survives(llvm::function_ref<void()> stage);

 private:
  const ir::Op* findCulprit(llvm::StringRef reason, std::optional<LineColumn> position) const;

  bool unplaced_ = false;
};

// As the user writes it: "Float32", "4 x Float16", "smem pointer".
std::string describe(ir::Type type);

}  // namespace cutec::codegen
