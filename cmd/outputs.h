#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

#include "frontend/source.h"

namespace cutec::cmd {

struct Output {
  std::string path;
  std::string contents;
  // Whether a build system can know of it before the compile. If not, no depfile names it.
  bool isForeseen = true;
};

// A rule in Make's syntax that makes the outputs depend on every source that was read.
std::string depfileText(llvm::ArrayRef<Output> outputs, const Sources& sources);

// Replaces each file atomically, and none unless all could be written. It refuses to replace a
// source.
llvm::Error writeOutputs(llvm::ArrayRef<Output> outputs, const Sources& sources);

}  // namespace cutec::cmd
