// %tid, %laneid, %clock and the like.
#pragma once

#include "runtime/sim/machine/warp.h"

namespace cutec::sim {

struct SpecialRegister {
  uint64_t (*read)(const Warp& warp, unsigned lane);
  bool varies = false;  // Over a thread's life.
};

std::optional<SpecialRegister> findSpecialRegister(std::string_view name);

}  // namespace cutec::sim
