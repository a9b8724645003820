// What the bulk copies out of shared memory share.
#pragma once

#include <span>

#include "runtime/sim/instructions/atomic.h"
#include "runtime/sim/machine/memory.h"

namespace cutec::sim {

// Starts one store for all these lanes, in their bulk groups. It reads `from` when a wait for its
// reads demands that, and gives those bytes to `write` only when a full wait does.
void startBulkStore(Warp& warp, Mask lanes, const Place& from, uint32_t bytes,
                    std::function<void(std::span<const uint8_t>)> write);

struct Reduction {
  Combination operation;
  Type type;
  bool flushes;
};

// Writes the data at byte `at` of `to`, or combines it with what is there.
void storeInto(const Place& to, uint32_t at, std::span<const uint8_t> data);
void reduceInto(const Warp& warp, uint32_t pc, unsigned lane, const Reduction& reduction,
                const Place& to, uint32_t at, std::span<const uint8_t> data);

}  // namespace cutec::sim
