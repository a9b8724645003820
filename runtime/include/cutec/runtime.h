// All that a generated header includes.
#pragma once

#include "device.h"
#include "host_ops.h"
#include "launch.h"
#include "scalar.h"
#include "tensor.h"
#include "variants.h"

namespace cutec::rt {

// Goes up when headers that an earlier compiler wrote would no longer work with these.
inline constexpr int version = 1;

}  // namespace cutec::rt
