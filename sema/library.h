#pragma once

#include "sema/analysis.h"

namespace cutec::sema {

// The folders that hold stdlib's top-level modules. No import can name the second as a package.
inline std::vector<std::string> libraryRoots(const Options& options) {
  return {options.libraryDirectory, options.libraryDirectory + "/python3.12"};
}

}  // namespace cutec::sema
