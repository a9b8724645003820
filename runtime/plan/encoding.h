// A plan as bytes: a signature, the format's version, the plan, and a checksum of them all.
#pragma once

#include <cutec/status.h>

#include <string_view>

#include "runtime/plan/plan.h"

namespace cutec::plan {

std::string encode(const Plan& plan);

// A plan that it accepts is safe to interpret.
Status decode(std::string_view bytes, Plan& plan);

}  // namespace cutec::plan
