#include <llvm/Support/TimeProfiler.h>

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
    file = parse(sources.add(path, *contents, isLibrary));
  }
  return entry->second = file.get();
}

const ParsedFile* Workspace::parseAnnotation(llvm::StringRef text) {
  auto& file = byText_[text];
  if (!file) file = parse(addAnnotation(sources, text));
  return file.get();
}

}  // namespace cutec::sema
