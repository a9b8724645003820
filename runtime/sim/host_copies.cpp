#include "runtime/sim/host_copies.h"

#include <algorithm>
#include <span>

#include "runtime/sim/device.h"

namespace cutec::sim {
namespace {

std::string_view bytesOf(ByteRange range) {
  return {reinterpret_cast<const char*>(range.first), range.second - range.first};
}

ByteRange overlapOf(ByteRange a, ByteRange b) {
  const uint64_t first = std::max(a.first, b.first);
  return {first, std::max(first, std::min(a.second, b.second))};
}

void join(std::vector<ByteRange>& runs) {
  std::ranges::sort(runs);
  auto last = runs.begin();
  for (const ByteRange& run : runs) {
    if (run.first > last->second) *++last = run;
    last->second = std::max(last->second, run.second);
  }
  runs.erase(++last, runs.end());
}

struct Mark {
  std::vector<ByteRange> unwritten;
  // The bytes after the last call.
  std::string contents;
};

// The device's lock guards these two.
std::map<ByteRange, Mark> marks;
// The last call's allocations. A dependent launch in the next call overlaps that call's kernels,
// and races with them show only at the same addresses.
std::map<ByteRange, uint64_t> resident;

bool holdsTheSame(const GlobalMemory& memory, uint64_t address, ByteRange host) {
  const std::string_view bytes = bytesOf(host);
  const uint8_t* data = &memory.find(address, bytes.size())->data[GlobalMemory::offsetOf(address)];
  return bytes == std::string_view(reinterpret_cast<const char*>(data), bytes.size());
}

// The range has just been copied to the simulator, `shift` bytes on.
void applyMarks(GlobalMemory& memory, ByteRange copied, uint64_t shift) {
  for (auto& [bounds, mark] : marks) {
    if (mark.contents != bytesOf(bounds)) mark.unwritten.clear();
    for (const ByteRange& range : mark.unwritten)
      if (const auto [from, to] = overlapOf(range, copied); from < to)
        memory.markUnwritten(from + shift, to - from);
  }
}

// The range has just been copied back.
void updateMarks(const GlobalMemory& memory, ByteRange copied, uint64_t shift) {
  for (auto& [bounds, mark] : marks) {
    std::vector<ByteRange> left;
    for (const ByteRange& range : mark.unwritten) {
      for (const ByteRange& outside : {ByteRange(0, copied.first), {copied.second, UINT64_MAX}})
        if (const ByteRange part = overlapOf(range, outside); part.first < part.second)
          left.push_back(part);
      const auto [from, to] = overlapOf(range, copied);
      for (const auto& [first, end] : memory.unwrittenIn(from + shift, to - from))
        left.emplace_back(first - shift, end - shift);
    }
    mark = {std::move(left), std::string(bytesOf(bounds))};
  }
}

// Frees the last call's allocations, but for those that are wanted again.
void keepOnly(Device& device, const std::map<ByteRange, std::vector<ByteRange>>& wanted) {
  device.streams.mayAwaitAll();
  device.memory.hostWindows.clear();
  std::erase_if(resident, [&](const auto& each) {
    const auto& [range, address] = each;
    if (!wanted.contains(range)) return device.memory.free(address);
    // The host must have waited, or other work came between.
    if (!holdsTheSame(device.memory, address, range)) device.streams.awaitAll();
    return false;
  });
}

// Gives the shift from the host's addresses to the copy's.
uint64_t copyIn(GlobalMemory& memory, ByteRange range, std::span<const ByteRange> runs) {
  // That of an allocation. A copy keeps its tensor's alignment up to this.
  constexpr uint64_t alignment = 256;
  const std::string_view bytes = bytesOf(range);
  if (!resident.contains(range)) {
    const uint64_t fresh = memory.allocate(bytes.size(), range.first % alignment);
    if (!fresh) throw std::bad_alloc();
    resident[range] = fresh;
  }
  const uint64_t address = resident[range], shift = address - range.first;
  memory.write(address, bytes.data(), bytes.size());
  std::vector<ByteRange> gaps;
  for (size_t i = 1; i < runs.size(); ++i)
    gaps.emplace_back(runs[i - 1].second + shift, runs[i].first + shift);
  memory.setGaps(address, std::move(gaps));
  applyMarks(memory, range, shift);
  return shift;
}

}  // namespace

void HostCopies::add(std::vector<ByteRange> runs, uint64_t& address, Use use) {
  join(runs);
  copies_.push_back({std::move(runs), &address, use});
}

void HostCopies::addReachable(ByteRange range) { copies_.push_back({{range}}); }

void HostCopies::upload() {
  // Tensors whose bounds overlap share an allocation, so that they still do.
  std::ranges::sort(copies_, {}, &Copy::bounds);
  std::map<ByteRange, std::vector<ByteRange>> wanted;
  for (auto copy = copies_.begin(); copy != copies_.end();) {
    ByteRange range = copy->bounds();
    std::vector<ByteRange> runs;
    for (; copy != copies_.end() && copy->bounds().first < range.second; ++copy) {
      range.second = std::max(range.second, copy->bounds().second);
      runs.insert(runs.end(), copy->runs.begin(), copy->runs.end());
    }
    join(runs);
    wanted.emplace(range, std::move(runs));
  }
  Device::with([&](Device& device) {
    keepOnly(device, wanted);
    auto copy = copies_.begin();
    for (const auto& [range, runs] : wanted) {
      const uint64_t shift = copyIn(device.memory, range, runs);
      for (; copy != copies_.end() && copy->bounds().first < range.second; ++copy) {
        copy->shift = shift;
        if (copy->address) *copy->address += shift;
        if (!copy->address) device.memory.hostWindows.push_back({copy->bounds(), shift});
        if (copy->use != Workspace) continue;
        for (const auto& [first, end] : copy->runs)
          device.memory.markUnwritten(first + shift, end - first);
      }
    }
  });
}

void HostCopies::download() const {
  Device::with([&](const Device& device) {
    for (const Copy& copy : copies_) {
      if (copy.use == Read) continue;
      const auto [first, end] = copy.bounds();
      // Memory that was merely in reach may be read-only.
      if (!holdsTheSame(device.memory, first + copy.shift, {first, end}))
        device.memory.read(reinterpret_cast<void*>(first), first + copy.shift, end - first);
      updateMarks(device.memory, {first, end}, copy.shift);
    }
  });
}

void markUnwrittenOnHost(std::vector<ByteRange> runs, bool isMarked) {
  join(runs);
  const ByteRange range(runs.front().first, runs.back().second);
  Device::with([&](Device&) {
    marks.erase(range);
    if (isMarked) marks[range] = {std::move(runs), std::string(bytesOf(range))};
  });
}

}  // namespace cutec::sim
