#include "cmd/extensions.h"

#include <llvm/Support/FileSystem.h>

namespace cutec::cmd {

bool holdsExtension(const std::string& folder) {
  std::error_code error;
  for (llvm::sys::fs::recursive_directory_iterator entry(folder, error, /*follow_symlinks=*/false),
       end;
       entry != end && !error; entry.increment(error)) {
    if (llvm::StringRef(entry->path()).ends_with(".so")) return true;
    if (entry.level() == 1) entry.no_push();
  }
  return false;
}

}  // namespace cutec::cmd
