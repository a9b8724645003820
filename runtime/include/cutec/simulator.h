// Controls the simulator, in a program that links `-lcutec_simulator`.
#pragma once

#include <cstdint>

namespace cutec::sim {

struct Options {
  // The device's compute capability (90 for sm_90), which sets its limits.
  unsigned sm = 90;
  // 0 runs blocks and warps in ascending order. Each other seed gives another fixed order.
  uint64_t seed = 0;
  // 0 for as many as a real device of that capability has.
  unsigned multiprocessors = 0;
  // How many instructions the warps of one cluster may run in all. 0 for no limit.
  uint64_t stepLimit = 250'000'000;
  // Whether a launch writes its reports to standard error.
  bool printReports = true;
  // Each launch is tried under this many seeds, from `seed` on. Its results are those of `seed`.
  uint64_t schedules = 1;
  // A launch goes on after a race, and after any other fault its other blocks do.
  bool keepGoing = false;
  // Also warns of what the PTX manual asks for, but CUTLASS's own kernels leave out.
  bool strict = false;
  // Counts each instruction's costs.
  bool profiles = false;
};

// Applies to every later call.
void configure(const Options& options);

// Device memory that starts `misalignment` bytes after a multiple of 256, with nothing valid before
// or after it. It is freed as any other is. 0 if there is no room.
uint64_t allocateMisaligned(uint64_t bytes, uint64_t misalignment);

// Makes device memory count as if nothing had written it, as a fresh workspace does. It is false
// unless the range lies in one allocation.
bool markUnwritten(uint64_t address, uint64_t bytes);

}  // namespace cutec::sim
