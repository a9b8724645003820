// The loops have no branches, so that they become vector code.
#include "runtime/sim/instructions/multiply_add.h"

#include <algorithm>
#include <cmath>

#include "runtime/sim/ptx/floats.h"

namespace cutec::sim {
namespace {

// Multiplying by this turns the format's exponent into f32's, subnormal numbers too.
template <const FloatFormat& format>
constexpr float rebias = std::bit_cast<float>(uint32_t{254 - format.bias()} << 23);

template <const FloatFormat& format>
[[gnu::always_inline]] inline double widen(uint64_t bits) {
  const uint32_t magnitude = bits & format.nan();
  const uint32_t special = magnitude >= format.infinity() ? f32Format.infinity() : 0;
  const uint32_t sign = static_cast<uint32_t>(bits & format.signBit()) << 16;
  return double{std::bit_cast<float>(sign | special | magnitude << (23 - format.mantissaBits))} *
         rebias<format>;
}

// Rounds to odd, so that an inexact sum is never mistaken for a tie when it is narrowed.
[[gnu::always_inline]] inline double addForNarrowing(double a, double b) {
  const double sum = a + b;
  const double fromB = sum - a;
  const double lost = (a - (sum - fromB)) + (b - fromB);
  const uint64_t inexact = std::abs(lost) > 0;
  const uint64_t tooLarge = inexact & (bitsOf(lost) ^ bitsOf(sum)) >> 63;
  return asDouble((bitsOf(sum) - tooLarge) | inexact);
}

template <const FloatFormat& format>
[[gnu::always_inline]] inline uint64_t narrow(double value) {
  constexpr unsigned dropped = 52 - format.mantissaBits;
  constexpr uint64_t leastNormal = uint64_t{1024 - format.bias()} << 52;
  constexpr double overflow = std::bit_cast<double>(uint64_t{1024 + format.bias()} << 52);
  const double magnitude = std::min(std::abs(value), overflow);
  // In a sum with `shifter`, the last place is the format's, so the low bits are the significand.
  const uint64_t power =
      bitsOf(std::max(magnitude, std::bit_cast<double>(leastNormal))) & f64Format.infinity();
  const uint64_t shifter = power + (uint64_t{dropped} << 52);
  const uint64_t significand = bitsOf(magnitude + asDouble(shifter)) - shifter;
  const uint64_t sign = bitsOf(value) >> 48 & format.signBit();
  return value != value ? format.nan() : sign | (((power - leastNormal) >> dropped) + significand);
}

template <const FloatFormat& format>
[[gnu::always_inline]] inline void multiplyAddHalves(Lanes& __restrict result,
                                                     const Lanes* const* sources) {
  const Lanes &a = *sources[0], &b = *sources[1], &c = *sources[2];
  for (unsigned lane = 0; lane < warpSize; ++lane)
    result[lane] = narrow<format>(
        addForNarrowing(widen<format>(a[lane]) * widen<format>(b[lane]), widen<format>(c[lane])));
}

CUTEC_VECTORISED void loopF32(Lanes& __restrict result, const Lanes* const* sources) {
  const Lanes &a = *sources[0], &b = *sources[1], &c = *sources[2];
  for (unsigned lane = 0; lane < warpSize; ++lane)
    result[lane] = bitsOf(std::fma(asFloat(a[lane]), asFloat(b[lane]), asFloat(c[lane])));
}

CUTEC_VECTORISED void loopF16(Lanes& result, const Lanes* const* sources) {
  multiplyAddHalves<f16Format>(result, sources);
}

CUTEC_VECTORISED void loopBF16(Lanes& result, const Lanes* const* sources) {
  multiplyAddHalves<bf16Format>(result, sources);
}

}  // namespace

void multiplyAddF32(Lanes& result, const Lanes* const* sources, Mask /*lanes*/) {
  loopF32(result, sources);
}
void multiplyAddF16(Lanes& result, const Lanes* const* sources, Mask /*lanes*/) {
  loopF16(result, sources);
}
void multiplyAddBF16(Lanes& result, const Lanes* const* sources, Mask /*lanes*/) {
  loopBF16(result, sources);
}

}  // namespace cutec::sim
