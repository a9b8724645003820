#include "sema/eval/finder.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>

#include "sema/library.h"

namespace cutec::sema {
namespace {

constexpr const char* extensions[] = {".cute", ".py"};

std::string directoryOf(const Session& session, const Module& module) {
  return llvm::sys::path::parent_path(session.workspace.sources[module.file->module.file].path())
      .str();
}

std::string joinPath(llvm::StringRef directory, const llvm::Twine& name) {
  llvm::SmallString<128> path(directory);
  llvm::sys::path::append(path, name);
  return std::string(path);
}

bool isInLibrary(const Session& session, llvm::StringRef path) {
  return path.starts_with(session.options.libraryDirectory + "/");
}

const ParsedFile* loadSource(Session& session, const std::string& stem,
                             const ParsedFile* importer) {
  const bool isLibrary = isInLibrary(session, stem);
  // An editor's questions look inside functions that never run.
  const bool skims = !session.options.observer;
  for (const char* extension : extensions) {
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

void readAhead(Workspace& workspace, const std::string& stem) {
  for (const char* extension : extensions)
    if (workspace.readAhead(stem + extension)) return;
}

// The files that importing `path` from `package` is about to load.
void readAhead(Session& session, const Module* package, llvm::ArrayRef<Symbol> path) {
  while (package && !path.empty() && package->submodules.contains(path[0]))
    package = package->submodules.lookup(path.consume_front());
  if (!package || package->directories.size() != 1) return;
  std::string stem = package->directories[0];
  if (isInLibrary(session, stem)) return;
  Workspace& workspace = session.workspace;
  for (const Symbol part : path) {
    stem = joinPath(stem, part.str());
    if (!workspace.provider.isDirectory(stem)) return readAhead(workspace, stem);
    readAhead(workspace, joinPath(stem, "__init__"));
  }
}

}  // namespace

Module* findSubmodule(Evaluator& ev, Module& package, Symbol name) {
  if (Module* found = package.submodules.lookup(name)) return found;
  Module* found = searchDirectories(ev, package.directories, name, &package, nullptr);
  if (found) package.submodules[name] = found;
  return found;
}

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

std::vector<std::string> givenImportFolders(const Session& session) {
  std::vector<std::string> folders{directoryOf(session, *session.modules.main)};
  llvm::append_range(folders, session.options.includeDirectories);
  return folders;
}

void readImportsAhead(Session& session, const Module& module, ast::Body body) {
  const Module* root = &module;
  while (root->parent) root = root->parent;
  const auto readFromRoot = [&](llvm::ArrayRef<Symbol> path) {
    if (path[0].str() == root->name) readAhead(session, root, path.drop_front());
  };
  for (const ast::Stmt* statement : body) {
    if (const auto* attempt = statement->dynCast<ast::Try>())
      readImportsAhead(session, module, attempt->body);
    if (const auto* plain = statement->dynCast<ast::Import>())
      for (const ast::Alias& alias : plain->aliases) readFromRoot(alias.path);
    const auto* from = statement->dynCast<ast::ImportFrom>();
    if (!from) continue;
    if (from->level == 0) {
      readFromRoot(from->module);
      continue;
    }
    const Module* package = module.directories.empty() ? module.parent : &module;
    for (uint32_t level = 1; package && level < from->level; ++level) package = package->parent;
    readAhead(session, package, from->module);
    if (from->module.empty())
      for (const ast::Alias& alias : from->aliases) readAhead(session, package, alias.path);
  }
}

}  // namespace cutec::sema
