#pragma once

#include <cutec/dtype.h>

#include <string>
#include <vector>

namespace cutec::plan {

// What an entry takes. Its leaves are those of its parameters, depth first.
struct Parameter {
  enum Form : uint8_t {
    Scalar,   // One leaf of type `element`.
    Pointer,  // One address.
    Tensor,   // An address, then `rank` extents and `rank` strides (in elements).
    Stream,   // One handle.
    Struct,   // `fields`.
  };
  Form form = Scalar;
  std::string name;
  DType element = DType::Bool;
  uint32_t rank = 0;
  bool readOnly = false;
  std::vector<Parameter> fields;
};

}  // namespace cutec::plan
