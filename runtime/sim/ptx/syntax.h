// PTX text as a tree. It knows no instruction, and its views point into the text.
#pragma once

#include <array>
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
  // False if it is only that of the instruction before.
  bool isExact = true;

  bool operator==(const Loc&) const = default;
};

// One allocation in shared memory, or a field of one.
struct Array {
  std::string kernel;
  std::string name;  // Empty if it has none.
  uint32_t offset;
  uint32_t bytes;
  // As far as any tensor that was laid over it reaches.
  uint32_t reach;
  bool isField;
  // The address came from it through an integer or a variable, so it may be meant for a neighbour.
  bool isTraced;
  SourcePlace place;

  // "the 32 bytes of `tile`".
  std::string describe() const;
  Note note() const { return {place, "that array is allocated here"}; }
};

// Those that an instruction is meant to stay within, or null. Only an MMA has two.
using Arrays = std::array<const Array*, 2>;

// What a `.loc`'s file can stand for: one call of a function, and the arrays that are accessed.
struct Scope {
  uint32_t path;
  std::string function;
  std::string caller;
  // Of the call, in the caller.
  uint32_t line;
  uint32_t column;
  std::array<uint32_t, 2> arrays;
};

struct Call {
  std::string callee;
  SourcePlace site;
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
  // By index: the argument that each comes from, if that is known.
  std::map<uint32_t, std::string> parameterNames;
  // Likewise: what the kernel assumes each address to be a multiple of.
  std::map<uint32_t, uint32_t> parameterAlignments;
  Loc firstLoc;
  Statement body;
};

struct Module {
  std::map<uint32_t, std::string> files;
  std::vector<Variable> variables;
  // Only those with a body.
  std::map<std::string_view, Function> functions;
  std::map<uint32_t, std::string> paths;
  std::map<std::string, Scope> scopes;
  std::map<uint32_t, Array> arrays;

  // Takes in the strings of a `.pragma`.
  void annotate(const std::vector<std::string>& words);
  SourcePlace place(Loc loc) const;
  // The innermost comes first.
  std::vector<Call> callsOf(Loc loc) const;
  Arrays arraysOf(Loc loc) const;

 private:
  const Scope* scopeOf(Loc loc) const;
  SourcePlace placeIn(const Scope& scope, uint32_t line, uint32_t column) const;
};

// Throws a Report if the text is not PTX that it understands.
Module parse(std::string_view source);

}  // namespace cutec::sim::ptx
