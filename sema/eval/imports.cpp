// Running and importing modules.
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/finder.h"
#include "sema/library.h"

namespace cutec::sema {
namespace {

constexpr unsigned maxImportDepth = 200;

Value missingModule(Evaluator& ev, const Frame* frame, const std::string& name) {
  if (frame && frame->catchesImportError)
    raise(ev, ev.types.moduleNotFoundError, "No module named '{}'", name);
  return makeUnknown(ev, Unknown::Missing, name);
}

// Runs the `__init__` of a user's package that is on the way to what is imported. It often imports
// the world, so what cutec cannot evaluate there is an error only if compiled code depends on it.
void runPackage(Evaluator& ev, Module& package) {
  if (package.isLibrary || package.state != Module::Pending) return;
  const llvm::SaveAndRestore holds(ev.session.reports.holdsErrors, true);
  const size_t reported = diagnosticsOf(ev).size();
  runModule(ev, package);
  for (Diagnostic& each : llvm::drop_begin(diagnosticsOf(ev), reported))
    each.notes.push_back({ev.builder.span, fmt::format("in `{}`, imported here", package.name)});
}

// The module at `path` from `package`, or from the top if that is null; an unknown if it is absent.
Value importPath(Evaluator& ev, Module* importer, const Frame* frame, Module* package,
                 llvm::ArrayRef<Symbol> path, llvm::ArrayRef<ast::Alias> names = {}) {
  std::string name = package ? package->name : "";
  for (const Symbol part : path) {
    name += (name.empty() ? "" : ".") + part.str().str();
    if (package && frame) runPackage(ev, *package);
    Module* next =
        package ? findSubmodule(ev, *package, part) : findTopLevel(ev, importer, path, names);
    // `os.path` is an attribute of a plain module.
    if (!next && package && package->directories.empty())
      if (const Value attribute = findAttribute(ev, package, part); attribute.isBound())
        return attribute;
    if (!next) {
      const Value unknown = missingModule(ev, frame, name);
      unknown.as<Unknown>()->isUnsupported = package && package->isKernelLibrary;
      if (package && !package->get(part).isBound()) package->init(part, unknown);
      return unknown;
    }
    package = next;
  }
  return package;
}

// The named file's own imports are parsed whole, as Python parses all.
Value checked(Evaluator& ev, const Module& importer, Value imported) {
  if (const auto* module = imported.as<Module>(); module && &importer == ev.session.modules.main)
    checkAllBodies(ev, *module);
  return imported;
}

Value importModule(Evaluator& ev, Module& importer, const Frame* frame, const ast::Alias& alias) {
  const Value leaf = checked(ev, importer, importPath(ev, &importer, frame, nullptr, alias.path));
  if (auto* module = leaf.as<Module>(); module && !module->isLibrary) runModule(ev, *module);
  return alias.renamed ? leaf : importPath(ev, &importer, frame, nullptr, alias.path.take_front());
}

Value importSource(Evaluator& ev, Module& importer, const Frame* frame,
                   const ast::ImportFrom& node) {
  Module* package = node.level ? findRelative(ev, importer, node.level) : nullptr;
  return checked(ev, importer,
                 importPath(ev, &importer, frame, package, node.module, node.aliases));
}

// A module's `__getattr__` may say that the name is one which cutec lacks. Importing it is
// harmless.
Value missingBuilder(Evaluator& ev, Module& module, Symbol name) {
  const auto raised = attempt(ev, [&] { getAttribute(ev, &module, name); });
  if (!raised || !typeOf(ev, raised->exception)->lookup("__cutec_code__"_sym).isBound()) return {};
  const Value gap = makeUnknown(ev, Unknown::Missing, fmt::format("{}.{}", module.name, name));
  gap.as<Unknown>()->isUnsupported = true;
  return gap;
}

Value importName(Evaluator& ev, const Frame* frame, Value source, Symbol name) {
  auto* module = source.as<Module>();
  if (module && frame && !module->directories.empty()) runPackage(ev, *module);
  // An AttributeError while the module runs does not mean that it lacks the name.
  if (module)
    if (const Value found = findModuleAttribute(ev, *module, name); found.isBound()) return found;
  if (const Value found = findAttribute(ev, source, name); found.isBound()) return found;
  if (module && module->isKernelLibrary && frame && !ev.session.running.handlerDepth) {
    if (name.str().starts_with("_")) return getAttribute(ev, source, name);
    if (const Value gap = missingBuilder(ev, *module, name); gap.isBound()) return gap;
  }
  // A folder with no __init__ has only submodules.
  if (module && !module->file && !module->directories.empty())
    return missingModule(ev, frame, fmt::format("{}.{}", module->name, name));
  raise(ev, ev.types.importError, "cannot import name '{}' from '{}'{}", name,
        module ? module->name : typeName(ev, source).str(),
        asNextSentence(suggestion(name.str(), attributeNames(ev, source))));
}

void importAll(Evaluator& ev, Module& importer, Value source) {
  if (source.isUnknown()) {
    forgetGlobals(ev, importer, source);
    return;
  }
  std::vector<Symbol> names = attributeNames(ev, source);
  llvm::erase_if(names, [](Symbol name) { return name.str().starts_with("_"); });
  if (auto* module = source.as<Module>()) {
    if (module->fallback.isBound()) forgetGlobals(ev, importer, module->fallback);
    if (const Value listed = module->get("__all__"_sym); listed.isBound()) {
      names.clear();
      for (const Value name : collect(ev, listed)) names.emplace_back(toText(ev, name));
    }
  }
  for (const Symbol name : names) {
    const Value value = getAttribute(ev, source, name);
    ev.journal.write(&importer, importer.slotFor(name), value);
  }
}

// CPython does the importing for its own modules' functions.
Value importInPython(Evaluator& ev, Module& importer, const ast::ImportFrom* from,
                     const ast::Alias& alias) {
  const auto dotted = [&](llvm::ArrayRef<Symbol> path) {
    return makeStr(ev, llvm::join(llvm::map_range(path, std::mem_fn(&Symbol::str)), "."));
  };
  if (!from)
    return call(ev, libraryValue(ev, "cutec._python", "import_module"_sym),
                {dotted(alias.path), Value::boolean(alias.renamed)});
  return call(ev, libraryValue(ev, "cutec._python", "import_from"_sym),
              {&importer, Value::integer(from->level), dotted(from->module), dotted(alias.path)});
}

Value importAlias(Evaluator& ev, Module& importer, const Frame* frame, const ast::Stmt& statement,
                  const ast::Alias& alias) {
  const auto* from = statement.dynCast<ast::ImportFrom>();
  if (importer.loader.isBound()) return importInPython(ev, importer, from, alias);
  if (!from) return importModule(ev, importer, frame, alias);
  const Value source = importSource(ev, importer, frame, *from);
  return checked(ev, importer, importName(ev, frame, source, alias.path[0]));
}

// As in Python, it is absolute.
std::string fileAttribute(Session& session, const SourceFile& source) {
  const std::string& path = source.path();
  if (llvm::sys::path::is_absolute(path)) return path;
  llvm::SmallString<128> whole(session.workspace.provider.identity("."));
  llvm::sys::path::append(whole, path);
  return std::string(whole);
}

}  // namespace

Module* makeModule(Evaluator& ev, std::string name, const ParsedFile* file) {
  auto* module = ev.heap.make<Module>(0);
  module->name = std::move(name);
  module->file = file;
  module->state = file ? Module::Pending : Module::Done;
  if (file) {
    const SourceFile& source = ev.session.workspace.sources[file->module.file];
    const llvm::StringRef root = llvm::StringRef(module->name).split('.').first;
    module->isLibrary = source.isLibrary();
    module->isKernelLibrary = module->isLibrary && (root == "cutlass" || root == "cutec");
    module->buildsMlir = module->isKernelLibrary && module->name.starts_with("cutlass._mlir");
    for (const Symbol slot : file->resolution.scopes[0].slots) module->slotFor(slot);
    module->init("__file__"_sym,
                 makeStr(ev, llvm::json::fixUTF8(fileAttribute(ev.session, source))));
    module->init("__doc__"_sym, docstringOf(ev, file->module.body));
  }
  module->init("__name__"_sym, makeStr(ev, module->name));
  const bool isPackage =
      !file ||
      llvm::sys::path::stem(ev.session.workspace.sources[file->module.file].path()) == "__init__";
  const size_t dot = module->name.rfind('.');
  module->init("__package__"_sym,
               makeStr(ev, isPackage ? module->name
                                     : module->name.substr(0, dot == std::string::npos ? 0 : dot)));
  return module;
}

Frame* makeModuleFrame(Evaluator& ev, Module& module) {
  auto* frame = ev.make<Frame>();
  frame->module = &module;
  frame->names = &module.file->resolution;
  frame->scope = frame->names->scopes.data();
  frame->isUser = !module.isLibrary;
  return frame;
}

void runDetached(Evaluator& ev, llvm::function_ref<void()> body) {
  Session& session = ev.session;
  const Journal::Mark mark = ev.journal.suspend();
  const size_t reported = diagnosticsOf(ev).size();
  const auto resume = llvm::make_scope_exit([&] {
    ev.journal.commit(mark);
    if (!session.reports.openTransactions) return;
    llvm::append_range(session.reports.late, llvm::drop_begin(diagnosticsOf(ev), reported));
    diagnosticsOf(ev).resize(reported);
  });
  const llvm::SaveAndRestore regions(session.regions.open, {});
  const llvm::SaveAndRestore replay(session.regions.replayFloor, 0U);
  const llvm::SaveAndRestore guard(session.doubts.guard, Value());
  const llvm::SaveAndRestore branches(session.doubts.branchDepth, 0U);
  const llvm::SaveAndRestore catching(session.doubts.catching, Doubts::Catching::Nothing);
  const llvm::SaveAndRestore primitive(session.running.inPrimitive, false);
  const llvm::SaveAndRestore span(ev.builder.span);
  body();
}

void runModule(Evaluator& ev, Module& module) {
  if (module.state != Module::Pending) return;
  Session& session = ev.session;
  module.state = Module::Running;
  const Diagnostics& syntax = module.file->diagnostics;
  llvm::append_range(session.reports.late, syntax);
  if (hasErrors(syntax) && !session.options.observer) {
    module.fallback = session.reports.errorUnknown;
    return;
  }
  if (session.modules.importDepth >= maxImportDepth)
    stopAtLimit(ev, fmt::format("imports are nested more than {} deep", maxImportDepth), "");

  if (!module.isLibrary && !session.options.observer)
    readImportsAhead(session, module, module.file->module.body);
  runDetached(ev, [&] {
    Frame* frame = makeModuleFrame(ev, module);
    const llvm::SaveAndRestore<const Frame*> running(session.running.frame, frame);
    const llvm::SaveAndRestore depth(session.modules.importDepth, session.modules.importDepth + 1);
    try {
      if (execute(ev, *frame, module.file->module.body) != Flow::Next)
        module.fallback = frame->result;
    } catch (const Raised&) {
      module.state = Module::Pending;
      throw;
    }
  });
  module.state = Module::Done;
}

Value readGlobal(Evaluator& ev, Module& module, uint32_t slot) {
  if (module.items[slot].isBound()) return fetched(ev, module.items[slot]);
  const auto found = module.lazyImports.find(slot);
  if (found == module.lazyImports.end()) return {};
  // While it is resolved it is absent, so `from . import arch` finds the submodule.
  const Module::LazyImport import = found->second;
  module.lazyImports.erase(found);
  const auto restore = llvm::make_scope_exit([&] { module.lazyImports[slot] = import; });
  const Value value = importAlias(ev, module, nullptr, *import.statement, *import.alias);
  return module.items[slot] = value;
}

Value findModuleAttribute(Evaluator& ev, Module& module, Symbol name) {
  const auto own = [&] {
    if (module.loader.isBound()) return readGlobal(ev, module, globalSlot(ev, module, name));
    const int slot = module.find(name);
    return slot < 0 ? Value() : readGlobal(ev, module, slot);
  };
  const auto submodule = [&]() -> Value {
    Module* found = module.directories.empty() ? nullptr : findSubmodule(ev, module, name);
    if (!found) return {};
    if (!found->isLibrary) runModule(ev, *found);
    return found;
  };
  if (const Value found = own(); found.isBound()) return found;
  if (module.state == Module::Pending) {
    runModule(ev, module);
    if (const Value found = own(); found.isBound()) return found;
  }
  return submodule();
}

void executeImport(Evaluator& ev, Frame& frame, const ast::Stmt& statement) {
  const auto* from = statement.dynCast<ast::ImportFrom>();
  const auto aliases = from ? from->aliases : statement.as<ast::Import>().aliases;
  Module& importer = *frame.module;
  if (aliases.empty()) importAll(ev, importer, importSource(ev, importer, &frame, *from));
  for (const ast::Alias& alias : aliases) {
    if (importer.isLibrary && !frame.parent) {
      importer.lazyImports[frame.names->bindings[alias.target->id].slot] = {&statement, &alias};
      continue;
    }
    at(ev, frame, alias.span);
    writeName(ev, frame, *alias.target, importAlias(ev, importer, &frame, statement, alias));
  }
}

Value importedModule(Evaluator& ev, Module& importer, const ast::Stmt& statement,
                     const ast::Alias* alias) {
  const auto* from = statement.dynCast<ast::ImportFrom>();
  return from ? importSource(ev, importer, nullptr, *from)
              : importModule(ev, importer, nullptr, *alias);
}

Value findByName(Evaluator& ev, llvm::StringRef name) {
  // The nearest of the user's functions is the importer.
  const auto calls = llvm::reverse(ev.session.running.calls);
  const auto user =
      llvm::find_if(calls, [](auto& call) { return call.function->enclosing->isUser; });
  Module* importer =
      user == calls.end() ? ev.session.modules.main : user->function->enclosing->module;
  if (importer->loader.isBound()) importer = ev.session.modules.main;
  llvm::SmallVector<Symbol> path;
  for (const llvm::StringRef part : llvm::split(name, '.')) path.emplace_back(part);
  return importPath(ev, importer, makeModuleFrame(ev, *importer), nullptr, path);
}

Value importByName(Evaluator& ev, llvm::StringRef name) {
  const Value found = findByName(ev, name);
  if (auto* module = found.as<Module>(); module && !module->isLibrary) runModule(ev, *module);
  return found;
}

Value libraryValue(Evaluator& ev, llvm::StringRef name, Symbol attribute) {
  Module*& module = ev.session.modules.library[name];
  if (!module) {
    llvm::SmallVector<Symbol> path;
    for (const llvm::StringRef part : llvm::split(name, '.')) path.emplace_back(part);
    module = importPath(ev, nullptr, nullptr, nullptr, path).as<Module>();
  }
  if (!module)
    throw Stop{Diagnostic{.code = "toolchain",
                          .message = fmt::format("the library module `{}` is not in {}", name,
                                                 ev.session.options.libraryDirectory),
                          .help = "install cutec again"}};
  return getAttribute(ev, module, attribute);
}

}  // namespace cutec::sema
