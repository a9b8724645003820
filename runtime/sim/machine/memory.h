// A thread's accesses to memory, with their checks.
#pragma once

#include <cstring>

#include "runtime/sim/machine/cluster.h"

namespace cutec::sim {

// Bytes that are known to be in bounds.
struct Place {
  uint8_t* data;
  // A set bit for each bit that has been written. Null if all have, and always will have.
  uint8_t* defined;
  Space space;
  Block* block = nullptr;  // For shared memory, with the offset in it.
  uint32_t offset = 0;

  // Of at most 8 bytes.
  uint64_t load(unsigned at, unsigned size) const { return bytesAt(data + at, size); }
  uint64_t undefinedBits(unsigned at, unsigned size) const {
    return defined ? ~bytesAt(defined + at, size) & lowBits(8 * size) : 0;
  }
  void store(unsigned at, unsigned size, uint64_t value, uint64_t undefined = 0) const {
    const uint64_t definedBits = ~undefined;
    std::memcpy(data + at, &value, size);
    if (defined) std::memcpy(defined + at, &definedBits, size);
  }

 private:
  static uint64_t bytesAt(const uint8_t* bytes, unsigned size) {
    uint64_t value = 0;
    std::memcpy(&value, bytes, size);
    return value;
  }
};

// What an instruction asks of an address.
struct Request {
  uint32_t size;
  uint32_t alignment;  // A power of two.
  bool writes;
};

[[noreturn]] void failAccess(const Warp& warp, unsigned lane, Space space, uint64_t address,
                             Request request);

// Reports `out-of-bounds` or `misaligned`, or finds the bytes.
[[gnu::always_inline]] inline Place locate(Warp& warp, unsigned lane, Space space, uint64_t address,
                                           Request request) {
  if (space == Space::Generic) {
    space = spaceOf(address);
    address -= windowBase(space);
    if (space == Space::Shared) space = Space::SharedCluster;
  }
  const Launch& launch = warp.cluster.launch;
  auto fits = [&](uint64_t offset, uint64_t size) {
    return offset <= size && request.size <= size - offset;
  };
  if (!(address & (request.alignment - 1))) {
    if (space == Space::Global) {
      if (const auto* allocation = launch.memory.find(address, request.size)) {
        const uint64_t offset = GlobalMemory::offsetOf(address);
        return {&allocation->data[offset],
                allocation->defined ? &allocation->defined[offset] : nullptr, space};
      }
    } else if (space == Space::Shared || space == Space::SharedCluster) {
      const uint64_t rank = address >> rankShift;
      const uint32_t offset = address & lowBits(rankShift);
      Block* block = space == Space::Shared && (rank == 0 || rank == warp.block.rank) ? &warp.block
                     : space == Space::SharedCluster && rank < warp.cluster.blocks.size()
                         ? warp.cluster.blocks[rank].get()
                         : nullptr;
      if (block && block->liveWarps && offset >= reservedSharedBytes &&
          fits(offset, block->shared.size()))
        return {&block->shared[offset], &block->sharedDefined[offset], Space::Shared, block,
                offset};
    } else if (space == Space::Local) {
      uint8_t* frame = warp.local(lane);
      const uint32_t size = warp.kernel.localBytes;
      if (fits(address, size)) return {frame + address, frame + size + address, space};
    } else if (!request.writes) {
      const auto& bytes = space == Space::Param ? launch.parameters : *warp.kernel.constMemory;
      if (fits(address, bytes.size()))
        return {const_cast<uint8_t*>(&bytes[address]), nullptr, space};
    }
  }
  failAccess(warp, lane, space, address, request);
}

// The caller has required the base to be defined.
inline uint64_t effectiveAddress(const Warp& warp, const Address& address, unsigned lane) {
  return (warp.values(address.base)[lane] + address.offset) & lowBits(address.base.bits);
}

Place locate(Warp& warp, unsigned lane, const Address& address, Request request);

// It also reports an address that is not in shared memory.
Place locateShared(Warp& warp, unsigned lane, const Address& address, Request request);
// The same offset in the shared memory of the block with this rank.
Place inBlock(Warp& warp, unsigned lane, unsigned rank, const Place& place, Request request);

// An access that the lane makes now.
inline Access accessBy(const Warp& warp, unsigned lane, Access::Kind kind) {
  const auto agent = static_cast<uint16_t>(warp.agent);
  return {laneBit(lane), warp.clocks().now(), warp.pcOf(lane), kind, agent, agent};
}

// Reports a `data-race`, or records the access. The place is in shared memory.
void checkRace(const Warp& warp, const Place& place, uint32_t size, const Access& access,
               bool sameValue = false, uint32_t content = 0);

// How an access takes part in synchronisation.
struct Ordering {
  bool atomic = false;
  bool acquires = false;
  bool releases = false;
};

// Passes on what the lanes know to those that later acquire the same place, and the reverse. With
// a fence anywhere in the kernel, relaxed accesses do so too.
void synchronizeThrough(Warp& warp, Mask lanes, const Address& address, Request request,
                        Ordering ordering, bool reads);

}  // namespace cutec::sim
