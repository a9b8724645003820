// PTX to a cubin.
#pragma once

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Program.h>

#include "codegen/device/compilation.h"

namespace cutec::codegen {

// One run of ptxas. It is started before there is any PTX, so that it loads while LLVM works.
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
  void start();
  void send(llvm::StringRef ptx);
  int wait();
  std::string path(llvm::StringRef name) const { return (folder_ + "/" + name).str(); }

  Compilation& compilation_;
  llvm::SmallString<128> folder_;
  llvm::sys::ProcessInfo process_;
  int input_ = -1;
  // Why ptxas could not be run.
  std::string problem_;
};

}  // namespace cutec::codegen
