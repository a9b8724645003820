#pragma once

#include <llvm/ADT/MapVector.h>

#include <memory>

#include "frontend/ast.h"
#include "frontend/diagnostic.h"
#include "frontend/resolve.h"

namespace cutec {

struct ParsedFile;

// A function's body that has not been parsed with its file.
struct SkimmedBody {
  // Whole lines, with their indentation.
  Span lines;
  uint32_t firstStatementEnd;
  // Empty unless the function is a method.
  llvm::StringRef className;
  mutable std::unique_ptr<ParsedFile> parsed;
};
using SkimmedBodies = llvm::MapVector<const ast::Code*, SkimmedBody>;

struct ParsedFile {
  ast::Module module;
  Resolution resolution;
  Diagnostics diagnostics;
  // For each function whose `body` is empty.
  SkimmedBodies skimmed;
};

// Parses and resolves. Broken code still gives a tree, with Invalid where the errors are.
std::unique_ptr<ParsedFile> parse(const SourceFile& file);

// The same, but it passes over the bodies of top-level functions and methods. If it meets an error,
// it parses the whole file.
std::unique_ptr<ParsedFile> skim(const SourceFile& file);
// Parses a skimmed body, once, as a file that holds only its function. So the body's scopes and
// global slots are numbered apart from those of the file that it is in.
const ParsedFile& parseBody(const SourceFile& file, const ast::Code& code, const SkimmedBody& body);
// The same for its first line alone, which is enough for a docstring.
std::unique_ptr<ParsedFile> parseFirstLine(const SourceFile& file, const ast::Code& code,
                                           const SkimmedBody& body);
// The function in what those two give.
const ast::Code& soleFunction(const ParsedFile& parsed);

// A string annotation is parsed as a file of its own, so all its free names are Global:
//   auto parsed = parse(addAnnotation(sources, text));
//   const ast::Expr* annotation = soleExpression(*parsed);  // Null if `text` is not one.
const SourceFile& addAnnotation(Sources& sources, llvm::StringRef text);
const ast::Expr* soleExpression(const ParsedFile& parsed);

void printAst(const ast::Module& module, const Sources& sources, llvm::raw_ostream& out);

}  // namespace cutec
