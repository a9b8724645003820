// A plain interpreter of the IR, which also checks what the IR claims about itself.
#pragma once

#include <stdexcept>

#include "sema/ir/ir.h"

namespace cutec::ir::test {

// The run divided by zero, or overflowed a Checked op.
struct Failed : std::runtime_error {
  using runtime_error::runtime_error;
};
// A value lies outside its facts or its scope, or a Never op overflowed.
struct BrokenClaim : std::runtime_error {
  using runtime_error::runtime_error;
};

// Returns the lanes of every Print's operands, in order. A Launch runs its kernel once, memory
// starts as zeros, and NaNs print alike.
std::vector<uint64_t> interpret(const Function& function, llvm::ArrayRef<uint64_t> arguments);

std::string text(const Function& function);
size_t count(const Function& function, Opcode opcode);

}  // namespace cutec::ir::test
