#pragma once

#include "codegen/host/cpp_text.h"
#include "runtime/plan/plan.h"

namespace cutec::codegen {

// An entry's statements in C++, indented once. `leaves` has an expression for each argument of its
// body, and `program` is one for the file's rt::Program. `devices` has the arguments of each call
// to rt::Call::expectDevice. Variables get their names from `scope`.
std::string printBody(const plan::Plan& plan, const plan::Entry& entry,
                      llvm::ArrayRef<std::string> leaves, llvm::ArrayRef<std::string> devices,
                      llvm::StringRef program, NameScope& scope);

// Of a type that converts to the constant's own without change.
std::string literal(const plan::Operand& constant);

// "sm_90a"
std::string targetName(const plan::Image& image);

}  // namespace cutec::codegen
