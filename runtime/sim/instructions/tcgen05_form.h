// What a `tcgen05.mma` computes, from its name and its instruction descriptor.
#pragma once

#include "runtime/sim/instructions/matrix.h"

namespace cutec::sim {

struct MmaName {
  enum Kind : uint8_t { F16, Tf32, I8, F8F6F4, MxF8F6F4, MxF4, MxF4NvF4 };

  explicit MmaName(Decoder& d);
  bool isScaled() const { return kind >= MxF8F6F4; }
  // Whether each element takes a byte's room, however narrow it is.
  bool isPadded() const { return kind == F8F6F4 || kind == MxF8F6F4; }

  unsigned blocks;
  Kind kind;
  bool isSparse;
  bool isWeightStationary;
  unsigned scaleBlock = 0;  // How many stored elements of A share a scale factor.
};

struct MmaForm {
  struct Input {
    Type type;
    bool transposed;
    unsigned firstScale;  // A byte of a word in tensor memory.
  };

  // It reports the lane if the descriptor is not valid.
  MmaForm(const Warp& warp, unsigned lane, const MmaName& name, uint32_t descriptor);

  unsigned m, n;
  unsigned k;  // Of A as it is stored.
  unsigned sparsitySelector;
  Input a, b;
  Type d;
  bool negates;
  bool saturates;
  bool hasPowerScales;
};

// A weight-stationary MMA's choice of B's columns: where they start, and which count as zeros.
struct ColumnMask {
  unsigned shift() const { return bits >> 56 & 63; }
  // Each `partColumns` of them have their own place in the pattern.
  void apply(Factor& b, unsigned partColumns) const;

  U64 bits;
};

}  // namespace cutec::sim
