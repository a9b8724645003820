// Kernels to a cubin: MLIR, then LLVM, then PTX, then ptxas.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <string>

#include "frontend/diagnostic.h"
#include "sema/ir/ir.h"
#include "sema/ptxas_options.h"
#include "sema/target.h"

namespace cutec::codegen {

enum class DeviceStage : uint8_t { Mlir, Llvm, Ptx, Cubin };

struct DeviceOptions {
  Target target;
  std::string ptxasPath;
  std::string libdevicePath;
  // Gives the PTX `.file` and `.loc` lines, and the cubin line tables.
  bool lineInfo = false;
  // Runs MLIR's and LLVM's verifiers on all that is made.
  bool verifies = false;
  DeviceStage lastStage = DeviceStage::Cubin;
  // Keeps the kernels' Checks, as calls that only the simulator can run.
  bool forSimulator = false;
  // They replace any of the same name that the kernels have.
  PtxasOptions ptxasOptions;
};

// What ptxas says that each of a kernel's threads uses.
struct KernelResources {
  const ir::Function* kernel = nullptr;
  unsigned registers = 0;
  unsigned stackBytes = 0;
  unsigned spillStoreBytes = 0;
  unsigned spillLoadBytes = 0;
};

// Only `lastStage` is filled, and the PTX that a cubin came from.
struct DeviceCode {
  std::string mlir;
  std::string llvm;
  std::string ptx;
  std::string cubin;
  // With a cubin: one for each kernel, in order.
  std::vector<KernelResources> resources;
  Diagnostics diagnostics;
};

// Compiles finished kernels into one cubin. Calls for different targets may run at once.
DeviceCode compileKernels(llvm::ArrayRef<const ir::Function*> kernels, const Sources& sources,
                          const DeviceOptions& options);

}  // namespace cutec::codegen
