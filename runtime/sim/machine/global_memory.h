// The device's address space, and its allocations.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <memory>
#include <vector>

#include "runtime/sim/host_copies.h"
#include "runtime/sim/ptx/types.h"

namespace cutec::sim {

// Generic addresses are cut into windows: one for each state space, and one for each allocation.
// So a stray address is far from every other allocation, and no host address is a valid one.
inline constexpr unsigned windowShift = 38;

constexpr uint64_t windowBase(Space space) {
  if (space == Space::Global || space == Space::Generic) return 0;
  if (space == Space::SharedCluster) space = Space::Shared;
  return static_cast<uint64_t>(space) << windowShift;
}

// Of a generic address.
constexpr Space spaceOf(uint64_t address) {
  const uint64_t window = address >> windowShift;
  const bool special = window >= static_cast<uint64_t>(Space::Shared) &&
                       window <= static_cast<uint64_t>(Space::Param);
  return special ? static_cast<Space>(window) : Space::Global;
}

struct Free {
  void operator()(void* data) const { std::free(data); }
};

// An array of zeros, whose pages cost nothing until they are touched. Null if there is no room.
template <class T>
using LazyArray = std::unique_ptr<T[], Free>;

template <class T>
LazyArray<T> makeLazyArray(size_t count) {
  return LazyArray<T>(static_cast<T*>(std::calloc(count + 1, sizeof(T))));
}

class GlobalMemory {
 public:
  struct Allocation {
    // Its bytes are those from `start` up to `size`.
    uint64_t size = 0;
    LazyArray<uint8_t> data;  // Null once it is freed.
    // A set bit for each bit of `data` that has been written. Null if all have.
    LazyArray<uint8_t> defined;
    uint64_t start = 0;
    // What lies between a strided tensor's elements, by address and in order.
    std::vector<ByteRange> gaps;

    bool reachesGap(uint64_t address, uint64_t bytes) const {
      const auto next = std::ranges::upper_bound(gaps, address, {}, &ByteRange::second);
      return next != gaps.end() && next->first < address + bytes;
    }
  };

  // Host memory that has a copy here, `shift` bytes on.
  struct HostWindow {
    ByteRange range;
    uint64_t shift;
  };
  std::vector<HostWindow> hostWindows;
  // The copy's address for one of those, and any other as it is.
  uint64_t resolve(uint64_t address) const;

  // 0 if there is no room.
  uint64_t allocate(uint64_t size, uint64_t misalignment = 0);
  bool free(uint64_t address);
  // One in each allocation that has not been freed.
  std::vector<uint64_t> addresses() const;

  // The contents of every allocation. None may be made or freed before they are restored.
  using Snapshot = std::vector<std::vector<uint8_t>>;
  Snapshot save() const;
  void restore(const Snapshot& snapshot);

  // These are false unless the range lies in one allocation.
  bool write(uint64_t address, const void* source, uint64_t size);
  bool fill(uint64_t address, const void* pattern, uint64_t patternSize, uint64_t count);
  bool read(void* destination, uint64_t address, uint64_t size) const;
  bool copy(uint64_t destination, uint64_t source, uint64_t size);
  bool markUnwritten(uint64_t address, uint64_t size);
  // The runs of bytes in the range that are wholly unwritten.
  std::vector<ByteRange> unwrittenIn(uint64_t address, uint64_t size) const;
  // Kernels may not write these parts of the allocation, and find them unwritten.
  void setGaps(uint64_t address, std::vector<ByteRange> gaps);

  // The allocation in the address's window, even if it is freed or the address is outside it.
  const Allocation* near(uint64_t address) const {
    const uint64_t index = (address >> windowShift) - firstWindow;
    return index < allocations_.size() ? &allocations_[index] : nullptr;
  }

  // From the start of that allocation; it wraps for an address before the start.
  static uint64_t offsetOf(uint64_t address) { return (address & lowBits(windowShift)) - margin; }

  const Allocation* find(uint64_t address, uint64_t size) const {
    const Allocation* allocation = near(address);
    const uint64_t offset = offsetOf(address);
    const bool inside = allocation && allocation->data && offset >= allocation->start &&
                        offset <= allocation->size && size <= allocation->size - offset;
    return inside ? allocation : nullptr;
  }

 private:
  static constexpr uint64_t firstWindow = 1024;
  static constexpr uint64_t margin = uint64_t{1} << (windowShift - 2);

  static uint64_t addressOf(size_t index) {
    return ((firstWindow + index) << windowShift) + margin;
  }
  // Calls `visit(bytes, size)` for each array of each allocation.
  void eachArray(auto visit) const;

  // Marks the range as written, and returns its bytes or null.
  uint8_t* define(uint64_t address, uint64_t size);

  std::vector<Allocation> allocations_;
  std::deque<size_t> freed_;
};

}  // namespace cutec::sim
