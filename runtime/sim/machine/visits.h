// What one launch has done to global memory. A record stands for a run of lanes, so the memory that
// they take is in proportion to the data that is touched.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <span>

#include "runtime/sim/machine/global_memory.h"
#include "runtime/sim/machine/races.h"

namespace cutec::sim {

inline constexpr unsigned lineBytes = 128;

// An access to some bytes of one line.
struct Visit {
  Access access;
  uint32_t cluster = 0;
  uint8_t first = 0;
  uint8_t end = 0;
  // Its lanes follow one another, with this many bytes each. With 0, each lane has all the bytes.
  uint8_t laneBytes = 0;
  // It stored what was there already, so it races only with a write that changes that.
  bool isSilent : 1 = false;
  // Another lane of its warp had read these bytes, with nothing between.
  bool overtakes : 1 = false;
  // Its block had let the next kernel start.
  bool isLate : 1 = false;
  // An atomic access is one only to the threads in this.
  Scope scope : 2 = Scope::Device;

  bool overlaps(const Visit& other) const { return first < other.end && other.first < end; }
  bool covers(const Visit& other) const { return first <= other.first && other.end <= end; }
  // Those that reach any byte from `from` up to `to`, of which there is one.
  Mask lanesAt(unsigned from, unsigned to) const;
};

struct Line {
  // The writes that changed it, unless they were atomic.
  std::vector<Visit> writes;
  // The other accesses since, of which the first `plainCount` are not atomic.
  std::vector<Visit> others;
  uint32_t plainCount = 0;
  // The words of which enough atomic writes are kept.
  Mask saturated = 0;
  bool hasAtomicWrites = false;
  bool hasNarrowAtomics = false;
  bool forgotSilentWrite = false;

  std::span<const Visit> plainOthers() const { return {others.data(), plainCount}; }
  // It takes the place of the accesses that it covers.
  void addWrite(const Visit& visit);
  // Unless clusters can be ordered, the accesses of any two stand for those of all.
  void addOther(const Visit& visit, bool ordersClusters);
};

class Visits {
 public:
  struct Page {
    static constexpr unsigned bytes = 32 * lineBytes;
    std::mutex mutex;
    Line lines[bytes / lineBytes];
  };

  // Of one allocation.
  struct Table {
    uint64_t address;
    uint64_t bytes;
    LazyArray<Page*> pages;
    bool mayBeWritten;
  };

  // Before the launch starts: accesses to the allocation near this address are to be recorded.
  void watch(const GlobalMemory& memory, uint64_t address, bool mayBeWritten);
  // Null unless the address is near an allocation that is watched.
  const Table* tableOf(uint64_t address) const;

  // Null if the address is outside the allocation.
  Page* pageOf(const Table& table, uint64_t address);
  // Once the launch has ended. Null if nothing is recorded.
  const Line* lineAt(uint64_t address) const;
  // Likewise. Calls `visit(address, line)`, in order of address.
  void eachLine(const std::function<void(uint64_t, const Line&)>& visit) const;

 private:
  std::map<uint64_t, Table> tables_;  // By window.
  std::mutex mutex_;
  std::deque<Page> pages_;
};

}  // namespace cutec::sim
