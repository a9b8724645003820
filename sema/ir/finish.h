// Turns the IR that the evaluator built into what codegen reads.
#pragma once

#include "frontend/diagnostic_code.h"
#include "sema/ir/builder.h"

namespace cutec::ir {

// A program's IR cannot be finished: it unrolls past the size limit, a kernel's parameters or
// shared memory do not fit, or unrolling shows an index or a check to be wrong.
struct FinishError {
  Span span;
  std::string message;
  DiagnosticCode code = "limit";
};
// What did not stop it.
using FinishWarnings = std::vector<FinishError>;

// Finds an ended kernel's `dynamicSharedOffset` and `sharedBytes`, or the allocation that passes
// `capacity`.
std::optional<FinishError> layOutSharedMemory(Function& kernel, uint64_t capacity);

// Rewrites an ended entry and its kernels, each of which has one Launch, in place. After an error
// they are of no further use. It
// - gives each Shared op its offset;
// - unrolls every `full` loop, and every constant-trip loop whose index reaches a Register pointer
//   or a vector's lane; folds constant branches; and removes what is unused;
// - pipelines the loops that ask for it, and packs the ops that are marked for pairing;
// - turns into values each stack slot that is only loaded and stored, at constant offsets;
// - moves a kernel's Checked ops to the entry when they depend only on the entry's values, and
//   otherwise makes them wrap;
// - moves a kernel's Checks before its Launch when the entry can compute their operands, and leaves
//   the others for the simulator;
// - makes each entry value that a kernel uses one of its parameters, with the same facts, and an
//   argument of its Launch;
// - makes a Launch's sharedBytes the kernel's whole need, given the launch-sized area asked for;
// - splits the entry's vectors into scalars.
std::optional<FinishError> finishEntry(Builder& builder, Function& entry,
                                       FinishWarnings* warnings = nullptr);

// Makes equal kernels one, and names the kernels, for entries that will share a cubin. A name that
// lacks the word "kernel" gains it. An export's kernels gain its name, unless they have it, and its
// constants.
void linkKernels(llvm::ArrayRef<Function*> entries, bool areExports = false);

// The text's letters and digits, with `_` for each other character.
std::string identifierCharacters(llvm::StringRef text);

}  // namespace cutec::ir
