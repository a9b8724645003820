// From names and values to the places that define them.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/transaction.h"
#include "sema/inspect/inspect.h"

namespace cutec::sema {

// Runs `body` and undoes what it did. Returns whether it ran to its end.
bool harmlessly(Evaluator& ev, llvm::function_ref<void()> body);
// The same once the file has run, when there is no analysis left for a limit to stop.
void afterwards(Evaluator& ev, llvm::function_ref<void()> body);

// A name that a module binds; with no occurrence, the module itself; with no module, nothing.
struct Site {
  Module* module = nullptr;
  const Occurrence* occurrence = nullptr;
};

class Resolver {
 public:
  explicit Resolver(Evaluator& ev) : ev(ev) {}

  Site member(Value owner, Symbol name);
  // For a name, or a chain of members of modules and classes, whether or not it has run.
  Site named(Module& module, const ast::Expr& node);
  // What the import at `site` brings in.
  Site imported(Site site);
  // The first site along a chain of imports that is not one.
  Site follow(Site site, bool throughRenames);
  Site parameter(Site callee, Symbol name);
  // Whether the site is a member of a class that also inherits one of that name.
  bool overrides(Site site);
  // What the methods of a class and its bases store in `self`.
  std::vector<Site> storedFields(const Class& type);

  Definition describe(Site site);
  // Without the parameter that a method's object fills.
  std::optional<Definition> signature(Value callee);

  Evaluator& ev;

 private:
  const Index& indexOf(const Module& module);
  Site declared(Module* module, ast::ScopeId scope, Symbol name);
  Module* sourceOf(Module& module);
  Site global(Module& module, Symbol name);
  Site classSite(const Class& type);
  const ast::Code* constructor(Site type);
  std::vector<std::string> constructorParameters(Site site);

  llvm::DenseMap<const ParsedFile*, std::unique_ptr<Index>> indices_;
  llvm::DenseMap<const Module*, Module*> stubs_;
  // The imports and bases that are being followed, which can form a cycle.
  llvm::SmallPtrSet<const void*, 8> active_;
};

}  // namespace cutec::sema
