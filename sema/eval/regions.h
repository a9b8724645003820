// Run-time branches and loops. Each carries whatever its body writes.
#pragma once

#include "sema/eval/walk.h"

namespace cutec::sema {

// Past this depth, a branch on an unknown is not entered, and all that it writes is unknown.
inline constexpr unsigned maxUnknownBranchDepth = 5;

// The construct that opens a region.
struct RegionSite {
  Span span;
  // Null when library code opens it.
  Frame* frame = nullptr;
  // Lets a `for` loop remember what it carried.
  const ast::Node* node = nullptr;
};

// Both arms give a value, or both give Unbound. Returns the one that `condition` chooses, and
// reports `dependent-type` if their types differ.
Value branchRegion(Evaluator& ev, const RegionSite& site, ir::Value* condition,
                   llvm::function_ref<Value()> then, llvm::function_ref<Value()> otherwise);

void forRegion(Evaluator& ev, const RegionSite& site, const Range& range,
               llvm::function_ref<void(Value index)> body);

// `test` gives a condition. With a memory, the site must have a frame.
void whileRegion(Evaluator& ev, const RegionSite& site, llvm::function_ref<Value()> test,
                 llvm::function_ref<void()> body, LoopMemory* memory = nullptr);

// Reports `early-exit` unless the statements of a region ran to their end.
void checkNoExit(Evaluator& ev, Flow flow);

// `then()` or `otherwise()`, by a condition that is static, dynamic or unknown.
Value choose(Evaluator& ev, const RegionSite& site, Value condition,
             llvm::function_ref<Value()> then, llvm::function_ref<Value()> otherwise);
Flow branch(Evaluator& ev, const RegionSite& site, Value condition, llvm::function_ref<Flow()> then,
            llvm::function_ref<Flow()> otherwise);

}  // namespace cutec::sema
