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

// `read` fills the tree, and returns the suspect lines.
std::unique_ptr<ParsedFile> readAndResolve(
    const SourceFile& file, llvm::function_ref<std::vector<Span>(ParsedFile&)> read) {
  auto parsed = std::make_unique<ParsedFile>();
  parsed->module.file = file.id();
  std::vector<Span> suspectLines;
  if (file.text().size() > limits::fileBytes) {
    parsed->diagnostics.push_back(syntax::limitError(
        {file.id(), 0, 0}, fmt::format("the file is larger than {} MiB", limits::fileBytes >> 20)));
  } else {
    suspectLines = read(*parsed);
  }

  Diagnostics resolverErrors;
  parsed->resolution = resolveNames(parsed->module, resolverErrors);
  addResolverErrors(file, std::move(resolverErrors), suspectLines, parsed->diagnostics);
  sortByPlace(parsed->diagnostics);
  return parsed;
}

std::unique_ptr<ParsedFile> parseBodyUpTo(const SourceFile& file, const ast::Code& code,
                                          const SkimmedBody& body, uint32_t end) {
  return readAndResolve(file, [&](ParsedFile& parsed) {
    return syntax::readBody(file, {file.id(), body.lines.begin, end}, code, body.className, parsed);
  });
}

}  // namespace

std::unique_ptr<ParsedFile> parse(const SourceFile& file) {
  return readAndResolve(
      file, [&](ParsedFile& parsed) { return syntax::readModule(file, /*skims=*/false, parsed); });
}

std::unique_ptr<ParsedFile> skim(const SourceFile& file) {
  auto skimmed = readAndResolve(
      file, [&](ParsedFile& parsed) { return syntax::readModule(file, /*skims=*/true, parsed); });
  return skimmed->diagnostics.empty() ? std::move(skimmed) : parse(file);
}

const ParsedFile& parseBody(const SourceFile& file, const ast::Code& code,
                            const SkimmedBody& body) {
  if (!body.parsed) body.parsed = parseBodyUpTo(file, code, body, body.lines.end);
  return *body.parsed;
}

std::unique_ptr<ParsedFile> parseFirstLine(const SourceFile& file, const ast::Code& code,
                                           const SkimmedBody& body) {
  return parseBodyUpTo(file, code, body, body.firstStatementEnd);
}

const ast::Code& soleFunction(const ParsedFile& parsed) {
  const ast::Stmt* statement = parsed.module.body[0];
  if (const auto* owner = statement->dynCast<ast::ClassDef>()) statement = owner->body[0];
  return statement->as<ast::FunctionDef>().code;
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
