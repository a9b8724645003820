#include <llvm/Support/TimeProfiler.h>

#include "frontend/stored_trees.h"
#include "sema/analysis.h"

namespace cutec::sema {

const ParsedFile* Workspace::load(const std::string& path, bool isLibrary) {
  const auto [entry, isNew] = byPath_.try_emplace(path, nullptr);
  if (!isNew) return entry->second;
  const std::optional<std::string> contents = provider.read(path);
  if (!contents) return nullptr;
  auto& file = byIdentity_[isLibrary ? path : provider.identity(path)];
  if (!file) {
    const llvm::TimeTraceScope trace("parse", path);
    const SourceFile& source = sources.add(path, *contents, isLibrary);
    if (isLibrary) file = loadTree(libraryTrees, source);
    if (!file) file = parse(source);
  }
  return entry->second = file.get();
}

void Workspace::forget(const std::string& path) {
  const ParsedFile* file = byPath_.lookup(path);
  byPath_.erase(path);
  if (!file) return;
  for (auto& entry : llvm::make_early_inc_range(byPath_))
    if (entry.second == file) byPath_.erase(entry.first());
  for (auto& entry : byIdentity_)
    if (entry.second.get() == file) entry.second.reset();
}

const ParsedFile* Workspace::parseAnnotation(llvm::StringRef text) {
  auto& file = byText_[text];
  if (!file) file = parse(addAnnotation(sources, text));
  return file.get();
}

}  // namespace cutec::sema
