// Threads for the compiler's stages, which all recurse deeply.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstddef>

namespace cutec {

// With less stack than this, the evaluator meets `limit` before the stated limits.
inline constexpr unsigned stackBytes = 256U << 20;

// Calls `work` with each number below `count`, on as many cores as there are. The calling thread
// starts with 0.
void inParallel(size_t count, llvm::function_ref<void(size_t)> work);

}  // namespace cutec
