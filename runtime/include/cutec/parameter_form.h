// The forms of an entry's parameter, which the compiler and the runtime share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dtype.h"

namespace cutec {

// Modules store these numbers: add new ones at the end.
enum class ParameterForm : uint8_t {
  Scalar,   // One leaf of the element type.
  Pointer,  // One address.
  Tensor,   // An address, then `rank` extents and `rank` strides (in elements), all 64-bit.
  Stream,   // One handle; in the IR, a Generic pointer.
  Struct,   // Its fields.
};

struct Enumerator {
  std::string name;
  int64_t value = 0;

  bool operator==(const Enumerator&) const = default;
};

// What an export's annotation says of a parameter, beyond its form.
struct ParameterTraits {
  enum Role : uint8_t { Unstated, Input, Output, Workspace };

  Role role = Unstated;
  // The types that a Tensor may hold, if the call chooses. Then one more leaf is its DType.
  std::vector<DType> elements;
  // Then a last leaf is 1 if the argument is there. If not, all its leaves are 0.
  bool optional = false;
  // If a Scalar is one of these, its leaf is the value.
  std::vector<Enumerator> enumerators;
  // The name that other parameters share a Scalar's value or a Tensor's chosen type under.
  std::string symbol;
  // A Tensor's extents, as Python expressions of such names: "64", "n", "((n + 7) // 8)". Only
  // + - * // and % occur, each in its own brackets. One that has no name is "?".
  std::vector<std::string> shape;
  // The same, or empty if it is compact.
  std::vector<std::string> strides;
  uint64_t alignment = 0;  // Of a Tensor's data, in bytes; 0 if it is not stated.

  bool operator==(const ParameterTraits&) const = default;
};

}  // namespace cutec
