// The forms of an entry's parameter, which the compiler and the runtime share.
#pragma once

#include <cstdint>

namespace cutec {

// Modules store these numbers: add new ones at the end.
enum class ParameterForm : uint8_t {
  Scalar,   // One leaf of the element type.
  Pointer,  // One address.
  Tensor,   // An address, then `rank` extents and `rank` strides (in elements), all 64-bit.
  Stream,   // One handle; in the IR, a Generic pointer.
  Struct,   // Its fields.
};

}  // namespace cutec
