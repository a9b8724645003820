// The barrier objects in shared memory, on which asynchronous operations complete too.
#pragma once

#include "runtime/sim/machine/memory.h"

namespace cutec::sim {

class MBarrier {
 public:
  // The one at this address. It reports the lane if there is none.
  static MBarrier& find(Warp& warp, unsigned lane, const Address& address);
  static MBarrier& find(Warp& warp, unsigned lane, const Place& place);
  static constexpr Request request{8, 8, true};

  void initialize(Block& block, uint32_t offset, int64_t count);

  uint64_t phase() const { return phase_; }
  int64_t pending() const { return pending_; }
  // Whatever is added to this is seen by those that wait for the current phase.
  Clock& arriving() { return arriving_; }
  // The same, for what the lanes have done before an arrival.
  void release(Warp& warp, Mask lanes, Ordering ordering);
  // The lanes have seen a phase complete.
  void acquire(Warp& warp, Mask lanes, Ordering ordering) const;

  // If fewer are pending, it reports the lane at that instruction.
  void arrive(const Warp& warp, unsigned lane, uint32_t pc, int64_t count);
  // In this phase only.
  void expectArrivals(int64_t count) { pending_ += count; }
  // From every later phase.
  void drop(int64_t count) { expected_ -= count; }
  // Negative for bytes that have come.
  void expectBytes(int64_t bytes);

  // Starts an asynchronous operation of the lane that completes `bytes` on this barrier. Returns
  // the access that stands for what it does to shared memory until then.
  Access startAsync(Warp& warp, unsigned lane, Access::Kind kind, uint32_t bytes,
                    std::function<void()> finish);

  // Its block has exited. Reports an operation that no thread has waited for.
  void checkFinished() const;

  std::string describe() const;

 private:
  void advance();

  Block* block_ = nullptr;
  uint32_t offset_ = 0;
  int64_t expected_ = 0;
  int64_t pending_ = 0;
  int64_t pendingBytes_ = 0;
  uint64_t phase_ = 0;
  Clock arriving_;
  Clock completed_;
  // What threads of other blocks have released, if a narrow acquire is to miss that.
  Clock arrivingFromAfar_;
  Clock completedFromAfar_;
  std::optional<Agent> agent_;
  Access lastAsync_;
};

// For an instruction that has no other address.
Place locateBarrier(Warp& warp, unsigned lane, const Address& address);

// Calls `visit(barrier, lanes)` for each barrier that the lanes name, with those that name it.
template <class Visit>
void eachBarrier(Warp& warp, Mask lanes, const Address& address, Visit visit) {
  warp.requireDefined(address.base, lanes, "an address");
  while (lanes) {
    const unsigned first = firstLane(lanes);
    Mask same = 0;
    for (unsigned lane : LanesOf(lanes))
      same |= Mask{warp.value(address.base, lane) == warp.value(address.base, first)} << lane;
    lanes &= ~same;
    visit(MBarrier::find(warp, first, locateBarrier(warp, first, address)), same);
  }
}

}  // namespace cutec::sim
