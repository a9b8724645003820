// The trees of files that were parsed ahead of time. Loading one is much quicker than parsing.
#pragma once

#include "frontend/parse.h"

namespace cutec {

// Parses the files, and leaves out those that have a diagnostic. Only this version of the compiler
// can read the result.
std::string storeTrees(const Sources& sources);

// What `parse` would give, or null if `store` has no sound tree for the file's text. The tree
// refers to `store`.
std::unique_ptr<ParsedFile> loadTree(llvm::StringRef store, const SourceFile& file);

}  // namespace cutec
