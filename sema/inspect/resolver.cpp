#include "sema/inspect/resolver.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>

namespace cutec::sema {
namespace {

// Wrappers can form a cycle.
constexpr unsigned maxWrappers = 16;

// The statement, if `site` is the name that it defines.
template <class Node>
const Node* definedAt(Site site) {
  const Node* node = site.occurrence ? site.occurrence->statement->dynCast<Node>() : nullptr;
  return node && node->target == site.occurrence->node ? node : nullptr;
}

std::string oneLine(const Sources& sources, const ast::Expr& node) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(sources.text(node.span), words);
  return llvm::join(words, " ");
}

std::string declarationText(const Sources& sources, Symbol name, const ast::Expr* annotation,
                            const ast::Expr* value) {
  std::string text = name.str().str();
  if (annotation) text += ": " + oneLine(sources, *annotation);
  if (value) text += (annotation ? " = " : "=") + oneLine(sources, *value);
  return text;
}

std::vector<std::string> parameterTexts(const Sources& sources,
                                        llvm::ArrayRef<ast::Parameter> parameters) {
  std::vector<std::string> texts;
  bool starred = false;
  for (const ast::Parameter& parameter : parameters) {
    using enum ast::Parameter::Form;
    if (parameter.form == KeywordOnly && !starred) texts.emplace_back("*");
    starred = parameter.form >= VarArgs;
    const char* stars = parameter.form == VarArgs ? "*" : parameter.form == VarKeywords ? "**" : "";
    texts.push_back(stars + declarationText(sources, parameter.name->symbol, parameter.annotation,
                                            parameter.defaultValue));
  }
  return texts;
}

std::string documentationOf(Evaluator& ev, ast::Body body) {
  const auto* docstring = docstringOf(ev, body).as<Str>();
  if (!docstring) return "";
  llvm::SmallVector<llvm::StringRef> lines;
  docstring->text.trim().split(lines, '\n');
  size_t indent = llvm::StringRef::npos;
  for (const llvm::StringRef line : llvm::drop_begin(lines))
    indent = std::min(indent, line.find_first_not_of(' '));
  for (llvm::StringRef& line : llvm::drop_begin(lines)) line = line.substr(indent);
  return llvm::join(lines, "\n");
}

}  // namespace

bool harmlessly(Evaluator& ev, llvm::function_ref<void()> body) {
  const llvm::SaveAndRestore span(ev.builder.span);
  Transaction transaction(ev);
  const auto undo = llvm::make_scope_exit([&] { transaction.undoReports(); });
  try {
    return !attempt(ev, body);
  } catch (const UnknownOperand&) {
    return false;
  } catch (const Abandoned&) {
    return false;
  }
}

void afterwards(Evaluator& ev, llvm::function_ref<void()> body) {
  // A runaway program may have used up the budget.
  startBudget(ev);
  ev.session.running.frame = makeModuleFrame(ev, *ev.session.modules.main);
  try {
    harmlessly(ev, body);
  } catch (const Stop&) {
    return;
  }
}

const Index& Resolver::indexOf(const Module& module) {
  auto& index = indices_[module.file];
  if (!index) index = std::make_unique<Index>(*module.file);
  return *index;
}

Site Resolver::declared(Module* module, ast::ScopeId scope, Symbol name) {
  const Occurrence* found = module ? indexOf(*module).declaration(scope, name) : nullptr;
  return found ? Site{module, found} : Site();
}

// A module that C++ implements may have a stub in the library.
Module* Resolver::sourceOf(Module& module) {
  if (module.file) return &module;
  if (!module.directories.empty()) return nullptr;
  Module*& stub = stubs_[&module];
  if (!stub) {
    const auto path = fmt::format("{}/{}.pyi", ev.session.options.libraryDirectory, module.name);
    if (const ParsedFile* file = ev.session.workspace.load(path, /*isLibrary=*/true))
      stub = makeModule(ev, module.name, file);
  }
  return stub;
}

Site Resolver::global(Module& module, Symbol name) {
  Module* source = sourceOf(module);
  const Site own = declared(source, 0, name);
  // In a package, `from . import name` means the submodule.
  if (own.module && !active_.contains(own.occurrence->alias)) return own;
  if (source && active_.insert(source).second) {
    const auto leave = llvm::make_scope_exit([&] { active_.erase(source); });
    for (const ast::Stmt* statement : source->file->module.body) {
      const auto* from = statement->dynCast<ast::ImportFrom>();
      if (!from || !from->aliases.empty()) continue;
      if (const Site site = member(importedModule(ev, *source, *from, nullptr), name); site.module)
        return site;
    }
  }
  return {module.directories.empty() ? nullptr
                                     : findModuleAttribute(ev, module, name).as<Module>()};
}

Site Resolver::classSite(const Class& type) {
  if (Module* module = ev.session.modules.ofClass.lookup(&type); module && module->file) {
    const Index& index = indexOf(*module);
    for (const Index::Extent& scope : index.scopes)
      if (scope.type && scope.type->target->symbol == type.name)
        return {module, index.at(scope.type->target->span.begin)};
  }
  if (type.isBuiltin)
    for (const auto& builtin : ev.session.modules.builtin)
      if (const Site site = declared(sourceOf(*builtin.second), 0, type.name);
          definedAt<ast::ClassDef>(site))
        return site;
  return {};
}

Site Resolver::member(Value owner, Symbol name) {
  if (owner.isUnknown()) return {};
  if (auto* module = owner.as<Module>()) return global(*module, name);
  const auto* super = owner.as<Super>();
  const Class* type = super ? super->after : owner.as<Class>();
  if (!type) type = typeOf(ev, owner);
  for (const Class* base : llvm::drop_begin(type->mro, super ? 1 : 0)) {
    const Site site = classSite(*base);
    if (const auto* definition = definedAt<ast::ClassDef>(site))
      if (const Site found = declared(site.module, definition->scope, name); found.module)
        return found;
  }
  return {};
}

bool Resolver::overrides(Site site) {
  if (!site.occurrence || describe(site).scope) return false;
  const Symbol name = site.occurrence->name;
  // Looking for a member can import modules, which adds classes.
  for (const Class* type : llvm::to_vector(llvm::make_first_range(ev.session.modules.ofClass))) {
    if (type->isLibrary) continue;
    bool hasIt = false;
    bool hasOther = false;
    for (Class* base : type->mro) {
      const Occurrence* found = member(base, name).occurrence;
      hasIt |= found == site.occurrence;
      hasOther |= found ? found != site.occurrence : base->get(name).isBound();
    }
    if (hasIt && hasOther) return true;
  }
  return false;
}

std::vector<Site> Resolver::storedFields(const Class& type) {
  std::vector<Site> fields;
  for (const Class* base : type.mro) {
    const Site site = classSite(*base);
    const auto* definition = definedAt<ast::ClassDef>(site);
    if (!definition) continue;
    const Index& index = indexOf(*site.module);
    for (const Occurrence& name : index.occurrences)
      if (name.form == Occurrence::Member &&
          index.declaration(definition->scope, name.name) == &name)
        fields.push_back({site.module, &name});
  }
  return fields;
}

Site Resolver::named(Module& module, const ast::Expr& node) {
  const Index& index = indexOf(module);
  if (const auto* name = node.dynCast<ast::Name>()) {
    const ast::ScopeId scope = index.at(name->span.begin)->scope;
    return scope ? declared(&module, scope, name->symbol) : global(module, name->symbol);
  }
  const auto* attribute = node.dynCast<ast::Attribute>();
  if (!attribute) return {};
  const Site object = follow(named(module, *attribute->object), true);
  if (!object.module) return {};
  if (!object.occurrence) return global(*object.module, attribute->name);
  if (const auto* type = definedAt<ast::ClassDef>(object))
    return declared(object.module, type->scope, attribute->name);
  // `self`, in a method that never ran.
  const Index::Extent& method = indexOf(*object.module).scopes[object.occurrence->scope];
  const bool isSelf = object.occurrence->parameter &&
                      object.occurrence->parameter == method.code->parameters.begin() &&
                      indexOf(*object.module).scopes[method.parent].type;
  return isSelf ? declared(object.module, method.parent, attribute->name) : Site();
}

Site Resolver::imported(Site site) {
  const Occurrence& name = *site.occurrence;
  if (!active_.insert(name.alias).second) return {};
  const auto leave = llvm::make_scope_exit([&] { active_.erase(name.alias); });
  const Value source = importedModule(ev, *site.module, *name.statement, name.alias);
  if (name.statement->kind == ast::Kind::Import) return {source.as<Module>()};
  return follow(member(source, name.alias->path[0]), false);
}

Site Resolver::follow(Site site, bool throughRenames) {
  llvm::SmallPtrSet<const Occurrence*, 4> seen;
  while (site.occurrence && site.occurrence->alias && seen.insert(site.occurrence).second) {
    if (site.occurrence->alias->renamed && !throughRenames) break;
    const Site next = imported(site);
    if (!next.module) break;
    site = next;
  }
  return site;
}

const ast::Code* Resolver::constructor(Site type) {
  const ast::ScopeId scope = definedAt<ast::ClassDef>(type)->scope;
  for (const Symbol name : {"__init__"_sym, "__new__"_sym})
    if (const auto* function = definedAt<ast::FunctionDef>(declared(type.module, scope, name)))
      return &function->code;
  return nullptr;
}

// Those of its own constructor, or else its bases' and then its fields, as a dataclass has them.
std::vector<std::string> Resolver::constructorParameters(Site site) {
  const Sources& sources = ev.session.workspace.sources;
  const auto* type = definedAt<ast::ClassDef>(site);
  if (!type || !active_.insert(type).second) return {};
  const auto leave = llvm::make_scope_exit([&] { active_.erase(type); });
  if (const ast::Code* code = constructor(site); code && !code->parameters.empty())
    return parameterTexts(sources, code->parameters.drop_front());

  std::vector<std::string> parameters;
  bool takesFields = !type->decorators.empty();
  for (const ast::Expr* base : type->arguments.positional) {
    if (sources.text(base->span).ends_with("NamedTuple"))
      takesFields = true;
    else if (parameters.empty())
      parameters = constructorParameters(follow(named(*site.module, *base), true));
  }
  for (const ast::Stmt* statement : takesFields ? type->body : ast::Body()) {
    const auto* field = statement->dynCast<ast::AnnAssign>();
    const auto* target = field ? field->target->dynCast<ast::Name>() : nullptr;
    if (!target || sources.text(field->annotation->span).contains("ClassVar")) continue;
    const auto inherited = llvm::find_if(parameters, [&](llvm::StringRef text) {
      return text.split(':').first == target->symbol.str();
    });
    (inherited == parameters.end() ? parameters.emplace_back() : *inherited) =
        declarationText(sources, target->symbol, field->annotation, field->value);
  }
  return parameters;
}

Site Resolver::parameter(Site callee, Symbol name) {
  if (const auto* function = definedAt<ast::FunctionDef>(callee)) {
    const Site site = declared(callee.module, function->code.scope, name);
    return site.module && site.occurrence->parameter ? site : Site();
  }
  const auto* type = definedAt<ast::ClassDef>(callee);
  if (!type) return {};
  const ast::Code* code = constructor(callee);
  return declared(callee.module, code ? code->scope : type->scope, name);
}

Definition Resolver::describe(Site site) {
  if (!site.module) return {};
  if (!site.occurrence) {
    Definition module{.form = Definition::Module, .name = site.module->name};
    if (const Module* source = sourceOf(*site.module)) {
      module.span = {source->file->module.file};
      module.documentation = documentationOf(ev, source->file->module.body);
    }
    return module;
  }
  const Sources& sources = ev.session.workspace.sources;
  const Occurrence& name = *site.occurrence;
  const Index::Extent& owner = indexOf(*site.module).scopes[name.scope];
  const bool isMember = owner.type || name.form == Occurrence::Member;
  Definition result{.form = name.parameter ? Definition::Parameter
                            : isMember     ? Definition::Field
                                           : Definition::Variable,
                    .name = name.name.str().str(),
                    .span = name.span,
                    .scope = name.scope && !isMember ? owner.span : Span()};
  if (const auto* function = definedAt<ast::FunctionDef>(site)) {
    const bool isProperty = llvm::any_of(function->decorators, [&](const ast::Expr* decorator) {
      return sources.text(decorator->span).ends_with("property");
    });
    if (!isProperty) result.form = isMember ? Definition::Method : Definition::Function;
    result.parameters = parameterTexts(sources, function->code.parameters);
    if (function->code.returns) result.result = oneLine(sources, *function->code.returns);
    result.documentation = documentationOf(ev, function->code.body);
  } else if (const auto* type = definedAt<ast::ClassDef>(site)) {
    if (!isMember) result.form = Definition::Class;
    result.documentation = documentationOf(ev, type->body);
    result.parameters = constructorParameters(site);
  }
  return result;
}

std::optional<Definition> Resolver::signature(Value callee) {
  if (const auto* type = callee.as<Class>()) {
    const Site site = classSite(*type);
    if (site.module) return describe(site);
    Definition made{.form = Definition::Class, .name = type->name.str().str()};
    if (type->dtype >= 0) {
      made.parameters = {"value"};
      return made;
    }
    // A builtin `__new__` is bound to a tuple that starts with the function which does the work.
    const auto* create = type->lookup("__new__"_sym).as<Method>();
    const auto* closure = create ? create->self.as<Tuple>() : nullptr;
    const auto native = closure ? signature(closure->items[0]) : std::nullopt;
    if (!native) return std::nullopt;
    made.parameters = native->parameters;
    std::erase(made.parameters, "cls");
    return made;
  }
  bool isBound = false;
  for (unsigned layer = 0; layer < maxWrappers && callee.isBound() && !callee.isUnknown();
       ++layer) {
    if (const auto* method = callee.as<Method>()) {
      callee = method->function;
      isBound = true;
    } else if (const Value inner = findAttribute(ev, callee, "__wrapped__"_sym); inner.isBound()) {
      callee = inner;
    } else if (const auto* instance = callee.as<Instance>()) {
      callee = bindAttribute(ev, instance->type->lookup("__call__"_sym), callee, instance->type);
    } else {
      break;
    }
  }
  Definition result;
  if (const auto* function = callee.as<Function>()) {
    const ast::Code& code = *function->code;
    const Sources& sources = ev.session.workspace.sources;
    result = {.name = code.name.str().str(),
              .parameters = parameterTexts(sources, code.parameters),
              .result = code.returns ? oneLine(sources, *code.returns) : "",
              .documentation = documentationOf(ev, code.body)};
  } else if (const auto* native = callee.as<Native>()) {
    result.name = native->name.str();
    for (const llvm::StringRef parameter : llvm::split(native->signature, ", "))
      if (!parameter.empty() && parameter != "/") result.parameters.emplace_back(parameter);
    for (const auto& builtin : ev.session.modules.builtin)
      if (builtin.second->get(native->name).same(callee))
        if (const Site site = global(*builtin.second, native->name); site.module)
          result = describe(site);
  } else {
    return std::nullopt;
  }
  if (isBound && !result.parameters.empty() && result.parameters[0][0] != '*')
    result.parameters.erase(result.parameters.begin());
  result.form = Definition::Function;
  return result;
}

}  // namespace cutec::sema
