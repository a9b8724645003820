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
  unsigned scaleBlock = 0;  // How many elements share a scale factor.
};

struct MmaForm {
  struct Input {
    Type type;
    bool transposed;
    unsigned firstScale;  // A byte of a word in tensor memory.
  };

  // It reports the lane if the descriptor is not valid.
  MmaForm(const Warp& warp, unsigned lane, const MmaName& name, uint32_t descriptor);

  unsigned m, n, k;
  Input a, b;
  Type d;
  bool negates;
  bool saturates;
  bool hasPowerScales;
};

}  // namespace cutec::sim
