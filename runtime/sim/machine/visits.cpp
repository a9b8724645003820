#include "runtime/sim/machine/visits.h"

#include <atomic>
#include <span>
#include <tuple>

namespace cutec::sim {
namespace {

// Of the accesses of one kind to the same bytes, in a kernel whose clusters can be ordered.
constexpr size_t mostKept = 1024;

auto groupOf(const Visit& visit) { return std::tuple(visit.first, visit.end, visit.access.kind); }

auto ownerOf(const Visit& visit) {
  return std::tuple_cat(groupOf(visit), std::tuple(visit.cluster, visit.access.agent,
                                                   visit.access.lanes, visit.laneBytes));
}

void compact(Line& line, bool ordersClusters) {
  std::vector<Visit>& visits = line.others;
  std::ranges::sort(
      visits, {}, [](const Visit& visit) { return std::pair(ownerOf(visit), ~visit.access.time); });
  visits.erase(std::ranges::unique(visits, {}, ownerOf).begin(), visits.end());
  auto kept = visits.begin();
  for (auto first = visits.begin(); first != visits.end();) {
    const auto end = std::find_if(
        first, visits.end(), [&](const Visit& visit) { return groupOf(visit) != groupOf(*first); });
    const bool twoSuffice = !ordersClusters && first->cluster != end[-1].cluster;
    const ptrdiff_t half = twoSuffice ? 1 : mostKept / 2;
    for (auto visit = first; visit != end; ++visit) {
      if (visit - first < half || end - visit <= half) {
        *kept++ = *visit;
      } else {
        line.forgotSilentWrite |= visit->isSilent;
      }
    }
    first = end;
  }
  visits.erase(kept, visits.end());
  visits.reserve(2 * visits.size());
}

}  // namespace

Mask Visit::lanesAt(unsigned from, unsigned to) const {
  if (laneBytes == 0) return access.lanes;
  const unsigned skipped = (std::max<unsigned>(from, first) - first) / laneBytes;
  const unsigned reached = (std::min<unsigned>(to, end) - first - 1) / laneBytes + 1;
  return (lowBits(reached) & ~lowBits(skipped)) << firstLane(access.lanes);
}

void Line::addOther(const Visit& visit, bool ordersClusters) {
  constexpr size_t fewestCompacted = 8;
  if (others.size() == others.capacity() && others.size() >= fewestCompacted)
    compact(*this, ordersClusters);
  others.push_back(visit);
  hasPlainReads |= !visit.access.writes() && !visit.access.isAtomic();
  hasAtomicWrites |= visit.access.kind == Access::AtomicWrite;
}

void Visits::watch(const GlobalMemory& memory, uint64_t address, bool mayBeWritten) {
  const GlobalMemory::Allocation* allocation = memory.near(address);
  if (!allocation || !allocation->data || tableOf(address)) return;
  Table table{allocation->size, makeLazyArray<Page*>(allocation->size / Page::bytes), mayBeWritten};
  if (!table.pages) throw std::bad_alloc();
  tables_.emplace(address >> windowShift, std::move(table));
}

const Visits::Table* Visits::tableOf(uint64_t address) const {
  const auto found = tables_.find(address >> windowShift);
  return found == tables_.end() ? nullptr : &found->second;
}

Visits::Page* Visits::pageOf(const Table& table, uint64_t address) {
  const uint64_t offset = GlobalMemory::offsetOf(address);
  if (offset >= table.bytes) return nullptr;
  const std::atomic_ref page(table.pages[offset / Page::bytes]);
  if (Page* made = page.load(std::memory_order_acquire)) return made;
  const std::lock_guard lock(mutex_);
  if (!page.load()) page.store(&pages_.emplace_back());
  return page.load();
}

const Line* Visits::lineAt(uint64_t address) const {
  const Table* table = tableOf(address);
  const uint64_t offset = GlobalMemory::offsetOf(address);
  const Page* page = table && offset < table->bytes ? table->pages[offset / Page::bytes] : nullptr;
  return page ? &page->lines[offset % Page::bytes / lineBytes] : nullptr;
}

}  // namespace cutec::sim
