#pragma once

#include "frontend/ast.h"
#include "frontend/diagnostic.h"

namespace cutec::syntax {

// Fills `module` from `file`. Returns, in order, the lines that have an error or that an error may
// have put in the wrong block.
std::vector<Span> readModule(const SourceFile& file, ast::Module& module, Diagnostics& diagnostics);

}  // namespace cutec::syntax
