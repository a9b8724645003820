// What each GPU's multiprocessors can hold. The compiler and the simulator both go by it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace cutec {

// What a multiprocessor can hold of a kernel at once.
struct Occupancy {
  uint64_t blocks;
  uint64_t warps;
  uint64_t mostWarps;
  uint64_t multiprocessors;
  // Such as "registers".
  const char* limit;
};

struct GpuSizes {
  // The driver keeps this much shared memory for each block.
  static constexpr unsigned reservedSharedBytes = 1024;

  unsigned sm;
  unsigned multiprocessors;
  unsigned threadsPerMultiprocessor;
  unsigned blocksPerMultiprocessor;
  unsigned sharedBytesPerBlock;

  // Those of the newest known device that is not newer.
  static GpuSizes of(unsigned sm) {
    constexpr unsigned kibibyte = 1024;
    static constexpr GpuSizes devices[] = {
        {75, 40, 1024, 16, 64 * kibibyte},    {80, 108, 2048, 32, 163 * kibibyte},
        {86, 84, 1536, 16, 99 * kibibyte},    {87, 16, 1536, 16, 163 * kibibyte},
        {88, 12, 1536, 16, 99 * kibibyte},    {89, 128, 1536, 24, 99 * kibibyte},
        {90, 132, 2048, 32, 227 * kibibyte},  {100, 148, 2048, 32, 227 * kibibyte},
        {107, 148, 2048, 32, 327 * kibibyte}, {110, 20, 1536, 24, 227 * kibibyte},
        {120, 170, 1536, 24, 99 * kibibyte},  {121, 48, 1536, 24, 99 * kibibyte},
    };
    GpuSizes sizes = devices[0];
    for (const GpuSizes& device : devices)
      if (device.sm <= sm) sizes = device;
    sizes.sm = sm;
    return sizes;
  }

  // How many warps fit in a multiprocessor's registers, if each thread has this many.
  static uint64_t warpsWith(unsigned registers) {
    // Each of four schedulers gives out its registers in units of 8 for each thread of a warp.
    constexpr uint64_t schedulers = 4, registersOfLane = 512, unit = 8;
    return registers ? registersOfLane / unit / unitsIn(registers, unit) * schedulers : UINT64_MAX;
  }

  // With 0 registers, they are left out.
  Occupancy occupancy(uint64_t threads, uint64_t sharedBytes, unsigned registers) const {
    constexpr uint64_t warpSize = 32, sharedUnit = 128;
    const uint64_t warps = unitsIn(threads, warpSize);
    const uint64_t mostWarps = threadsPerMultiprocessor / warpSize;
    const std::pair<uint64_t, const char*> limits[] = {
        {mostWarps / warps, "threads"},
        {blocksPerMultiprocessor, "blocks"},
        {(sharedBytesPerBlock + reservedSharedBytes) / sharedUnit /
             unitsIn(sharedBytes + reservedSharedBytes, sharedUnit),
         "shared memory"},
        {warpsWith(registers) / warps, "registers"}};
    const auto [blocks, limit] = std::ranges::min(limits, {}, [](auto each) { return each.first; });
    return {blocks, blocks * warps, mostWarps, multiprocessors, limit};
  }

 private:
  static uint64_t unitsIn(uint64_t amount, uint64_t unit) { return (amount + unit - 1) / unit; }
};

}  // namespace cutec
