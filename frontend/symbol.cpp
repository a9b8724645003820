#include "frontend/symbol.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/Allocator.h>

#include <mutex>

namespace cutec {

Symbol::Symbol(llvm::StringRef text) {
  static std::mutex mutex;
  static auto& names = *new llvm::StringSet<llvm::BumpPtrAllocator>;
  const std::scoped_lock lock(mutex);
  entry_ = &*names.insert(text).first;
}

}  // namespace cutec
