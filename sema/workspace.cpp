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
  const llvm::TimeTraceScope trace("parse", path);
  if (skims && !isLibrary) {
    planSkim(*loaded);
    return loaded->skimmed.get().get();
  }
  if (!loaded->whole && isLibrary) loaded->whole = loadTree(libraryTrees, *loaded->source);
  if (!loaded->whole) loaded->whole = parse(*loaded->source);
  return loaded->whole.get();
}

void Workspace::planSkim(Loaded& loaded) {
  if (!loaded.skimmed.valid())
    loaded.skimmed = std::async(std::launch::deferred, skim, std::cref(*loaded.source));
}

bool Workspace::readAhead(const std::string& path) {
  Loaded* loaded = read(path, /*isLibrary=*/false);
  if (loaded && !loaded->skimmed.valid()) {
    planSkim(*loaded);
    skimmer_.add([skimmed = loaded->skimmed] { skimmed.wait(); });
  }
  return loaded;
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
