// A simulated GPU. It interprets PTX on the CPU, behind the same table of driver calls as a real
// one.
#pragma once

#include <cutec/driver.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cutec::sim {

struct Options {
  // The device's compute capability (90 for sm_90), which sets its limits.
  unsigned sm = 90;
  // 0 runs blocks and warps in ascending order. Each other seed gives another fixed order.
  uint64_t seed = 0;
  // 0 for as many as a real device of that capability has.
  unsigned multiprocessors = 0;
  // Whether a failed launch writes its report to standard error.
  bool printReports = true;
};

// Lines and columns count from 1. The line is 0 if the PTX names none.
struct SourcePlace {
  std::string path;
  uint32_t line = 0;
  uint32_t column = 0;
};

struct Dim3 {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t z = 0;
};

struct ThreadId {
  Dim3 block;
  Dim3 thread;
};

struct Note {
  SourcePlace place;
  std::string message;
};

// Why a launch stopped.
struct Report {
  std::string code;
  // It names the block and the thread too.
  std::string message;
  // For a `launch-limit`, this is the kernel's first line.
  SourcePlace place;
  std::optional<ThreadId> thread;
  std::vector<Note> notes;
};

// Applies to every later call through the table.
void configure(const Options& options);

// A launch runs to its end before it returns, so it is the launch that fails.
const Driver& driver();

// The report of the calling thread's last failed launch, once.
std::optional<Report> takeReport();

// The report in the compiler's diagnostic format, with excerpts from the files that can be read.
std::string render(const Report& report);

}  // namespace cutec::sim
