#include "frontend/symbol.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Allocator.h>

#include <array>
#include <mutex>

namespace cutec {

Symbol::Symbol(llvm::StringRef text) {
  static std::mutex mutex;
  static auto& names = *new llvm::StringMap<std::nullopt_t, llvm::BumpPtrAllocator>;
  // Most names are met again, and then threads need not wait for one another.
  thread_local std::array<const Entry*, 4096> recent{};
  const uint32_t hash = llvm::StringMapImpl::hash(text);
  const Entry*& known = recent[hash % recent.size()];
  if (!known || known->getKey() != text) {
    const std::scoped_lock lock(mutex);
    known = &*names.try_emplace_with_hash(text, hash).first;
  }
  entry_ = known;
}

}  // namespace cutec
