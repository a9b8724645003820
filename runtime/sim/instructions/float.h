// Steps that floating-point instructions share. Each takes one element, not a packed value.
#pragma once

#include "runtime/sim/instructions/instructions.h"

namespace cutec::sim {

// The source with a subnormal number made zero, if `ftz` is set.
Operand flushed(Decoder& d, const FloatFormat& format, bool ftz, Operand source);

// What `.ftz`, `.sat` and `.relu` do to a result.
struct Finish {
  bool flushes = false;
  bool saturates = false;
  bool rectifies = false;

  static Finish take(Decoder& d) { return {d.take("ftz"), d.take("sat"), d.take("relu")}; }

  // Where to compute a value that `emit` then puts in `result`.
  Operand target(Decoder& d, Operand result) const {
    return flushes || saturates || rectifies ? d.temporary(result.bits) : result;
  }
  void emit(Decoder& d, const FloatFormat& format, Operand result, Operand target) const;
};

// The lesser or greater number, where -0 is less than +0. A NaN loses, unless `nanWins`.
U64 floatExtreme(const FloatFormat& format, U64 a, U64 b, bool greatest, bool nanWins);

// A `ue8m0` number, in the low byte.
double decodeScale(U64 bits);

// f64 arithmetic passes on the payload of a NaN operand.
U64 withF64NaN(double result, U64 a, U64 b = 0, U64 c = 0);

}  // namespace cutec::sim
