#pragma once

#include <cutec/program.h>

#include <span>

#include "runtime/plan/plan.h"

namespace cutec::plan {

// Runs an entry of a well-formed plan, given a bit pattern for each of its leaves.
Status interpret(const Plan& plan, const Entry& entry, std::span<const uint64_t> leaves,
                 rt::Program& program, OpenDriver openDriver);

}  // namespace cutec::plan
