// What each scope does with each name, and the bindings that follow from that.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "frontend/resolve.h"

namespace cutec {

class ScopeTable {
 public:
  // One name in one scope.
  struct Variable {
    const ast::Name* firstUse;
    ast::ScopeId scope;
    uint32_t slot = 0;  // If it is bound in a frame.
    bool isBound = false;
    bool isGlobal = false;
    bool isNonlocal = false;
  };

  explicit ScopeTable(const ast::Module& module);

  Scope& scope(ast::ScopeId id) { return resolution_.scopes[id]; }
  ast::ScopeId parent(ast::ScopeId id) const { return resolution_.scopes[id].parent; }
  void addScope(ast::ScopeId id, ast::ScopeId parent, Scope::Form form);

  // Records that `name` stands in `scope`. The reference lasts until the next call.
  Variable& use(const ast::Name& name, ast::ScopeId scope);
  // Makes `name` a variable of `scope`, unless it was declared global or nonlocal there.
  void bind(const ast::Name& name, ast::ScopeId scope);
  const Variable* find(Symbol symbol, ast::ScopeId scope) const;

  Resolution finish(Diagnostics& diagnostics) &&;

 private:
  static constexpr uint32_t noVariable = UINT32_MAX;

  Binding resolve(const Variable& variable);
  Binding resolveOutward(Symbol symbol, ast::ScopeId from);
  Binding global(Symbol symbol);

  Resolution resolution_;
  std::vector<Variable> variables_;
  llvm::DenseMap<std::pair<Symbol, ast::ScopeId>, uint32_t> variableIndices_;
  std::vector<uint32_t> variableOfName_;
  llvm::DenseMap<Symbol, uint32_t> globalSlots_;
};

}  // namespace cutec
