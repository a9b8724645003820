// PTX text as a tree. It knows no instruction, and its views point into the text.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/sim/ptx/types.h"
#include "runtime/sim/report.h"

namespace cutec::sim::ptx {

// What a `.loc` says.
struct Loc {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
};

struct Operand {
  // The last four are `[a, b]`, `{a, b}`, `(a, b)` and `a|b`.
  enum Kind : uint8_t { Name, Integer, Float32, Float64, Address, Vector, List, Pair };

  Kind kind = Name;
  bool negated = false;
  std::string_view name;
  uint64_t value = 0;  // A number's bits, or what is added to a name.
  std::vector<Operand> items;
};

struct Variable {
  std::string_view name;
  Space space = Space::Reg;
  Type type;
  bool external = false;
  uint32_t alignment = 1;
  uint32_t range = 0;  // `%r<3>` declares %r0, %r1 and %r2.
  uint64_t size = 0;   // In bytes.
  std::vector<Operand> initializer;
};

struct Statement {
  enum Kind : uint8_t { Instruction, Label, Declaration, Scope };

  Kind kind = Instruction;
  std::string_view name;  // An opcode with its modifiers, or a label.
  Loc loc;
  std::optional<Operand> guard;
  std::vector<Operand> operands;  // For a label, its `.branchtargets`.
  std::vector<Variable> variables;
  std::vector<Statement> body;
};

struct Function {
  std::string_view name;
  bool isEntry = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  // Such as `.maxntid`, with each extent that is not given as 1.
  std::map<std::string_view, Dim3> directives;
  Loc firstLoc;
  Statement body;
};

struct Module {
  std::map<uint32_t, std::string> files;
  std::vector<Variable> variables;
  // Only those with a body.
  std::map<std::string_view, Function> functions;

  SourcePlace place(Loc loc) const;
};

// Throws a Report if the text is not PTX that it understands.
Module parse(std::string_view source);

}  // namespace cutec::sim::ptx
