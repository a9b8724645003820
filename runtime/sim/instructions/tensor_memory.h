// A block's tensor memory: 128 lanes of 512 columns of words, of which it allocates columns.
#pragma once

#include "runtime/sim/instructions/instructions.h"
#include "runtime/sim/machine/memory.h"

namespace cutec::sim {

inline constexpr unsigned tmemLanes = 128;
// No instruction tells apart the lanes of a band.
inline constexpr unsigned bandLanes = 16;

struct TmemAddress {
  explicit TmemAddress(uint32_t bits) : lane(bits >> 16), column(bits & 0xffff) {}

  unsigned lane;
  unsigned column;
};

struct TmemWord {
  uint32_t value = 0;
  uint32_t defined = 0;  // A set bit for each bit that has been written.
};

struct TmemRegion {
  static constexpr Mask allBands = 0xff;

  Mask bands;
  unsigned firstColumn;
  unsigned columns;
};

// The words of a region. `view[lane][column]` counts columns from the region's first.
struct TmemView {
  TmemWord* operator[](unsigned lane) const { return words + lane * pitch; }

  TmemWord* words;
  size_t pitch;
};

// The kinds of access. The tensor core's own take turns as atomics do, in the order of issue.
struct TmemAccess {
  static constexpr Access::Kind load = Access::Read, store = Access::AsyncWrite;
  static constexpr Access::Kind coreRead = Access::AtomicRead, coreWrite = Access::AtomicWrite;
  static constexpr Access::Kind deallocation = Access::Write;
};

// Reports `out-of-bounds` or `data-race`, or records the access, which `warp` has issued.
TmemView accessTmem(Warp& warp, Block& block, TmemRegion region, const Access& access);

// A warp's asynchronous operations of one kind. Each has its effect when it starts; until the
// clocks say that it has finished, whatever could tell the difference is a race.
class TmemStream : public State {
 public:
  Access start(Warp& warp, Mask lanes, Access::Kind kind);
  // Adds all that the lanes have started.
  void finish(Mask lanes, Clock& clock) const {
    if (agent_) clock.add(*agent_, lanes, time_);
  }
  // The agent whose times say that a stream's operations have been issued, if not finished.
  static Agent issuerOf(const Access& access) { return access.agent + 1; }

 private:
  std::optional<Agent> agent_;
  uint32_t time_ = 0;
};

struct TmemLoads : TmemStream {};
struct TmemStores : TmemStream {};

// `tcgen05.fence::before_thread_sync`, or a commit; and `tcgen05.fence::after_thread_sync`.
void fenceBeforeSync(Warp& warp, Mask lanes);
void fenceAfterSync(Warp& warp, Mask lanes);

// Reads `.cta_group::N`.
inline unsigned takeBlockCount(Decoder& d) {
  return 1 + d.requireOneOf({"cta_group::1", "cta_group::2"});
}

// The rank of the first of the blocks that work together. It reports the lane if one is missing.
unsigned firstOfGroup(const Warp& warp, unsigned lane, unsigned blocks);

}  // namespace cutec::sim
