#include "frontend/parse.h"

#include <llvm/ADT/Twine.h>

#include "frontend/limits.h"
#include "frontend/syntax/blocks.h"
#include "frontend/syntax/token.h"

namespace cutec {
namespace {

void sortByPlace(Diagnostics& diagnostics) {
  std::ranges::stable_sort(diagnostics, {}, [](auto& error) { return error.span.begin; });
}

// Adds one of the resolver's errors for each line, leaving out the suspect lines.
void addResolverErrors(const SourceFile& file, Diagnostics errors,
                       llvm::ArrayRef<Span> suspectLines, Diagnostics& diagnostics) {
  sortByPlace(errors);
  size_t reportedUpTo = 0;
  for (Diagnostic& error : errors) {
    const uint32_t offset = error.span.begin;
    const auto* suspect = std::ranges::upper_bound(suspectLines, offset, {}, &Span::end);
    if (offset < reportedUpTo || (suspect != suspectLines.end() && suspect->begin <= offset))
      continue;
    reportedUpTo = file.text().find('\n', offset);
    diagnostics.push_back(std::move(error));
  }
}

}  // namespace

std::unique_ptr<ParsedFile> parse(const SourceFile& file) {
  auto parsed = std::make_unique<ParsedFile>();
  parsed->module.file = file.id();
  std::vector<Span> suspectLines;
  if (file.text().size() > limits::fileBytes) {
    parsed->diagnostics.push_back(syntax::limitError(
        {file.id(), 0, 0}, fmt::format("the file is larger than {} MiB", limits::fileBytes >> 20)));
  } else {
    suspectLines = syntax::readModule(file, parsed->module, parsed->diagnostics);
  }

  Diagnostics resolverErrors;
  parsed->resolution = resolveNames(parsed->module, resolverErrors);
  addResolverErrors(file, std::move(resolverErrors), suspectLines, parsed->diagnostics);
  sortByPlace(parsed->diagnostics);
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
