// Counts the costs of one cluster's instructions.
#pragma once

#include "runtime/sim/machine/warp.h"
#include "runtime/sim/profile.h"

namespace cutec::sim {

class Profiler {
 public:
  explicit Profiler(const Kernel& kernel) : costs(kernel.code.size()) {}

  // The warp is about to run the instruction, in these of its active lanes.
  void count(Warp& warp, uint32_t pc, Mask lanes);

  // By instruction.
  std::vector<Costs> costs;
};

}  // namespace cutec::sim
