// What the bulk copies out of shared memory share.
#pragma once

#include <span>

#include "runtime/sim/instructions/atomic.h"
#include "runtime/sim/machine/memory.h"

namespace cutec::sim {

struct Reduction {
  Combination operation;
  Type type;
  bool flushes;
};

// Combines the data with what is there.
void reduceInto(const Warp& warp, uint32_t pc, unsigned lane, const Reduction& reduction,
                const Place& to, std::span<const uint8_t> data);

// Makes a store's writes to global memory, as the thread that issued it.
struct BulkWriter {
  // At byte `at` of `to`.
  void store(const Place& to, uint32_t at, std::span<const uint8_t> data) const;
  void reduce(const Reduction& reduction, const Place& to, std::span<const uint8_t> data) const;

  Warp& warp;
  Access access;
  Clock issued;
};

// Starts one store for all these lanes, in their bulk groups. It reads `from` when a wait for its
// reads demands that, and gives those bytes to `write` only when a full wait does.
void startBulkStore(Warp& warp, Mask lanes, const Place& from, uint32_t bytes,
                    std::function<void(const BulkWriter&, std::span<const uint8_t>)> write);

}  // namespace cutec::sim
