// Lets a cluster take over the work of one that has not started.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "runtime/sim/machine/state.h"

namespace cutec::sim {

// Each cluster of a kernel that communicates has this state.
struct Unstarted : State {
  // Gives the linear index of a cluster that will now never start, if one is left.
  std::function<std::optional<uint64_t>()> cancel;
};

}  // namespace cutec::sim
