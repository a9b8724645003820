// Finding, loading and importing modules.
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/walk.h"
#include "sema/library.h"

namespace cutec::sema {
namespace {

constexpr unsigned maxImportDepth = 200;

std::string joinPath(llvm::StringRef directory, const llvm::Twine& name) {
  llvm::SmallString<128> path(directory);
  llvm::sys::path::append(path, name);
  return std::string(path);
}

std::string directoryOf(const Session& session, const Module& module) {
  return llvm::sys::path::parent_path(session.workspace.sources[module.file->module.file].path())
      .str();
}

const ParsedFile* loadSource(Session& session, const std::string& stem,
                             const ParsedFile* importer) {
  const bool isLibrary = llvm::StringRef(stem).starts_with(session.options.libraryDirectory + "/");
  // An editor's questions look inside functions that never run.
  const bool skims = !session.options.observer;
  for (const char* extension : {".cute", ".py"}) {
    // `gemm.cute` may import the `gemm.py` beside it.
    const ParsedFile* file = session.workspace.load(stem + extension, isLibrary, skims);
    if (file && !(importer && file->module.file == importer->module.file)) return file;
  }
  return nullptr;
}

// A package may span the directories; a plain module is the first one found.
Module* searchDirectories(Evaluator& ev, llvm::ArrayRef<std::string> directories, Symbol name,
                          Module* parent, const ParsedFile* importer) {
  Session& session = ev.session;
  std::vector<std::string> parts;
  const ParsedFile* file = nullptr;
  for (const std::string& directory : directories) {
    const std::string stem = joinPath(directory, name.str());
    if (session.workspace.provider.isDirectory(stem)) {
      parts.push_back(stem);
      if (!file) file = loadSource(session, joinPath(stem, "__init__"), nullptr);
    }
    if (!file && (file = loadSource(session, stem, importer))) {
      parts.clear();
      break;
    }
  }
  if (!file && parts.empty()) return nullptr;

  const std::string place =
      file ? std::to_string(file->module.file) : session.workspace.provider.identity(parts[0]);
  Module*& module = session.modules.byPlace[place];
  if (!module) {
    const bool isNamed = parent && !parent->name.empty();
    module =
        makeModule(ev, isNamed ? fmt::format("{}.{}", parent->name, name) : name.str().str(), file);
    module->parent = parent;
  }
  for (const std::string& part : parts)
    if (!llvm::is_contained(module->directories, part)) module->directories.push_back(part);
  return module;
}

Module* findSubmodule(Evaluator& ev, Module& package, Symbol name) {
  if (Module* found = package.submodules.lookup(name)) return found;
  Module* found = searchDirectories(ev, package.directories, name, &package, nullptr);
  if (found) package.submodules[name] = found;
  return found;
}

// What `sys.path` names, as far as that is known.
std::vector<std::string> importFolders(Evaluator& ev) {
  const Module* sys = ev.session.modules.sys;
  const auto* path = sys ? unwrap(sys->get("path"_sym)).as<List>() : nullptr;
  if (!path) return givenImportFolders(ev.session);
  std::vector<std::string> folders;
  for (const Value item : path->items)
    if (const auto* folder = unwrap(item).as<Str>()) folders.emplace_back(folder->text);
  return folders;
}

bool mentionsLibrary(Session& session, const std::string& stem) {
  for (const char* ending : {".cute", ".py", "/__init__.cute", "/__init__.py"})
    if (const auto text = session.workspace.provider.read(stem + ending))
      if (text->find("import cutlass") != std::string::npos ||
          text->find("from cutlass") != std::string::npos ||
          llvm::StringRef(ending).ends_with("cute"))
        return true;
  return false;
}

// A package such as PyTorch cannot run without its C extensions, so it counts as missing. That ends
// once it imports itself, or a module of it that has kernels is imported.
bool isOnlyForPython(Session& session, const Module& importer, const std::string& root,
                     llvm::ArrayRef<Symbol> path, llvm::ArrayRef<ast::Alias> names) {
  SourceProvider& provider = session.workspace.provider;
  std::string stem = joinPath(root, path[0].str());
  if (!provider.isDirectory(stem)) return false;
  const auto [entry, isNew] = session.modules.onlyForPython.try_emplace(stem);
  if (isNew) entry->second = provider.hasExtension(stem);
  if (!entry->second) return false;
  const std::string home = provider.identity(directoryOf(session, importer)) + "/";
  const bool isOwn = llvm::StringRef(home).starts_with(provider.identity(stem) + "/");
  for (const Symbol part : path.drop_front()) stem = joinPath(stem, part.str());
  const auto hasKernels = [&](const ast::Alias& name) {
    return mentionsLibrary(session, joinPath(stem, name.path[0].str()));
  };
  return entry->second =
             !isOwn && !mentionsLibrary(session, stem) && llvm::none_of(names, hasKernels);
}

// `names` are what a `from` statement takes from the module at `path`.
Module* findTopLevel(Evaluator& ev, const Module* importer, llvm::ArrayRef<Symbol> path,
                     llvm::ArrayRef<ast::Alias> names) {
  Session& session = ev.session;
  const Symbol name = path[0];
  if (Module* builtin = session.modules.builtin.lookup(name.str())) return builtin;
  const bool isUser = importer && !importer->isLibrary;
  const std::string key = fmt::format("{}:{}", isUser ? importer->file->module.file : 0, name);
  // One that was absent is looked for again, since `sys.path` may have grown.
  if (Module* found = session.modules.topLevel.lookup(key)) return found;

  std::vector<std::string> roots = libraryRoots(session.options);
  if (isUser) {
    const std::string beside = directoryOf(session, *importer);
    const std::vector<std::string> folders = importFolders(ev);
    const bool isListed = beside == directoryOf(session, *session.modules.main) &&
                          llvm::is_contained(folders, beside);
    if (!isListed) roots.push_back(beside);
    llvm::append_range(roots, folders);
    const auto isSkipped = [&](const std::string& root) {
      return isOnlyForPython(session, *importer, root, path, names);
    };
    const auto own = static_cast<ptrdiff_t>(libraryRoots(session.options).size());
    roots.erase(std::remove_if(roots.begin() + own, roots.end(), isSkipped), roots.end());
  }
  Module* module = searchDirectories(ev, roots, name, nullptr, isUser ? importer->file : nullptr);
  if (name == "sys"_sym) session.modules.sys = module;
  return session.modules.topLevel[key] = module;
}

// The package that `level` leading dots name. Outside any package they name folders.
Module* findRelative(Evaluator& ev, Module& importer, uint32_t level) {
  Module* package = importer.directories.empty() ? importer.parent : &importer;
  std::string directory = directoryOf(ev.session, importer);
  for (; level > 1; --level) {
    package = package ? package->parent : nullptr;
    directory = joinPath(directory, "..");
  }
  if (package) return package;
  package = makeModule(ev, "", nullptr);
  package->directories.push_back(directory);
  return package;
}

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

Value importName(Evaluator& ev, const Frame* frame, Value source, Symbol name) {
  auto* module = source.as<Module>();
  if (module && frame && !module->directories.empty()) runPackage(ev, *module);
  // An AttributeError while the module runs does not mean that it lacks the name.
  if (module)
    if (const Value found = findModuleAttribute(ev, *module, name); found.isBound()) return found;
  if (const Value found = findAttribute(ev, source, name); found.isBound()) return found;
  if (module && module->isKernelLibrary && frame && name.str().starts_with("_") &&
      !ev.session.running.handlerDepth)
    return getAttribute(ev, source, name);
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
  return joinPath(session.workspace.provider.identity("."), path);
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

std::vector<std::string> givenImportFolders(const Session& session) {
  std::vector<std::string> folders{directoryOf(session, *session.modules.main)};
  llvm::append_range(folders, session.options.includeDirectories);
  return folders;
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
