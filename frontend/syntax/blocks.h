#pragma once

#include "frontend/ast.h"
#include "frontend/diagnostic.h"

namespace cutec::syntax {

// Fills `module` from `file`. Returns whether the indentation left no doubt about which block each
// statement is in.
bool readModule(const SourceFile& file, ast::Module& module, Diagnostics& diagnostics);

}  // namespace cutec::syntax
