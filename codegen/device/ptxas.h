// PTX to a cubin.
#pragma once

#include <llvm/Support/Program.h>

#include "codegen/device/compilation.h"

namespace cutec::codegen {

// The name by which ptxas opens a file of this process, and what that holds.
std::string pathOf(int descriptor);
std::string contentsOf(int descriptor);

// A run of ptxas. It is started before there is any PTX, so that it loads while LLVM works.
// Its files are in memory, so an interrupted compile leaves none behind.
class Ptxas {
 public:
  explicit Ptxas(Compilation& compilation);
  ~Ptxas();

  // Gives `code` the cubin and resources of its PTX, and calls `meanwhile` while ptxas works.
  // Reports ptxas's errors, and its notes on slow code as warnings. Only `kernelsWithSlots` are
  // warned of local memory: the others use it for printf, libdevice or spills.
  void assemble(DeviceCode& code, llvm::ArrayRef<const ir::Function*> kernelsWithSlots,
                llvm::function_ref<void()> meanwhile);

 private:
  // Takes over the descriptor.
  void start(int input);
  int wait();
  // Whether it made a cubin.
  bool run(DeviceCode& code, std::string& log, llvm::function_ref<void()> meanwhile);
  // Replaces both, if another run gives better code.
  void improve(DeviceCode& code, std::string& log);

  Compilation& compilation_;
  int output_;
  int log_;
  int pipe_ = -1;
  llvm::sys::ProcessInfo process_;
  // Why ptxas could not be run.
  std::string problem_;
};

}  // namespace cutec::codegen
