#pragma once

#include "codegen/host/cpp_text.h"
#include "runtime/plan/plan.h"

namespace cutec::codegen {

// What the C++ around an entry's body gives it.
struct Surroundings {
  std::vector<std::string> leaves;   // An expression for each argument of the body.
  std::vector<std::string> results;  // A variable for each leaf of the result.
  std::vector<std::string> devices;  // The arguments of each call to rt::Call::expectDevice.
  std::string program;               // An expression for the file's rt::Program.
};

// An entry's statements in C++, indented once. They return only failures. Variables get their names
// from `scope`.
std::string printBody(const plan::Plan& plan, const plan::Entry& entry, const Surroundings& around,
                      NameScope& scope);

// Of a type that converts to the constant's own without change.
std::string literal(const plan::Operand& constant);

// "sm_90a"
std::string targetName(const plan::Image& image);

}  // namespace cutec::codegen
