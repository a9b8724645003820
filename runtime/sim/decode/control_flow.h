// Orders a kernel's code so that diverged lanes come together again as early as they can.
#pragma once

#include "runtime/sim/machine/kernel.h"

namespace cutec::sim {

// An instruction that goes to one of these labels, or with none exits, if its guard passes.
struct Jump {
  uint32_t pc;
  std::vector<uint32_t> labels;
};

// Sets each instruction's `rank` and `startsBlock`. A block ranks after all that can reach it, and
// a loop ranks before its exits.
void rankInstructions(Kernel& kernel, const std::vector<Jump>& jumps);

// Sets the `detours` of a kernel whose instructions are ranked.
void findDetours(Kernel& kernel, const std::vector<Jump>& jumps);

}  // namespace cutec::sim
