#include <llvm/Support/TimeProfiler.h>

#include "frontend/stored_trees.h"
#include "sema/analysis.h"

namespace cutec::sema {

Workspace::Loaded* Workspace::read(const std::string& path, bool isLibrary) {
  const auto [entry, isNew] = byPath_.try_emplace(path, nullptr);
  if (!isNew) return entry->second;
  const std::optional<std::string> contents = provider.read(path);
  if (!contents) return nullptr;
  Loaded& loaded = byIdentity_[isLibrary ? path : provider.identity(path)];
  if (!loaded.source) loaded.source = &sources.add(path, *contents, isLibrary);
  return entry->second = &loaded;
}

const ParsedFile* Workspace::load(const std::string& path, bool isLibrary, bool skims) {
  Loaded* loaded = read(path, isLibrary);
  if (!loaded) return nullptr;
  skims &= !isLibrary;
  auto& file = skims ? loaded->skimmed : loaded->whole;
  if (!file) {
    const llvm::TimeTraceScope trace("parse", path);
    if (isLibrary) file = loadTree(libraryTrees, *loaded->source);
    if (!file) file = skims ? skim(*loaded->source) : parse(*loaded->source);
  }
  return file.get();
}

void Workspace::forget(const std::string& path) {
  Loaded* loaded = byPath_.lookup(path);
  byPath_.erase(path);
  if (!loaded) return;
  for (auto& entry : llvm::make_early_inc_range(byPath_))
    if (entry.second == loaded) byPath_.erase(entry.first());
  *loaded = {};
}

const ParsedFile* Workspace::parseAnnotation(llvm::StringRef text) {
  auto& file = byText_[text];
  if (!file) file = parse(addAnnotation(sources, text));
  return file.get();
}

const ParsedFile* Workspace::parseForeign(const std::string& path, llvm::StringRef digest,
                                          llvm::function_ref<std::string()> read) {
  auto& file = byText_[path + '\0' + digest.str()];
  if (!file) file = parse(sources.add(path, read()));
  return file.get();
}

}  // namespace cutec::sema
