#include "frontend/scope_table.h"

#include "frontend/syntax/token.h"

namespace cutec {

ScopeTable::ScopeTable(const ast::Module& module)
    : variableIndices_(module.nameCount / 2), variableOfName_(module.nameCount, noVariable) {
  resolution_.scopes.resize(module.scopeCount);
  variables_.reserve(module.nameCount / 2);
}

void ScopeTable::addScope(ast::ScopeId id, ast::ScopeId parent, Scope::Form form) {
  scope(id).parent = parent;
  scope(id).form = form;
  if (form == Scope::Class) scope(id).slots = {"__class__"_sym};
}

ScopeTable::Variable& ScopeTable::use(const ast::Name& name, ast::ScopeId scope) {
  const auto [entry, isNew] = variableIndices_.try_emplace({name.symbol, scope}, variables_.size());
  if (isNew) variables_.push_back({&name, scope});
  variableOfName_[name.id] = entry->second;
  return variables_[entry->second];
}

void ScopeTable::bind(const ast::Name& name, ast::ScopeId id) {
  Variable& variable = use(name, id);
  if (variable.isBound || variable.isGlobal || variable.isNonlocal) return;
  variable.isBound = true;
  Scope& owner = scope(id);
  if (owner.form == Scope::Function || owner.form == Scope::Comprehension) {
    variable.slot = owner.slots.size();
    owner.slots.push_back(name.symbol);
  }
}

const ScopeTable::Variable* ScopeTable::find(Symbol symbol, ast::ScopeId scope) const {
  const auto entry = variableIndices_.find({symbol, scope});
  return entry == variableIndices_.end() ? nullptr : &variables_[entry->second];
}

Resolution ScopeTable::finish(Diagnostics& diagnostics) && {
  std::vector<Binding> bindings;
  bindings.reserve(variables_.size());
  for (const Variable& variable : variables_) {
    const Binding binding = bindings.emplace_back(resolve(variable));
    if (variable.isNonlocal && binding.place == Binding::Global) {
      diagnostics.push_back(syntax::syntaxError(
          variable.firstUse->span,
          fmt::format("no enclosing function has a variable `{}`", variable.firstUse->symbol)));
    }
  }
  resolution_.bindings.reserve(variableOfName_.size());
  // A name that has no variable was in a broken statement, and is not in the tree.
  for (const uint32_t index : variableOfName_) {
    resolution_.bindings.push_back(index == noVariable ? Binding() : bindings[index]);
  }
  return std::move(resolution_);
}

Binding ScopeTable::resolve(const Variable& variable) {
  const Symbol symbol = variable.firstUse->symbol;
  const Scope::Form form = scope(variable.scope).form;
  if (variable.isGlobal || form == Scope::Module) return global(symbol);
  if (variable.isBound && form != Scope::Class) return {Binding::Frame, false, 0, variable.slot};
  // Until a class binds its own name, Python reads the global, not an enclosing function's.
  Binding binding = variable.isBound ? global(symbol) : resolveOutward(symbol, variable.scope);
  binding.inClassBody = form == Scope::Class && !variable.isNonlocal;
  return binding;
}

Binding ScopeTable::resolveOutward(Symbol symbol, ast::ScopeId from) {
  uint16_t depth = 1;
  for (ast::ScopeId id = parent(from); id != 0; id = parent(id), ++depth) {
    if (scope(id).form == Scope::Class) {
      if (symbol == "__class__"_sym) return {Binding::Frame, false, depth, 0};
    } else if (const Variable* variable = find(symbol, id)) {
      if (variable->isGlobal) break;
      if (variable->isBound) return {Binding::Frame, false, depth, variable->slot};
    }
  }
  return global(symbol);
}

Binding ScopeTable::global(Symbol symbol) {
  std::vector<Symbol>& slots = scope(0).slots;
  const auto [entry, isNew] = globalSlots_.try_emplace(symbol, slots.size());
  if (isNew) slots.push_back(symbol);
  return {Binding::Global, false, 0, entry->second};
}

}  // namespace cutec
