#pragma once

#include <llvm/Support/raw_ostream.h>

#include "sema/ir/ir.h"

namespace cutec::ir {

// Values are numbered in order of appearance, so equal functions print alike.
void print(const Function& function, llvm::raw_ostream& out);

const char* nameOf(Opcode opcode);

}  // namespace cutec::ir
