// Remembers the accesses to one block's shared or tensor memory, to find those that conflict.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "runtime/sim/machine/clock.h"

namespace cutec::sim {

struct Access {
  enum Kind : uint8_t { Read, AtomicRead, AsyncRead, Write, AtomicWrite, AsyncWrite };

  Mask lanes = 0;  // None, for no access.
  uint32_t time = 0;
  uint32_t pc : 29 = 0;
  Kind kind : 3 = Read;
  // Whose time it is: the warp, or for an asynchronous access its stream.
  uint16_t agent = 0;
  // The index in the cluster of the warp that issued it.
  uint16_t warp = 0;

  bool writes() const { return kind >= Write; }
  bool isAtomic() const { return kind == AtomicRead || kind == AtomicWrite; }
  bool isAsync() const { return kind == AsyncRead || kind == AsyncWrite; }
  Mask unseenIn(const Times& times) const { return times.unseen(agent, lanes, time); }
  Access narrowed(Mask some) const {
    Access access = *this;
    access.lanes = some;
    return access;
  }
  // Such as "atomic read".
  const char* name() const;
};

// An earlier access, narrowed to the lanes that have only this order before a later one.
struct Conflict {
  Access earlier;
  Order order;
};

// Null if the manual orders them. `timesAt(order)` is what the later one knows of the earlier's
// cluster.
template <class TimesAt>
std::optional<Conflict> findConflict(const Access& earlier, const Access& access, TimesAt timesAt) {
  if (!earlier.unseenIn(timesAt(Order::Promised))) return std::nullopt;
  const Times& over = timesAt(Order::Timing);
  // A warp's loads leave together, so one lane may hand their memory back to an asynchronous copy.
  if (earlier.kind == Access::Read && access.kind == Access::AsyncWrite &&
      earlier.agent != access.warp &&
      over.unseen(earlier.agent, allLanes, earlier.time) != allLanes)
    return Conflict{earlier, Order::Timing};
  if (const Mask lanes = earlier.unseenIn(over))
    return Conflict{earlier.narrowed(lanes), Order::None};
  if (const Mask lanes = earlier.unseenIn(timesAt(Order::Hardware)))
    return Conflict{earlier.narrowed(lanes), Order::Timing};
  return Conflict{earlier.narrowed(earlier.unseenIn(timesAt(Order::Promised))), Order::Hardware};
}

// It keeps the last write of each location, and every access since that a later one could race
// with.
class RaceDetector {
 public:
  void reset(uint32_t bytes);

  // Records one lane's access, and returns its conflicts, which last until the next call. The
  // offset is a multiple of the size's lowest set bit, or of 16.
  //
  // A write that stores what is there already is harmless. For an asynchronous write, `content`
  // names the source of the data instead.
  const std::vector<Conflict>& record(uint32_t offset, uint32_t size, const Access& access,
                                      const Clock& known, bool sameValue, uint32_t content);

  // A short cut for most reads. If it is false, `record` must be asked.
  bool recordOrderedRead(uint32_t offset, uint32_t size, const Access& access, const Clock& known) {
    Page& page = pages_[offset >> pageShift];
    if (size >> page.cellShift == 0 || size > 1U << coarsestShift) return false;
    Cell* cell = &page.cells[(offset % (1U << pageShift)) >> page.cellShift];
    for (Cell* end = cell + (size >> page.cellShift); cell != end; ++cell) {
      if (cell->write.isAtomic() || cell->write.unseenIn(known.own())) return false;
      addRead(*cell, access, known);
    }
    return true;
  }

  // False if no thread has itself written anywhere near the offset.
  bool hasOrdinaryWrite(uint32_t offset) const {
    return pages_[offset >> pageShift].hasOrdinaryWrite;
  }

  // Calls `visit` with the last write of each location in the range, and perhaps with its reads.
  template <class Visit>
  void eachEarlier(uint32_t offset, uint32_t size, bool withReads, Visit visit) const {
    for (uint32_t at = offset; at < offset + size;) {
      const Page& page = pages_[at >> pageShift];
      const uint32_t inPage = at % (1U << pageShift);
      at += page.cells.empty() ? (1U << pageShift) - inPage : 1U << page.cellShift;
      if (page.cells.empty()) continue;
      const Cell& cell = page.cells[inPage >> page.cellShift];
      if (cell.write.lanes) visit(cell.write);
      if (withReads) cell.eachOther(visit);
    }
  }

 private:
  static constexpr unsigned readSlots = 4;
  static constexpr unsigned pageShift = 8;
  static constexpr unsigned coarsestShift = 4;

  struct Cell {
    Access write;
    Access reads[readSlots];
    // The accesses that lost their place to one that is not known to follow them.
    std::vector<Access> displaced;
    uint32_t content = 0;
    // Several threads stored this value, so a reader may rely on any one of them. They are among
    // the displaced.
    bool manyWriters = false;
    bool hasPlainReads = false;

    template <class Visit>
    void eachOther(Visit visit) const {
      for (const Access& read : reads)
        if (read.lanes) visit(read);
      std::ranges::for_each(displaced, visit);
    }
  };

  // Its cells are as large as the smallest access to it so far.
  struct Page {
    unsigned cellShift = coarsestShift + 1;
    bool hasOrdinaryWrite = false;
    std::vector<Cell> cells;
  };

  static void refine(Page& page, unsigned cellShift);
  static void displace(Cell& cell, const Access& earlier, const Access& access, const Clock& known);

  static void addRead(Cell& cell, const Access& access, const Clock& known) {
    cell.hasPlainReads |= !access.isAtomic();
    Access& slot = cell.reads[access.agent % readSlots];
    if (slot.time == access.time && slot.agent == access.agent && slot.pc == access.pc) {
      slot.lanes |= access.lanes;
      return;
    }
    // The warps of a warpgroup share an agent, and one may be behind.
    if (slot.agent == access.agent && slot.time > access.time && !(access.lanes & ~slot.lanes))
      return;
    if (slot.lanes & (slot.agent == access.agent ? ~access.lanes : allLanes))
      displace(cell, slot, access, known);
    slot = access;
  }

  void recordWrite(Cell& cell, const Access& access, const Clock& known, bool sameValue,
                   uint32_t content);
  static void addWriter(Cell& cell, const Access& access, const Clock& known);
  void compareWithWriters(const Cell& cell, const Access& read, const Clock& known);
  void addConflict(const Conflict& conflict);
  void compare(const Access& earlier, const Access& access, const Clock& known);

  std::vector<Page> pages_;
  std::vector<Conflict> conflicts_;
};

}  // namespace cutec::sim
