// Which of a loop's ops fetch its data, and so can run some iterations ahead of the others.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "sema/ir/builder.h"

namespace cutec::ir {

// Thrown to say why a loop cannot be pipelined.
struct Obstacle {
  Span span;
  const char* reason;
};

// The fetch is the asynchronous copies from global to shared memory, what tells of their progress,
// and the waits for their buffers to be free. Ops with no lasting effect belong to neither side.
struct Fetch {
  llvm::DenseSet<const Op*> ops;
  // Those of `ops` that the rest runs too.
  llvm::DenseSet<const Op*> repeated;
  std::vector<const Op*> copies;
  // Those of `ops` that close a group of copies. Each iteration runs all of them.
  std::vector<const Op*> commits;
  // For each value that the loop carries, whether the fetch needs it.
  llvm::SmallVector<bool> carries;
  // If not null, a barrier that each iteration passes before it reads shared memory. The fetch goes
  // right after it, and otherwise first.
  const Op* after = nullptr;
  // Whether a buffer that the iteration before used is sure to be free when the fetch writes it.
  bool freesAtOnce = false;
  // If not null, a use of shared memory that other threads may not have finished as the loop
  // starts.
  const Op* earlierUse = nullptr;
};

Fetch findFetch(const Op& loop);

// Whether it waits until only some of the newest groups of copies are unfinished.
bool awaitsGroups(const Op& op);

// After how many iterations a copy writes to the same place again, if that is sure to be at most
// `most`. It adds nothing to the builder's block.
std::optional<unsigned> bufferCount(Builder& builder, const Op& loop, const Fetch& fetch,
                                    unsigned most);

}  // namespace cutec::ir
