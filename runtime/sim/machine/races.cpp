#include "runtime/sim/machine/races.h"

namespace cutec::sim {
namespace {

// The lanes of `earlier` that nothing orders before `access`.
Mask racingLanes(const Access& earlier, const Access& access, const Clock& known) {
  const Mask lanes = earlier.lanes & ~(earlier.agent == access.warp ? access.lanes : 0);
  if (!lanes || (earlier.isAtomic() && access.isAtomic())) return 0;
  // A warp's loads leave together, so one lane may hand their memory back to an asynchronous copy.
  if (earlier.kind == Access::Read && access.kind == Access::AsyncWrite &&
      earlier.agent != access.warp &&
      known.unseen(earlier.agent, allLanes, earlier.time) != allLanes)
    return 0;
  return known.unseen(earlier.agent, lanes, earlier.time);
}

Access narrowed(Access access, Mask lanes) {
  access.lanes = lanes;
  return access;
}

}  // namespace

void RaceDetector::reset(uint32_t bytes) {
  pages_.resize((bytes >> pageShift) + 1);
  for (Page& page : pages_) {
    page.cellShift = coarsestShift + 1;
    page.cells.clear();
  }
}

void RaceDetector::refine(Page& page, unsigned cellShift) {
  const bool used = !page.cells.empty();
  page.cells.resize(size_t{1} << (pageShift - cellShift));
  for (size_t i = page.cells.size(); used && i-- > 0;)
    page.cells[i] = page.cells[i >> (page.cellShift - cellShift)];
  page.cellShift = cellShift;
}

std::optional<Access> RaceDetector::record(uint32_t offset, uint32_t size, const Access& access,
                                           const Clock& known, bool sameValue, uint32_t content) {
  const unsigned shift = std::countr_zero(size | 1U << coarsestShift);
  for (uint32_t at = offset; at < offset + size;) {
    Page& page = pages_[at >> pageShift];
    if (page.cellShift > shift) refine(page, shift);
    Cell& cell = page.cells[(at % (1U << pageShift)) >> page.cellShift];
    at += 1U << page.cellShift;

    const Mask writers = racingLanes(cell.write, access, known);
    if (!access.writes()) {
      if (writers && !cell.manyWriters) return narrowed(cell.write, writers);
      addRead(cell, access);
      continue;
    }

    const bool inFlight = writers && cell.write.isAsync();
    if (access.isAsync() ? inFlight && cell.content == content : sameValue && !inFlight) {
      cell.manyWriters |= writers && !access.isAsync();
      cell.write = access;
      continue;
    }
    if (writers && !(cell.manyWriters && access.isAtomic())) return narrowed(cell.write, writers);
    for (Access& read : cell.reads) {
      if (const Mask readers = racingLanes(read, access, known)) return narrowed(read, readers);
      if (!access.isAtomic()) read = {};
    }
    cell.write = access;
    cell.content = content;
    cell.manyWriters = false;
  }
  return std::nullopt;
}

std::optional<Access> RaceDetector::unseenWrite(uint32_t offset, uint32_t size,
                                                const Clock& known) const {
  for (uint32_t at = offset; at < offset + size;) {
    const Page& page = pages_[at >> pageShift];
    if (!page.cells.empty()) {
      const Access& write = page.cells[(at % (1U << pageShift)) >> page.cellShift].write;
      if (write.lanes && !write.isAsync() && known.unseen(write.agent, write.lanes, write.time))
        return write;
    }
    at += 1U << std::min(page.cellShift, coarsestShift);
  }
  return std::nullopt;
}

std::optional<Access> RaceDetector::unseenVisit(Agent first, unsigned count,
                                                const Clock& known) const {
  auto unseen = [&](const Access& access) -> Mask {
    if (!access.lanes || access.isAtomic() || access.isAsync() || access.warp - first < count)
      return 0;
    return known.unseen(access.agent, access.lanes, access.time);
  };
  for (const Page& page : pages_) {
    for (const Cell& cell : page.cells) {
      if (const Mask lanes = unseen(cell.write)) return narrowed(cell.write, lanes);
      for (const Access& read : cell.reads)
        if (const Mask lanes = unseen(read)) return narrowed(read, lanes);
    }
  }
  return std::nullopt;
}

}  // namespace cutec::sim
