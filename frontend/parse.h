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

// A string annotation is parsed as a file of its own, so all its free names are Global:
//   auto parsed = parse(addAnnotation(sources, text));
//   const ast::Expr* annotation = soleExpression(*parsed);  // Null if `text` is not one.
const SourceFile& addAnnotation(Sources& sources, llvm::StringRef text);
const ast::Expr* soleExpression(const ParsedFile& parsed);

void printAst(const ast::Module& module, const Sources& sources, llvm::raw_ostream& out);

}  // namespace cutec
