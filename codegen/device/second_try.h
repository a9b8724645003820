// Decides when ptxas's choice of registers is worth a second run of it.
#pragma once

#include "codegen/device.h"

namespace cutec::codegen {

// ptxas picks a kernel's number of registers by itself, and a small change to the code can move it
// either way. This asks for another number in the two cases where that is known to pay:
// - ptxas spilled, to fit more blocks than the kernel asks for;
// - only one or two blocks of a kernel with no loop fit, and its values leave room for another.
// It also takes back the hints of a kernel that spills.
class SecondTry {
 public:
  SecondTry(const DeviceCode& first, Target target);

  bool isWanted() const { return !changes_.empty(); }
  std::string ptx() const;
  // Whether every changed kernel gained. Those that did not are then left as they were.
  bool keepGains(llvm::ArrayRef<KernelResources> second);

 private:
  struct Change {
    size_t index;
    // In `first_.ptx`, from the end of its parameters.
    llvm::StringRef code;
    // How many blocks to ask room for, or 0.
    uint64_t blocks = 0;
  };

  const DeviceCode& first_;
  std::vector<Change> changes_;
};

}  // namespace cutec::codegen
