// A thread's accesses to memory, with their checks.
#pragma once

#include <cstring>

#include "runtime/sim/machine/ordering.h"

namespace cutec::sim {

// Bytes that are known to be in bounds.
struct Place {
  uint8_t* data;
  // A set bit for each bit that has been written. Null if all have, and always will have.
  uint8_t* defined;
  Space space;
  uint32_t offset = 0;  // For shared memory, with its block.
  Block* block = nullptr;
  uint64_t address = 0;  // For global memory.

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

// Reports the access. If the launch goes on, it gives bytes that stand in for those it missed.
[[gnu::cold]] Place failAccess(const Warp& warp, unsigned lane, Space space, uint64_t address,
                               Request request);

inline void resolveGeneric(Space& space, uint64_t& address) {
  if (space != Space::Generic) return;
  space = spaceOf(address);
  address -= windowBase(space);
  if (space == Space::Shared) space = Space::SharedCluster;
}

// The place has no data if the access is out of bounds or misaligned.
[[gnu::always_inline]] inline Place tryLocate(Warp& warp, unsigned lane, Space space,
                                              uint64_t address, Request request) {
  resolveGeneric(space, address);
  const Launch& launch = warp.cluster.launch;
  auto fits = [&](uint64_t offset, uint64_t size) {
    return offset <= size && request.size <= size - offset;
  };
  if (!(address & (request.alignment - 1))) {
    if (space == Space::Global) {
      if (!launch.memory.near(address)) [[unlikely]]
        address = launch.memory.resolve(address);
      const auto* allocation = launch.memory.find(address, request.size);
      if (allocation && !(request.writes && allocation->reachesGap(address, request.size))) {
        const uint64_t offset = GlobalMemory::offsetOf(address);
        return {&allocation->data[offset],
                allocation->defined ? &allocation->defined[offset] : nullptr,
                space,
                0,
                nullptr,
                address};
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
        return {&block->shared[offset], &block->sharedDefined[offset], Space::Shared, offset,
                block};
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
  return {};
}

// Reports `out-of-bounds` or `misaligned`, or finds the bytes.
[[gnu::always_inline]] inline Place locate(Warp& warp, unsigned lane, Space space, uint64_t address,
                                           Request request) {
  const Place place = tryLocate(warp, lane, space, address, request);
  return place.data ? place : failAccess(warp, lane, space, address, request);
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

// Reports an earlier ordinary write that an access through the asynchronous proxy may not see, or
// an earlier read that it may overtake. It comes before that access's `checkRace`.
void checkProxy(Warp& warp, const Place& place, uint32_t size, const Access& access);

// The array that the lane's instruction is meant for, or null.
inline const ptx::Array* arrayOf(const Warp& warp, unsigned lane) {
  return warp.kernel.code[warp.pcOf(lane)].arrays[0];
}

// LLVM may join accesses to neighbouring arrays, so one that has any byte in the array is within
// it.
inline bool misses(const ptx::Array* array, const Place& place, uint32_t size) {
  return array &&
         place.offset - reservedSharedBytes - array->offset + size - 1 >= array->bytes + size - 1;
}

// Reports a write that is outside the array. For a read that is, it gives the origin of its value,
// which is a fault only if it is used.
std::optional<uint32_t> checkOverrun(const Warp& warp, unsigned lane, const Place& place,
                                     uint32_t size, bool writes);
// Warns unless the byte is within the array, or a tensor that is laid over it. `access` is a noun.
void warnOfOverrun(const Warp& warp, unsigned lane, uint32_t pc, const ptx::Array& array,
                   uint32_t offset, std::string_view access);
// For an instruction that LLVM leaves as it is.
void checkWhollyWithin(const Warp& warp, unsigned lane, const Place& place, uint32_t size);

}  // namespace cutec::sim
