// The options of ptxas that a user may give. They change only how fast the code is.
#pragma once

#include <llvm/Support/Error.h>

#include <map>
#include <string>

namespace cutec {

// Each value by its option's long name. A flag's is empty.
using PtxasOptions = std::map<std::string, std::string>;

// Reads options as ptxas spells them, between spaces or commas. A later one replaces an earlier.
llvm::Error addPtxasOptions(llvm::StringRef text, PtxasOptions& options);

}  // namespace cutec
