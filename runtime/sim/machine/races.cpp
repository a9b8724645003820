#include "runtime/sim/machine/races.h"

#include <ranges>
#include <tuple>
#include <utility>

namespace cutec::sim {
namespace {

// Without the lanes that make `access` themselves.
Access byOthers(const Access& earlier, const Access& access) {
  return earlier.narrowed(earlier.lanes & ~(earlier.agent == access.warp ? access.lanes : 0));
}

// The best order that any one lane of `write` has before the access.
Order orderOfAny(const Access& write, const Access& access, const Clock& known) {
  if (byOthers(write, access).lanes != write.lanes) return Order::Promised;
  for (const Order order : {Order::Promised, Order::Hardware, Order::Timing})
    if (write.unseenIn(known.own(order)) != write.lanes) return order;
  return Order::None;
}

// Keeps each lane's latest access of each kind.
void dropRepeats(std::vector<Access>& accesses) {
  const auto owner = [](const Access& access) { return access.agent << 3 | access.kind; };
  std::ranges::sort(accesses, {}, [&](const Access& access) {
    return std::tuple(owner(access), ~access.time, uint32_t{access.pc}, access.lanes);
  });
  Mask later = 0;
  for (size_t i = 0; i < accesses.size(); ++i) {
    if (i > 0 && owner(accesses[i]) != owner(accesses[i - 1])) later = 0;
    accesses[i].lanes &= ~later;
    later |= accesses[i].lanes;
  }
  std::erase_if(accesses, [](const Access& access) { return !access.lanes; });
  accesses.reserve(2 * accesses.size());
}

}  // namespace

const char* Access::name() const {
  constexpr const char* names[] = {"read",  "atomic read",  "asynchronous read",
                                   "write", "atomic write", "asynchronous write"};
  return names[kind];
}

void RaceDetector::reset(uint32_t bytes) {
  pages_.resize((bytes >> pageShift) + 1);
  for (Page& page : pages_) {
    page.cellShift = coarsestShift + 1;
    page.hasOrdinaryWrite = false;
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

void RaceDetector::displace(Cell& cell, const Access& earlier, const Access& access,
                            const Clock& known) {
  constexpr size_t fewestKept = 8;
  const bool isFollowed = earlier.isAtomic() || !access.isAtomic();
  if (isFollowed && !earlier.unseenIn(known.own())) return;
  if (cell.displaced.size() == cell.displaced.capacity()) {
    dropRepeats(cell.displaced);
    cell.displaced.reserve(fewestKept);
  }
  cell.displaced.push_back(earlier);
}

void RaceDetector::compare(const Access& earlier, const Access& access, const Clock& known) {
  const Access others = byOthers(earlier, access);
  if (!others.lanes || (earlier.isAtomic() && access.isAtomic())) return;
  const auto conflict =
      findConflict(others, access, [&](Order order) -> const Times& { return known.own(order); });
  if (conflict) addConflict(*conflict);
}

void RaceDetector::addConflict(const Conflict& conflict) {
  if (conflicts_.empty() || conflicts_.back().earlier.pc != conflict.earlier.pc ||
      conflicts_.back().order != conflict.order)
    conflicts_.push_back(conflict);
}

// A writer that follows another adds nothing for a reader to rely on.
void RaceDetector::addWriter(Cell& cell, const Access& access, const Clock& known) {
  if (!std::exchange(cell.manyWriters, true)) cell.displaced.push_back(cell.write);
  for (Access& writer : std::views::reverse(cell.displaced)) {
    if (!writer.writes()) continue;
    if (writer.agent == access.agent && writer.time == access.time && writer.pc == access.pc) {
      writer.lanes |= access.lanes;
      return;
    }
    if (orderOfAny(writer, access, known) == Order::Promised) return;
  }
  cell.displaced.push_back(access);
}

void RaceDetector::compareWithWriters(const Cell& cell, const Access& read, const Clock& known) {
  Order best = orderOfAny(cell.write, read, known);
  for (size_t i = 0; i < cell.displaced.size() && best != Order::Promised; ++i)
    if (cell.displaced[i].writes())
      best = std::max(best, orderOfAny(cell.displaced[i], read, known));
  if (best != Order::Promised) addConflict({cell.write, best});
}

void RaceDetector::recordWrite(Cell& cell, const Access& access, const Clock& known, bool sameValue,
                               uint32_t content) {
  const Mask writers = byOthers(cell.write, access).unseenIn(known.own(Order::Timing));
  const bool inFlight = writers && cell.write.isAsync();
  if (access.isAsync() ? inFlight && cell.content == content : sameValue && !inFlight) {
    if (!access.isAsync() && (writers || cell.manyWriters)) addWriter(cell, access, known);
    cell.write = access;
    return;
  }
  compare(cell.write, access, known);
  if (!access.isAtomic() || cell.hasPlainReads || cell.manyWriters)
    cell.eachOther([&](const Access& other) { compare(other, access, known); });
  if (!access.isAtomic()) {
    std::ranges::fill(cell.reads, Access());
    cell.displaced.clear();
    cell.hasPlainReads = false;
  } else if (cell.write.isAtomic() && writers &&
             (cell.write.agent != access.agent || writers & ~access.lanes)) {
    displace(cell, cell.write, access, known);
  }
  cell.write = access;
  cell.content = content;
  cell.manyWriters = false;
}

const std::vector<Conflict>& RaceDetector::record(uint32_t offset, uint32_t size,
                                                  const Access& access, const Clock& known,
                                                  bool sameValue, uint32_t content) {
  conflicts_.clear();
  const unsigned shift = std::countr_zero(size | 1U << coarsestShift);
  for (uint32_t at = offset; at < offset + size;) {
    Page& page = pages_[at >> pageShift];
    if (page.cellShift > shift) refine(page, shift);
    Cell& cell = page.cells[(at % (1U << pageShift)) >> page.cellShift];
    at += 1U << page.cellShift;
    if (access.writes()) {
      page.hasOrdinaryWrite |= access.agent == access.warp;
      recordWrite(cell, access, known, sameValue, content);
      continue;
    }
    cell.manyWriters ? compareWithWriters(cell, access, known) : compare(cell.write, access, known);
    if (cell.write.isAtomic() && !access.isAtomic() && !cell.manyWriters)
      for (const Access& other : cell.displaced)
        if (other.writes()) compare(other, access, known);
    addRead(cell, access, known);
  }
  return conflicts_;
}

}  // namespace cutec::sim
