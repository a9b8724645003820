// The loops have no branches, so that they become vector code.
#include "runtime/sim/instructions/short_sums.h"

#include <cmath>

#include "runtime/sim/instructions/multiply_add.h"
#include "runtime/sim/ptx/floats.h"

namespace cutec::sim {
namespace {

constexpr int fractionBits = 13;
// Half of a sparse product's terms are zeros.
constexpr unsigned mostDepth = 64;

// Two to the power of the exponent that the format stores for it, or 0 for a zero.
[[gnu::always_inline]] inline double powerOf(double value, double leastNormal) {
  const double power = asDouble(bitsOf(value) & f64Format.infinity());
  return value == 0 ? 0 : std::max(power, leastNormal);
}

double leastNormalOf(const FloatFormat& format) { return std::ldexp(1, 1 - format.bias()); }

struct Terms {
  Terms(const Factor& factor, double scale) : depth(factor.depth) {
    const double leastNormal = leastNormalOf(*factor.type.format);
    for (unsigned k = 0; k < depth; ++k) {
      for (unsigned row = 0; row < factor.rows; ++row) {
        values[k][row] = static_cast<float>(scale * factor.values[k][row]);
        powers[k][row] = static_cast<float>(powerOf(factor.values[k][row], leastNormal));
      }
    }
  }

  unsigned depth;
  // A float holds each product of two exactly.
  float values[mostDepth][Factor::mostRows + 16], powers[mostDepth][Factor::mostRows + 16];
};

CUTEC_VECTORISED void addRow(const Terms& left, unsigned row, const Terms& right, unsigned count,
                             double leastNormal, uint64_t keptBits, Factor::Line& sums) {
  const unsigned depth = left.depth;
  constexpr float leastPower = 0x1p-100f;
  float largest[Factor::mostRows], perUnit[Factor::mostRows], units[Factor::mostRows];
  for (unsigned i = 0; i < count; ++i)
    largest[i] = std::max(static_cast<float>(powerOf(sums[i], leastNormal)), leastPower);
  for (unsigned k = 0; k < depth; ++k)
    for (unsigned i = 0; i < count; ++i)
      largest[i] = std::max(largest[i], left.powers[k][row] * right.powers[k][i]);
  for (unsigned i = 0; i < count; ++i) {
    // An infinity or a NaN passes through any finite unit.
    perUnit[i] = (1 << fractionBits) / std::min(largest[i], 0x1p127f);
    units[i] = std::trunc(static_cast<float>(sums[i]) * perUnit[i]);
  }
  for (unsigned k = 0; k < depth; ++k)
    for (unsigned i = 0; i < count; ++i)
      units[i] += std::trunc(left.values[k][row] * right.values[k][i] * perUnit[i]);
  for (unsigned i = 0; i < count; ++i)
    sums[i] = asDouble(bitsOf(double{units[i]} / perUnit[i] + 0.0) & keptBits);
}

}  // namespace

void addShortSums(const Factor& left, const Factor& right, double scale, const FloatFormat& format,
                  Factor::Products& sums) {
  const Terms a(left, scale), b(right, 1);
  const uint64_t dropped = &format == &f32Format ? lowBits(52 - fractionBits) : 0;
  for (unsigned row = 0; row < warpRows; ++row)
    addRow(a, row, b, right.rows, leastNormalOf(format), ~dropped, sums[row]);
}

}  // namespace cutec::sim
