// Name resolution: which slot each name means.
#pragma once

#include <vector>

#include "frontend/ast.h"
#include "frontend/diagnostic.h"

namespace cutec {

// Every function, lambda, comprehension and class body has a frame, linked to the frame of the
// scope that encloses it. A class body's frame has one slot, `__class__`; its own names live in a
// namespace that is made at run time.
struct Binding {
  enum Place : uint8_t {
    Frame,   // Slot `slot` of the frame `depth` links out.
    Global,  // Slot `slot` of the module; a builtin if that is unbound.
  };
  Place place = Global;
  // The name stands directly in a class body and is not declared global or nonlocal: a write goes
  // to the class's namespace, and a read looks there first.
  bool inClassBody = false;
  uint16_t depth = 0;
  uint32_t slot = 0;
};

struct Scope {
  enum Form : uint8_t { Module, Function, Class, Comprehension } form = Module;
  // For the module: every global that the file reads or writes.
  std::vector<Symbol> slots;
  bool isGenerator = false;
  // A def, lambda, class or generator expression is somewhere inside, so its frame can outlive it.
  bool frameEscapes = false;
  ast::ScopeId parent = 0;
};

struct Resolution {
  std::vector<Binding> bindings;  // By Name::id.
  std::vector<Scope> scopes;      // By ScopeId.
};

// Also reports what Python rejects after parsing, such as `return` outside a function.
Resolution resolveNames(const ast::Module& module, Diagnostics& diagnostics);

}  // namespace cutec
