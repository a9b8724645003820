#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "frontend/ast.h"

namespace cutec::ast {

// Calls `visit` on each node directly inside `node`, in source order, except that a call's keyword
// arguments all come after its positional ones.
void forEachChild(const Node& node, llvm::function_ref<void(const Node&)> visit);

bool anyChild(const Node& node, llvm::function_ref<bool(const Node&)> matches);

}  // namespace cutec::ast
