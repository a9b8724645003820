// Tensor maps that a kernel describes, and that its entry builds for it.
#pragma once

#include "sema/ir/builder.h"

namespace cutec::ir {

// Whether the entry can compute this value of the kernel before the launch.
bool isKnownAtLaunch(const Value* value, const Function& kernel);

// Builds each of the kernel's TensorMap ops again with `host`, and makes the kernel use those.
void moveTensorMaps(Builder& host, Function& kernel);

}  // namespace cutec::ir
