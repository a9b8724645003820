#pragma once

#include <llvm/Support/Allocator.h>

#include <vector>

#include "sema/python/value.h"

namespace cutec::sema {

// Owns every object of one analysis. Nothing is freed before it ends.
class Heap {
 public:
  Heap() = default;
  Heap(const Heap&) = delete;
  ~Heap() {
    for (auto [object, destroy] : llvm::reverse(destructors_)) destroy(object);
  }

  template <class T, class... Arguments>
  T* make(uint32_t birth, Arguments&&... arguments) {
    T* object = new (arena_.Allocate<T>()) T(std::forward<Arguments>(arguments)...);
    object->kind = T::objectKind;
    object->birth = birth;
    if constexpr (!std::is_trivially_destructible_v<T>)
      destructors_.emplace_back(object, [](void* dead) { static_cast<T*>(dead)->~T(); });
    return object;
  }

  llvm::BumpPtrAllocator& arena() { return arena_; }

 private:
  llvm::BumpPtrAllocator arena_;
  std::vector<std::pair<void*, void (*)(void*)>> destructors_;
};

}  // namespace cutec::sema
