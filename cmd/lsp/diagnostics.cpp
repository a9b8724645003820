// The compiler's diagnostics in the protocol's form, and the fixes that they carry.
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

#include "cmd/lsp/requests.h"

namespace cutec::lsp {
namespace {

// The last place where `word` stands in the span.
Span findWord(const Sources& sources, Span span, llvm::StringRef word) {
  const llvm::StringRef text = sources.text(span);
  for (size_t end = text.size(); end >= word.size() && end > 0; --end) {
    const size_t begin = end - word.size();
    if (text.slice(begin, end) == word && (begin == 0 || !isNameByte(text[begin - 1])) &&
        (end == text.size() || !isNameByte(text[end])))
      return {span.file, static_cast<uint32_t>(span.begin + begin),
              static_cast<uint32_t>(span.begin + end)};
  }
  return {};
}

// Before the first statement that is neither the docstring nor a `__future__` import.
Span placeForImport(const ParsedFile& file, const SourceFile& source) {
  for (const ast::Stmt* statement : file.module.body) {
    const auto* text = statement->dynCast<ast::ExprStatement>();
    const auto* from = statement->dynCast<ast::ImportFrom>();
    if (text && text->value->kind == ast::Kind::String) continue;
    if (from && !from->module.empty() && from->module[0] == "__future__"_sym) continue;
    const uint32_t begin =
        source.line(source.position(statement->span.begin).line).begin() - source.text().begin();
    return {source.id(), begin, begin};
  }
  return {};
}

json::Value describeFix(const Project& project, const std::string& title, Span span,
                        const std::string& text) {
  if (!span) return nullptr;
  return json::Object{{"title", title},
                      {"range", project.range(span)},
                      {"oldText", validText(project.sources().text(span))},
                      {"newText", text}};
}

// The statement that would bring in a name of the library's, or "".
std::string importOf(const sema::Subject& subject, llvm::StringRef name) {
  if (name == "cute") return "import cutlass.cute as cute";
  if (name == "cutlass" || name == "cutec") return fmt::format("import {}", name);
  for (const char* module : {"cutlass", "cutec"})
    for (const sema::Definition& member : sema::membersOfModule(subject, module).known) {
      if (member.name != name || !member.span) continue;
      // A package also holds what it imports for its own use.
      llvm::StringRef path = subject.workspace.sources[member.span.file].path();
      path = path.substr(subject.options.libraryDirectory.size() + 1);
      if (path.starts_with(module) || path.starts_with("_cutec"))
        return fmt::format("from {} import {}", module, name);
    }
  return "";
}

// It costs an analysis, so it is worked out only when the editor asks.
json::Value importFix(const Project& project, const sema::Subject& subject,
                      llvm::StringRef message) {
  static const llvm::Regex undefined("^NameError: name '([^']+)' is not defined");
  llvm::SmallVector<llvm::StringRef, 2> parts;
  const std::string line = undefined.match(message, &parts) ? importOf(subject, parts[1]) : "";
  if (line.empty()) return nullptr;
  const SourceFile& source = project.sources()[subject.file.module.file];
  return describeFix(project, fmt::format("Add `{}`", line), placeForImport(subject.file, source),
                     line + "\n");
}

// It goes to the editor as the diagnostic's `data`, and comes back with a request for actions.
json::Value fixFor(const Project& project, const ParsedFile& file, const Diagnostic& diagnostic) {
  const Sources& sources = project.sources();
  static const llvm::Regex misspelt(
      "(name|attribute|argument) '([^']+)'( is not defined| from '[^']*')?\\. Did you mean `(.+)`");
  llvm::SmallVector<llvm::StringRef, 5> parts;
  if (!misspelt.match(diagnostic.message, &parts)) return nullptr;
  Span place = findWord(sources, diagnostic.span, parts[2]);
  // The same word may also be the value of the keyword.
  if (parts[1] == "argument")
    for (const sema::Occurrence& name : sema::Index(file).occurrences)
      if (name.form == sema::Occurrence::Argument && name.name.str() == parts[2] &&
          name.node->span == diagnostic.span)
        place = name.span;
  return describeFix(project, validText(fmt::format("Change `{}` to `{}`", parts[2], parts[4])),
                     place, validText(parts[4]));
}

// A mistake in another file shows at the call that leads there, or else at the import.
Span placeIn(const Sources& sources, const ParsedFile& file, const Diagnostic& diagnostic) {
  const FileId own = file.module.file;
  for (const Label& note : diagnostic.notes)
    if (note.span.file == own) return note.span;
  if (diagnostic.span) {
    const llvm::StringRef stem = llvm::sys::path::stem(sources[diagnostic.span.file].path());
    for (const ast::Stmt* statement : file.module.body)
      if (statement->kind == ast::Kind::Import || statement->kind == ast::Kind::ImportFrom)
        if (findWord(sources, statement->span, stem)) return statement->span;
  }
  return {own, 0, static_cast<uint32_t>(sources[own].line(1).size())};
}

json::Object convert(const Project& project, const ParsedFile& file, const Diagnostic& diagnostic) {
  const Sources& sources = project.sources();
  const bool isHere = diagnostic.span.file == file.module.file;
  std::string message = diagnostic.message;
  json::Array related;
  const auto relate = [&](Span span, const std::string& text) {
    if (span && llvm::sys::path::is_absolute(sources[span.file].path()))
      related.push_back(
          json::Object{{"location", project.location(span)}, {"message", validText(text)}});
  };
  if (!isHere && diagnostic.span) {
    const SourceFile& other = sources[diagnostic.span.file];
    relate(diagnostic.span, message);
    message = fmt::format("{}:{}: {}", llvm::sys::path::filename(other.path()),
                          other.position(diagnostic.span.begin).line, message);
  }
  if (!diagnostic.help.empty()) message += "\nhelp: " + diagnostic.help;
  for (const Label& note : diagnostic.notes) relate(note.span, note.text);
  json::Object result{
      {"range", project.range(isHere ? diagnostic.span : placeIn(sources, file, diagnostic))},
      {"severity", diagnostic.severity == Severity::Error ? 1 : 2},
      {"code", llvm::StringRef(diagnostic.code.name())},
      {"source", "cutec"},
      {"message", validText(message)},
      {"relatedInformation", std::move(related)}};
  if (json::Value fix = isHere ? fixFor(project, file, diagnostic) : nullptr; fix.getAsObject())
    result["data"] = std::move(fix);
  return result;
}

}  // namespace

json::Array diagnose(Project& project, const std::string& path) {
  Diagnostics found;
  const sema::Subject subject = project.open(path, &found);
  // The library's files work only when they are imported.
  if (found.empty())
    found = project.isLibrary(realPath(path)) ? subject.file.diagnostics : subject.check();
  json::Array converted;
  for (const Diagnostic& diagnostic : found) {
    const auto isSame = [&](const Diagnostic& other) {
      return other.span == diagnostic.span && other.message == diagnostic.message;
    };
    if (&*llvm::find_if(found, isSame) == &diagnostic)
      converted.push_back(convert(project, subject.file, diagnostic));
  }
  return converted;
}

json::Value quickFixes(const Request& request) {
  const sema::Subject subject = request.document();
  const SourceFile& source = request.source(subject);
  const json::Object& context = objectAt(request.parameters, "context");
  const json::Array* diagnostics = context.getArray("diagnostics");
  const json::Array* kinds = context.getArray("only");
  json::Array actions;
  if (!diagnostics || (kinds && !llvm::is_contained(*kinds, "quickfix"))) return actions;
  for (const json::Value& entry : *diagnostics) {
    const json::Object* diagnostic = entry.getAsObject();
    if (!diagnostic || diagnostic->getString("source") != "cutec") continue;
    const json::Value import =
        importFix(request.project, subject, stringAt(*diagnostic, "message"));
    const json::Object* fix = import.getAsObject();
    if (!fix) fix = diagnostic->getObject("data");
    if (!fix) continue;
    const json::Object& range = objectAt(*fix, "range");
    const llvm::StringRef present =
        source.text().slice(request.project.offsetOf(source, objectAt(range, "start")),
                            request.project.offsetOf(source, objectAt(range, "end")));
    // The diagnostic may be older than the buffer.
    if (present != stringAt(*fix, "oldText")) continue;
    json::Array edits;
    edits.push_back(
        json::Object{{"range", json::Object(range)}, {"newText", stringAt(*fix, "newText").str()}});
    json::Array fixed;
    fixed.push_back(entry);
    json::Object changes{{request.project.uri(source.id()), std::move(edits)}};
    actions.push_back(json::Object{{"title", stringAt(*fix, "title").str()},
                                   {"kind", "quickfix"},
                                   {"isPreferred", true},
                                   {"diagnostics", std::move(fixed)},
                                   {"edit", json::Object{{"changes", std::move(changes)}}}});
  }
  return actions;
}

}  // namespace cutec::lsp
