// Finds accesses to one block's shared memory that conflict and that nothing orders.
#pragma once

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
};

// It keeps the last write and a few reads of each location. What it forgets can hide a race, but
// never make one up.
class RaceDetector {
 public:
  void reset(uint32_t bytes);

  // Records one lane's access, and returns an earlier one that races with it. The offset is a
  // multiple of the size's lowest set bit, or of 16.
  //
  // A write that stores what is there already is harmless. For an asynchronous write, `content`
  // names the source of the data instead.
  std::optional<Access> record(uint32_t offset, uint32_t size, const Access& access,
                               const Clock& known, bool sameValue, uint32_t content);

  // An ordinary write to these bytes that is the last one there, and is not in the clock.
  std::optional<Access> unseenWrite(uint32_t offset, uint32_t size, const Clock& known) const;

  // A plain access that is not in the clock, by a warp outside `first` to `first + count`.
  std::optional<Access> unseenVisit(Agent first, unsigned count, const Clock& known) const;

  // A short cut for most reads. If it is false, `record` must be asked.
  bool recordOrderedRead(uint32_t offset, uint32_t size, const Access& access, const Clock& known) {
    Page& page = pages_[offset >> pageShift];
    if (size >> page.cellShift == 0 || size > 1U << coarsestShift) return false;
    Cell* cell = &page.cells[(offset % (1U << pageShift)) >> page.cellShift];
    for (Cell* end = cell + (size >> page.cellShift); cell != end; ++cell) {
      if (known.unseen(cell->write.agent, cell->write.lanes, cell->write.time)) return false;
      addRead(*cell, access);
    }
    return true;
  }

 private:
  static constexpr unsigned readSlots = 4;
  static constexpr unsigned pageShift = 8;
  static constexpr unsigned coarsestShift = 4;

  struct Cell {
    Access write;
    Access reads[readSlots];
    uint32_t content = 0;
    // Several threads stored this value, so a reader may rely on any one of them.
    bool manyWriters = false;
  };

  // Its cells are as large as the smallest access to it so far.
  struct Page {
    unsigned cellShift = coarsestShift + 1;
    std::vector<Cell> cells;
  };

  static void refine(Page& page, unsigned cellShift);

  // A read takes its warp's slot, and moves what was there to the next one if that is free.
  static void addRead(Cell& cell, const Access& access) {
    Access& slot = cell.reads[access.warp % readSlots];
    if (slot.time == access.time && slot.agent == access.agent && slot.pc == access.pc) {
      slot.lanes |= access.lanes;
      return;
    }
    Access& next = cell.reads[(access.warp + 1) % readSlots];
    if (!next.lanes) next = slot;
    slot = access;
  }

  std::vector<Page> pages_;
};

}  // namespace cutec::sim
