// Runs a few lines of PTX as a kernel.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <string>
#include <vector>

#include "runtime/sim/simulator.h"

namespace cutec::sim::test {

struct Shape {
  unsigned threads = 32;
  unsigned blocks = 1;
  unsigned cluster = 1;
  unsigned sharedBytes = 1024;
  bool cooperative = false;
  Options options;
};

using Words = std::vector<uint32_t>;

struct Result {
  Words out;
  std::optional<Report> report;
  std::optional<Report> warning;
};

// The body has the registers %r<20>, %d<10>, %h<10> and %p<10>, and these:
//   %t, %b   its thread's and block's index
//   %in      256 words that hold their index; %zeros, 256 zeros; %fresh, 256 that nothing wrote
//   %s       the start of shared memory, and %st the thread's word there
//   %out     the thread's result, 0 at first
Result simulate(const std::string& body, const Shape& shape = {},
                const std::string& functions = "");

// Under several seeds, it draws no report and thread `i` of the grid gives `expected(i)`.
void expectOutput(const std::string& body, const Shape& shape, uint32_t (*expected)(uint32_t));

// The report has this code and text. It names, as its place or in a note, exactly the lines that
// end in `// !`.
void expectReport(const std::string& body, const Shape& shape, const std::string& code,
                  const std::string& text);

}  // namespace cutec::sim::test
