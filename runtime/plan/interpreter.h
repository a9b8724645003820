#pragma once

#include <cutec/program.h>

#include <span>

#include "runtime/plan/plan.h"

namespace cutec::plan {

// Runs an entry that has its steps, given a bit pattern for each of its leaves. It sets as
// many of the result's leaves as there is room for.
Status interpret(const Plan& plan, const Entry& entry, std::span<const uint64_t> leaves,
                 std::span<uint64_t> results, rt::Program& program, OpenDriver openDriver);

}  // namespace cutec::plan
