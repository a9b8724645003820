// Puts the built-in kernels in order for some arguments.
#pragma once

#include "runtime/operators/operator.h"

namespace cutec::ops {

bool suits(const OperatorMetadata& metadata, TargetSm target);

// Each kernel's estimated seconds, and its place in the catalogue.
using Ranking = std::vector<std::pair<double, size_t>>;

// The kernels that suit the target and take the arguments, best first.
Ranking rankBuiltins(const RuntimeArguments& args, std::optional<TargetSm> target);

}  // namespace cutec::ops
