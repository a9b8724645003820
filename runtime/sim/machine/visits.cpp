#include "runtime/sim/machine/visits.h"

#include <atomic>
#include <utility>

namespace cutec::sim {
namespace {

constexpr unsigned wordBytes = 4;

// Those that are not atomic come first.
uint32_t groupOf(const Visit& visit) {
  return visit.access.isAtomic() << 30 | visit.first << 16 | visit.end << 8 | visit.access.kind;
}

// The words that an atomic write of device scope has in its line, if it has them whole.
Mask wordsOf(const Visit& visit) {
  if (visit.access.kind != Access::AtomicWrite || visit.scope != Scope::Device || visit.isLate ||
      (visit.first | visit.end) % wordBytes)
    return 0;
  return lowBits(visit.end / wordBytes) & ~lowBits(visit.first / wordBytes);
}

// Keeps each owner's latest access, and of each group only the first and last few owners.
void compact(Line& line, bool ordersClusters) {
  constexpr ptrdiff_t mostKept = 1024;
  const auto ownerOf = [](const Visit& visit) {
    return std::pair(
        uint64_t{groupOf(visit)} << 32 | visit.cluster,
        uint64_t{visit.access.agent} << 40 | uint64_t{visit.laneBytes} << 32 | visit.access.lanes);
  };
  std::vector<Visit>& visits = line.others;
  std::ranges::sort(visits, [&](const Visit& a, const Visit& b) {
    const auto ofA = ownerOf(a), ofB = ownerOf(b);
    return ofA != ofB ? ofA < ofB : a.access.time > b.access.time;
  });
  visits.erase(std::ranges::unique(visits, {}, ownerOf).begin(), visits.end());
  auto kept = visits.begin();
  for (auto first = visits.begin(); first != visits.end();) {
    const auto end = std::find_if(
        first, visits.end(), [&](const Visit& visit) { return groupOf(visit) != groupOf(*first); });
    const bool twoSuffice = !ordersClusters && first->cluster != end[-1].cluster;
    if (twoSuffice) line.saturated |= wordsOf(*first);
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

uint32_t countPlain(const std::vector<Visit>& visits) {
  return std::ranges::partition_point(visits, [](auto& each) { return !each.access.isAtomic(); }) -
         visits.begin();
}

}  // namespace

Mask Visit::lanesAt(unsigned from, unsigned to) const {
  if (laneBytes == 0) return access.lanes;
  const unsigned skipped = (std::max<unsigned>(from, first) - first) / laneBytes;
  const unsigned reached = (std::min<unsigned>(to, end) - first - 1) / laneBytes + 1;
  return (lowBits(reached) & ~lowBits(skipped)) << firstLane(access.lanes);
}

void Line::addWrite(const Visit& visit) {
  for (std::vector<Visit>* visits : {&writes, &others})
    std::erase_if(*visits, [&](const Visit& earlier) { return visit.covers(earlier); });
  plainCount = countPlain(others);
  saturated = 0;
  writes.push_back(visit);
}

void Line::addOther(const Visit& visit, bool ordersClusters) {
  const bool isAtomic = visit.access.isAtomic();
  if (const Mask words = wordsOf(visit); words && !(words & ~saturated)) return;
  if (others.size() == others.capacity() && others.size() >= (isAtomic ? 64 : 8)) {
    compact(*this, ordersClusters);
    plainCount = countPlain(others);
  }
  others.push_back(visit);
  if (!isAtomic) std::swap(others[plainCount++], others.back());
  hasAtomicWrites |= visit.access.kind == Access::AtomicWrite;
  hasNarrowAtomics |= isAtomic && visit.scope != Scope::Device;
}

void Visits::watch(const GlobalMemory& memory, uint64_t address, bool mayBeWritten) {
  address = memory.resolve(address);
  const GlobalMemory::Allocation* allocation = memory.near(address);
  if (!allocation || !allocation->data || tableOf(address)) return;
  Table table{address - GlobalMemory::offsetOf(address), allocation->size,
              makeLazyArray<Page*>(allocation->size / Page::bytes), mayBeWritten};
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

void Visits::eachLine(const std::function<void(uint64_t, const Line&)>& visit) const {
  for (const auto& [window, table] : tables_) {
    for (uint64_t offset = 0; offset < table.bytes; offset += Page::bytes) {
      const Page* page = table.pages[offset / Page::bytes];
      for (unsigned at = 0; page && at < Page::bytes; at += lineBytes)
        visit(table.address + offset + at, page->lines[at / lineBytes]);
    }
  }
}

const Line* Visits::lineAt(uint64_t address) const {
  const Table* table = tableOf(address);
  const uint64_t offset = GlobalMemory::offsetOf(address);
  const Page* page = table && offset < table->bytes ? table->pages[offset / Page::bytes] : nullptr;
  return page ? &page->lines[offset % Page::bytes / lineBytes] : nullptr;
}

}  // namespace cutec::sim
