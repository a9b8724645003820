// A simulated GPU. It interprets PTX on the CPU, behind the same table of driver calls as a real
// one.
#pragma once

#include <cutec/driver.h>

#include <cstdint>
#include <optional>

#include "runtime/sim/report.h"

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
  // Whether a failed launch writes its report to standard error.
  bool printReports = true;
};

// Applies to every later call through the table.
void configure(const Options& options);

// A launch runs to its end before it returns, so it is the launch that fails.
const Driver& driver();

// The report of the calling thread's last failed launch, once.
std::optional<Report> takeReport();

// How many instructions the threads of every launch so far have run.
uint64_t executedInstructions();

}  // namespace cutec::sim
