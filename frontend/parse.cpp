#include "frontend/parse.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Twine.h>

#include "frontend/limits.h"
#include "frontend/syntax/blocks.h"
#include "frontend/syntax/token.h"

namespace cutec {
namespace {

// Adds the resolver's errors, at most one for each line that has none yet.
void addResolverErrors(const SourceFile& file, Diagnostics errors, Diagnostics& diagnostics) {
  llvm::DenseSet<uint32_t> brokenLines;
  const auto claim = [&](const Diagnostic& error) {
    return brokenLines.insert(file.position(error.span.begin).line).second;
  };
  llvm::for_each(diagnostics, claim);
  for (Diagnostic& error : errors) {
    if (claim(error)) diagnostics.push_back(std::move(error));
  }
}

}  // namespace

std::unique_ptr<ParsedFile> parse(const SourceFile& file) {
  auto parsed = std::make_unique<ParsedFile>();
  parsed->module.file = file.id();
  bool isNestingCertain = true;
  if (file.text().size() > limits::fileBytes) {
    parsed->diagnostics.push_back(syntax::limitError(
        {file.id(), 0, 0}, fmt::format("the file is larger than {} MiB", limits::fileBytes >> 20)));
  } else {
    isNestingCertain = syntax::readModule(file, parsed->module, parsed->diagnostics);
  }

  Diagnostics resolverErrors;
  parsed->resolution = resolveNames(parsed->module, resolverErrors);
  // They say where a statement must not be, so they would only echo a slip in the indentation.
  if (isNestingCertain) addResolverErrors(file, std::move(resolverErrors), parsed->diagnostics);
  std::ranges::stable_sort(parsed->diagnostics, {}, [](auto& error) { return error.span.begin; });
  return parsed;
}

const ast::Expr* soleExpression(const ParsedFile& parsed) {
  const ast::Body body = parsed.module.body;
  if (hasErrors(parsed.diagnostics) || body.size() != 1) return nullptr;
  const auto* statement = body[0]->dynCast<ast::ExprStatement>();
  return statement ? statement->value : nullptr;
}

const SourceFile& addAnnotation(Sources& sources, llvm::StringRef text) {
  return sources.add("<annotation>", ("(" + text + "\n)").str(), true);
}

}  // namespace cutec
