#pragma once

#include <memory>

#include "frontend/ast.h"
#include "frontend/diagnostic.h"
#include "frontend/resolve.h"

namespace cutec {

struct ParsedFile {
  ast::Module module;
  Resolution resolution;
  Diagnostics diagnostics;
};

// Parses and resolves. Broken code still gives a tree, with Invalid where the errors are.
std::unique_ptr<ParsedFile> parse(const SourceFile& file);

void printAst(const ast::Module& module, const Sources& sources, llvm::raw_ostream& out);

}  // namespace cutec
