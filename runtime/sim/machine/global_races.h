// Finds races on global memory: in a cluster, between clusters, and with the kernels that a
// dependent launch overlaps.
#pragma once

#include <atomic>

#include "runtime/sim/machine/ordering.h"
#include "runtime/sim/machine/release_table.h"
#include "runtime/sim/machine/visits.h"

namespace cutec::sim {

// One launch's share. A kernel that touches more than `visits` runs on one core.
struct GlobalRaces {
  explicit GlobalRaces(const Launch& launch);

  const Kernel& kernel;
  // By the lowest bit of a cluster's id.
  const Dim3 clusterSizes[2];
  Visits visits;
  // What has been released to the device at each place.
  ReleaseTable<Clock> released;
  // All that came before some `fence.proxy.async`.
  Clock fenced;
  // Whether a block let the next kernel start before it had waited for the last one.
  std::atomic<bool> signalledEarly = false;
  std::atomic<bool> hasWaited = false;
  // Whether the host may have waited for it, unseen.
  bool mayBeOver = false;
};

// `griddepcontrol`, and the proxy fence that covers global memory.
void waitForEarlierKernels(Warp& warp, Mask lanes);
void signalLaterKernels(Warp& warp, Mask lanes);
void fenceGlobalProxy(Warp& warp, Mask lanes);

// Checks and records one instruction's accesses to global memory. Each part is added before the
// memory is touched, which then belongs to this host thread until the next part or `finish`.
class GlobalAccess {
 public:
  enum Path : uint8_t { Generic, AsyncProxy, NonCoherent };

  // `access` gives all but the lanes. An access that is made late has the clock of its issue.
  GlobalAccess(Warp& warp, const Access& access, Path path = Generic,
               const Clock* issued = nullptr);

  // For an atomic access, which is one only to the threads in its scope.
  void setScope(Scope scope) { run_.scope = scope; }

  // The bytes lie in one line.
  void add(unsigned lane, uint64_t address, uint32_t size) {
    if (address >> windowShift != ignoredWindow_) addWatched(lane, address, size);
  }
  // The part that was last added was a write that changed the memory.
  void changed(unsigned lane) { changed_ |= laneBit(lane); }
  void finish();

  // Adds any range, and calls `touch(offset, bytes)` for each part, which returns whether it
  // changed the memory.
  template <class Touch>
  void addRange(unsigned lane, uint64_t address, uint32_t size, Touch touch) {
    for (uint32_t done = 0, part = 0; done < size; done += part) {
      part = std::min<uint32_t>(size - done, lineBytes - (address + done) % lineBytes);
      add(lane, address + done, part);
      if (touch(done, part)) changed(lane);
      finish();
    }
  }
  void addRead(unsigned lane, uint64_t address, uint32_t size) {
    addRange(lane, address, size, [](uint32_t, uint32_t) { return false; });
  }

 private:
  void addWatched(unsigned lane, uint64_t address, uint32_t size);
  const Clock& knownTo(unsigned lane) const;
  std::optional<Conflict> conflictWith(const Visit& earlier, unsigned lane, Mask lanes) const;
  bool reliesOnSilentWrite(const Line& line, const Visit& write, unsigned lane) const;
  void compare(const Line& line, const Visit& earlier);
  void judge(const Visit& earlier, const Conflict& conflict, unsigned lane);
  void checkPath(const Visit& earlier, unsigned lane) const;
  void checkScope(const Visit& earlier) const;
  void checkEarlierKernels() const;
  void compareWithEarlierKernel(const GlobalRaces& launch, const Visit& earlier) const;
  void record(Line& line);
  void report(Verdict verdict, unsigned lane, const Visit& earlier, std::string_view problem,
              std::string_view reason) const;
  // In the line.
  unsigned firstByteOf(unsigned lane) const;
  unsigned bytesOfLane() const { return run_.laneBytes ? run_.laneBytes : run_.end - run_.first; }

  Warp& warp_;
  const Launch& launch_;
  const Path path_;
  const Clock* const issued_;
  uint64_t ignoredWindow_ = ~uint64_t{0};
  const Visits::Table* table_ = nullptr;  // The last that was looked up.

  // The parts that have not been checked, if it has lanes.
  Visit run_;
  uint64_t line_ = 0;  // Its address.
  Mask changed_ = 0;
  Visits::Page* page_ = nullptr;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace cutec::sim
