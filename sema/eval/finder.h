// Finds and loads the files of modules, without running them.
#pragma once

#include "sema/eval/walk.h"

namespace cutec::sema {

Module* findSubmodule(Evaluator& ev, Module& package, Symbol name);
// `names` are what a `from` statement takes from the module at `path`.
Module* findTopLevel(Evaluator& ev, const Module* importer, llvm::ArrayRef<Symbol> path,
                     llvm::ArrayRef<ast::Alias> names);
// The package that `level` leading dots name. Outside any package they name folders.
Module* findRelative(Evaluator& ev, Module& importer, uint32_t level);

// Starts to parse the files of its own package that a module's `body` imports.
void readImportsAhead(Session& session, const Module& module, ast::Body body);

}  // namespace cutec::sema
