#include "runtime/sim/machine/global_memory.h"

#include <cstring>

namespace cutec::sim {

uint64_t GlobalMemory::allocate(uint64_t size, uint64_t misalignment) {
  if (size > 2 * margin || misalignment > margin) return 0;
  size += misalignment;
  Allocation allocation{size, makeLazyArray<uint8_t>(size), makeLazyArray<uint8_t>(size),
                        misalignment};
  if (!allocation.data || !allocation.defined) return 0;

  // A window rests for long before it is used again, so that a stale pointer is caught.
  constexpr size_t restingWindows = 1 << 16;
  size_t index = allocations_.size();
  if (freed_.size() > restingWindows) {
    index = freed_.front();
    freed_.pop_front();
  } else {
    allocations_.emplace_back();
  }
  allocations_[index] = std::move(allocation);
  return addressOf(index) + misalignment;
}

bool GlobalMemory::free(uint64_t address) {
  const Allocation* allocation = find(address, 0);
  if (!allocation || offsetOf(address) != allocation->start) return false;
  freed_.push_back(allocation - allocations_.data());
  allocations_[freed_.back()] = {.size = allocation->size, .start = allocation->start};
  return true;
}

std::vector<uint64_t> GlobalMemory::addresses() const {
  std::vector<uint64_t> found;
  for (size_t index = 0; index < allocations_.size(); ++index)
    if (allocations_[index].data) found.push_back(addressOf(index));
  return found;
}

void GlobalMemory::eachArray(auto visit) const {
  for (const Allocation& allocation : allocations_)
    for (uint8_t* bytes : {allocation.data.get(), allocation.defined.get()})
      if (bytes) visit(bytes, allocation.size);
}

GlobalMemory::Snapshot GlobalMemory::save() const {
  Snapshot snapshot;
  eachArray([&](uint8_t* bytes, uint64_t size) { snapshot.emplace_back(bytes, bytes + size); });
  return snapshot;
}

void GlobalMemory::restore(const Snapshot& snapshot) {
  auto saved = snapshot.begin();
  eachArray([&](uint8_t* bytes, uint64_t size) { std::memcpy(bytes, saved++->data(), size); });
}

bool GlobalMemory::markUnwritten(uint64_t address, uint64_t size) {
  const Allocation* found = find(address, size);
  if (!found) return false;
  LazyArray<uint8_t>& defined = allocations_[found - allocations_.data()].defined;
  if (!defined) {
    defined = makeLazyArray<uint8_t>(found->size);
    if (!defined) return false;
    std::memset(defined.get(), 0xff, found->size);
  }
  std::memset(&defined[offsetOf(address)], 0, size);
  return true;
}

void GlobalMemory::setGaps(uint64_t address, std::vector<ByteRange> gaps) {
  for (const auto& [first, end] : gaps) markUnwritten(first, end - first);
  allocations_[near(address) - allocations_.data()].gaps = std::move(gaps);
}

uint64_t GlobalMemory::resolve(uint64_t address) const {
  for (const auto& [range, shift] : hostWindows)
    if (range.first <= address && address < range.second) return address + shift;
  return address;
}

std::vector<ByteRange> GlobalMemory::unwrittenIn(uint64_t address, uint64_t size) const {
  std::vector<ByteRange> runs;
  const Allocation* found = find(address, size);
  for (uint64_t at = address; found && found->defined && at < address + size; ++at) {
    if (found->defined[offsetOf(at)]) continue;
    if (runs.empty() || runs.back().second != at) runs.emplace_back(at, at);
    ++runs.back().second;
  }
  return runs;
}

uint8_t* GlobalMemory::define(uint64_t address, uint64_t size) {
  const Allocation* found = find(address, size);
  if (!found) return nullptr;
  Allocation& allocation = allocations_[found - allocations_.data()];
  if (size == allocation.size - allocation.start) allocation.defined.reset();
  if (allocation.defined) std::memset(&allocation.defined[offsetOf(address)], 0xff, size);
  return &allocation.data[offsetOf(address)];
}

bool GlobalMemory::write(uint64_t address, const void* source, uint64_t size) {
  uint8_t* data = define(address, size);
  if (data) std::memmove(data, source, size);
  return data;
}

bool GlobalMemory::fill(uint64_t address, const void* pattern, uint64_t patternSize,
                        uint64_t count) {
  uint8_t* data = count <= 2 * margin ? define(address, patternSize * count) : nullptr;
  for (uint64_t i = 0; data && i < count; ++i)
    std::memcpy(data + i * patternSize, pattern, patternSize);
  return data;
}

bool GlobalMemory::read(void* destination, uint64_t address, uint64_t size) const {
  const Allocation* allocation = find(address, size);
  if (allocation) std::memcpy(destination, &allocation->data[offsetOf(address)], size);
  return allocation;
}

bool GlobalMemory::copy(uint64_t destination, uint64_t source, uint64_t size) {
  const Allocation* from = find(source, size);
  const Allocation* to = find(destination, size);
  if (!from || !to) return false;
  const uint8_t* data = &from->data[offsetOf(source)];
  if (!from->defined || !to->defined) return write(destination, data, size);
  std::memmove(&to->data[offsetOf(destination)], data, size);
  std::memmove(&to->defined[offsetOf(destination)], &from->defined[offsetOf(source)], size);
  return true;
}

}  // namespace cutec::sim
