// Definitions, references, renaming and symbols.
#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/Path.h>

#include "cmd/lsp/requests.h"

namespace cutec::lsp {
namespace {

using sema::Definition;
using sema::Occurrence;

[[noreturn]] void refuse(const std::string& reason) {
  throw Failure{Failure::RequestFailed, reason};
}

// Visits each file that may use the definition, with every use of its name there.
using FileVisitor = llvm::function_ref<void(const sema::Subject&, const sema::Index&,
                                            llvm::ArrayRef<sema::Reference>)>;
void forEachUser(const Request& request, const sema::Subject& origin, const Definition& target,
                 FileVisitor visit) {
  const Sources& sources = request.project.sources();
  std::vector<std::string> paths{request.source(origin).path(), sources[target.span.file].path()};
  if (!target.scope || target.form == Definition::Parameter) {
    std::vector<std::string> roots = request.roots;
    if (roots.empty()) roots.emplace_back(llvm::sys::path::parent_path(paths[0]));
    llvm::append_range(roots, origin.options.includeDirectories);
    llvm::append_range(paths, request.project.filesWith(target.name, roots));
  }
  llvm::DenseSet<FileId> visited;
  for (const std::string& path : paths) {
    request.project.throwIfCancelled();
    const sema::Subject subject = request.open(path);
    if (!visited.insert(subject.file.module.file).second) continue;
    const sema::Index index(subject.file);
    visit(subject, index, sema::resolve(subject, index, Symbol(target.name), false));
  }
}

bool refersTo(const sema::Reference& reference, const Definition& target) {
  return llvm::any_of(reference.definitions, [&](auto& each) { return each.span == target.span; });
}

std::vector<Definition> definitionsAtCursor(const Request& request, const sema::Subject& subject,
                                            bool throughRenames) {
  const sema::Index index(subject.file);
  const Occurrence* name = index.at(request.cursor(subject));
  if (!name) return {};
  std::vector<Definition> found = definitionsOf(subject, index, *name, throughRenames);
  for (Definition& each : found) each.name = name->name.str();
  return found;
}

bool isIdentifier(llvm::StringRef text) {
  Sources scratch;
  const auto parsed = parse(addAnnotation(scratch, text));
  const ast::Expr* expr = soleExpression(*parsed);
  return expr && expr->kind == ast::Kind::Name && llvm::all_of(text, isNameByte);
}

// Refuses a new name that a variable has where the old one is visible.
void checkClash(const sema::Index& index, const Definition& target, Symbol newName,
                llvm::StringRef path) {
  for (const Occurrence& other : index.occurrences) {
    const Span scope = target.scope;
    const bool inReach = !scope || (other.span.file == scope.file &&
                                    other.span.begin >= scope.begin && other.span.end <= scope.end);
    if (other.form == Occurrence::Variable && other.name == newName && inReach)
      refuse(fmt::format("`{}` is already used in {}", newName, path));
  }
}

[[noreturn]] void refuseAt(const SourceFile& source, size_t offset, llvm::StringRef name,
                           llvm::StringRef why) {
  refuse(fmt::format("`{}` at {}:{} {}", name, llvm::sys::path::filename(source.path()),
                     source.position(offset).line, why));
}

bool definesMember(const sema::Index& index, const Occurrence& name) {
  return name.binds && (name.form == Occurrence::Member || index.scopes[name.scope].type);
}

// Any object may stand in for another, so each use of a member's name must be known to mean it,
// and no other class may have that name.
void checkMemberUses(const sema::Subject& user, const sema::Index& index,
                     llvm::ArrayRef<sema::Reference> uses, const Definition& target) {
  const SourceFile& source = user.workspace.sources[user.file.module.file];
  if (user.wasCutShort)
    refuse(fmt::format("{} runs too long to find every use of `{}`",
                       llvm::sys::path::filename(source.path()), target.name));
  llvm::DenseSet<size_t> known;
  for (const sema::Reference& use : uses) {
    const Occurrence& name = use.occurrence;
    const auto doubt = [&](llvm::StringRef why) {
      refuseAt(source, name.span.begin, target.name, why);
    };
    known.insert(name.span.begin);
    const bool isUnknown = use.isOpen || use.definitions.empty();
    if (isUnknown && name.form == Occurrence::Member) doubt("is on an object that is not known");
    if (isUnknown && name.form == Occurrence::Argument)
      doubt("goes to a function that is not known");
    if (refersTo(use, target) && use.overrides) doubt("overrides a member, or is overridden");
    if (!refersTo(use, target) && definesMember(index, name))
      doubt("belongs to another class, which may stand in for this one");
  }
  // The index has neither the strings that `getattr` takes nor the keywords of patterns.
  const llvm::StringRef text = source.text();
  for (size_t at = text.find(target.name); at != llvm::StringRef::npos;
       at = text.find(target.name, at + 1)) {
    if (at == 0 || isNameByte(text[at - 1]) || known.contains(at)) continue;
    const llvm::StringRef rest = text.substr(at + target.name.size());
    const bool isQuoted =
        llvm::StringRef("'\"").contains(text[at - 1]) && rest.starts_with(text.substr(at - 1, 1));
    if (isQuoted || rest.ltrim(' ').starts_with("="))
      refuseAt(source, at, target.name, "is in a string or a pattern, and may mean this member");
  }
}

void checkMemberName(const Request& request, const sema::Subject& origin, const Definition& target,
                     const std::string& newName) {
  for (const std::string& name : {target.name, newName})
    if (name.starts_with("__"))
      refuse(fmt::format("the language gives a member called `{}` a meaning of its own", name));
  const auto check = [&](const sema::Subject& user, const sema::Index& index,
                         llvm::ArrayRef<sema::Reference> uses) {
    for (const sema::Reference& use : uses)
      if (use.occurrence.form == Occurrence::Member || definesMember(index, use.occurrence))
        refuseAt(request.source(user), use.occurrence.span.begin, newName, "is already used");
  };
  forEachUser(request, origin, {.name = newName, .span = target.span}, check);
}

void addSymbols(const Project& project, const ParsedFile& file, llvm::StringRef query,
                json::Array& symbols) {
  enum SymbolKind : uint8_t { Class = 5, Method = 6, Field = 8, Function = 12, Variable = 13 };
  const sema::Index index(file);
  for (const Occurrence& name : index.occurrences) {
    if (name.form != Occurrence::Variable || !name.binds || name.alias) continue;
    if (!name.name.str().contains_insensitive(query)) continue;
    const sema::Index::Extent& owner = index.scopes[name.scope];
    const auto* function = name.statement->dynCast<ast::FunctionDef>();
    const auto* type = name.statement->dynCast<ast::ClassDef>();
    SymbolKind kind = owner.type ? Field : Variable;
    if (function && function->target == name.node)
      kind = owner.type ? Method : Function;
    else if (type && type->target == name.node)
      kind = Class;
    else if ((name.scope && !owner.type) || index.declaration(name.scope, name.name) != &name)
      continue;
    json::Object symbol{{"name", validText(project.sources().text(name.span))},
                        {"kind", static_cast<int>(kind)},
                        {"location", project.location(name.statement->span)}};
    if (owner.type || owner.code)
      symbol["containerName"] =
          validText((owner.type ? owner.type->target->symbol : owner.code->name).str());
    symbols.push_back(std::move(symbol));
  }
}

}  // namespace

std::vector<Definition> definitionsOf(const sema::Subject& subject, const sema::Index& index,
                                      const Occurrence& name, bool throughRenames) {
  for (sema::Reference& reference : sema::resolve(subject, index, name.name, throughRenames))
    if (reference.occurrence.span == name.span) return std::move(reference.definitions);
  return {};
}

json::Value definition(const Request& request) {
  json::Array locations;
  const sema::Subject subject = request.document();
  for (const Definition& found : definitionsAtCursor(request, subject, true))
    locations.push_back(request.project.location(found.span));
  if (!locations.empty()) return locations;

  // The parts of a module's name are no variables.
  const llvm::StringRef text = request.source(subject).text();
  const size_t wordEnd = text.find_if_not(isNameByte, request.cursor(subject));
  if (const auto import = importAtEnd(text.take_front(wordEnd)); import && !import->takesMembers)
    if (const Span span = sema::moduleNamed(subject, import->module).span)
      locations.push_back(request.project.location(span));
  return locations;
}

json::Value references(const Request& request) {
  const sema::Subject subject = request.document();
  const bool withDeclaration =
      objectAt(request.parameters, "context").getBoolean("includeDeclaration").value_or(true);
  const std::vector<Definition> targets = definitionsAtCursor(request, subject, false);
  json::Array locations;
  if (targets.empty()) return locations;
  const auto collect = [&](auto&, auto&, llvm::ArrayRef<sema::Reference> uses) {
    for (const sema::Reference& use : uses)
      if (llvm::any_of(targets, [&](const Definition& target) {
            return refersTo(use, target) && (withDeclaration || use.occurrence.span != target.span);
          }))
        locations.push_back(request.project.location(use.occurrence.span));
  };
  forEachUser(request, subject, targets[0], collect);
  return locations;
}

json::Value rename(const Request& request) {
  const sema::Subject subject = request.document();
  const std::string newName = stringAt(request.parameters, "newName").str();
  if (!isIdentifier(newName)) refuse(fmt::format("`{}` is not a valid name", newName));
  const std::vector<Definition> targets = definitionsAtCursor(request, subject, false);
  if (targets.size() != 1) refuse("there is no name with one known definition here");
  const Definition& target = targets[0];
  if (request.project.sources()[target.span.file].isLibrary())
    refuse(fmt::format("`{}` belongs to the library", target.name));
  if (target.form == Definition::Module) refuse("a module has the name of its file");
  const bool isMember = target.form == Definition::Field || target.form == Definition::Method;

  json::Object changes;
  if (newName == target.name) return json::Object{{"changes", std::move(changes)}};
  if (isMember) checkMemberName(request, subject, target, newName);
  const auto edit = [&](const sema::Subject& user, const sema::Index& index,
                        llvm::ArrayRef<sema::Reference> uses) {
    const SourceFile& source = request.source(user);
    const llvm::StringRef path = llvm::sys::path::filename(source.path());
    if (isMember) checkMemberUses(user, index, uses, target);
    json::Array edits;
    for (const sema::Reference& use : uses) {
      const Occurrence& name = use.occurrence;
      const auto doubt = [&](llvm::StringRef why) {
        refuseAt(source, name.span.begin, target.name, why);
      };
      if (name.form == Occurrence::Argument && use.definitions.empty() &&
          target.form == Definition::Parameter && source.id() == target.span.file)
        doubt("goes to a function that is not known");
      if (!refersTo(use, target)) continue;
      if (use.definitions.size() > 1) doubt("means different things in different calls");
      if (name.span == target.span && name.alias && !name.alias->renamed)
        doubt("is imported from a module that is not there");
      if (name.form == Occurrence::Variable) checkClash(index, target, Symbol(newName), path);
      edits.push_back(
          json::Object{{"range", request.project.range(name.span)}, {"newText", newName}});
    }
    // A broken line hides the names in it.
    for (const Diagnostic& error : user.file.diagnostics)
      if (error.severity == Severity::Error &&
          (!edits.empty() ||
           source.line(source.position(error.span.begin).line).contains(target.name)))
        refuse(fmt::format("fix the syntax errors in {} first", path));
    if (!edits.empty()) changes[request.project.uri(source.id())] = std::move(edits);
  };
  forEachUser(request, subject, target, edit);
  return json::Object{{"changes", std::move(changes)}};
}

json::Value documentSymbols(const Request& request) {
  json::Array symbols;
  addSymbols(request.project, request.document().file, "", symbols);
  return symbols;
}

json::Value workspaceSymbols(const Request& request) {
  const llvm::StringRef query = stringAt(request.parameters, "query");
  json::Array symbols;
  for (const std::string& path : request.project.filesWith(query, request.roots)) {
    request.project.throwIfCancelled();
    addSymbols(request.project, request.open(path).file, query, symbols);
  }
  return symbols;
}

}  // namespace cutec::lsp
