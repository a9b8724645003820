// The software rounding, against the host's.
#include "runtime/sim/ptx/floats.h"

#include <catch2/catch_test_macros.hpp>
#include <cfenv>
#include <cmath>
#include <random>

#include "runtime/sim/instructions/multiply_add.h"

namespace cutec::sim {

TEST_CASE("every number of a small format survives a round trip") {
  for (const FloatFormat* format :
       {&f16Format, &bf16Format, &e5m2Format, &e4m3Format, &e3m2Format, &e2m3Format, &e2m1Format}) {
    unsigned wrong = 0;
    for (uint64_t bits = 0; bits < 2 * format->signBit(); ++bits)
      wrong += encodeFloat(*format, decodeFloat(*format, bits)) !=
               (format->isNaN(bits) ? format->nan() : bits);
    CHECK(wrong == 0);
  }
  CHECK(decodeFloat(e4m3Format, e4m3Format.greatest()) == 448);
  CHECK(decodeFloat(e2m1Format, e2m1Format.greatest()) == 6);
  CHECK(decodeFloat(f16Format, 1) == 0x1p-24);
}

TEST_CASE("each rounding mode agrees with the host") {
  // A copy of the format takes no short cut through the host.
  const FloatFormat format = f32Format;
  const std::pair<Rounding, int> modes[] = {{Rounding::Nearest, FE_TONEAREST},
                                            {Rounding::Zero, FE_TOWARDZERO},
                                            {Rounding::Down, FE_DOWNWARD},
                                            {Rounding::Up, FE_UPWARD}};
  std::mt19937_64 random(1);
  for (const auto& [rounding, mode] : modes) {
    unsigned wrong = 0;
    for (int i = 0; i < 20000; ++i) {
      // Few bits make ties and exact results likely.
      const int64_t integer = static_cast<int64_t>(random()) >> random() % 64;
      const double value =
          std::ldexp(static_cast<double>(integer), static_cast<int>(random() % 400) - 250);
      std::fesetround(mode);
      const volatile float fromDouble = static_cast<float>(value);
      const volatile auto fromInteger = static_cast<float>(integer);
      std::fesetround(FE_TONEAREST);
      wrong += encodeFloat(format, value, rounding) != bitsOf(fromDouble);
      wrong +=
          encodeInteger(format, integer < 0, std::abs(integer), rounding) != bitsOf(fromInteger);
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a 16-bit multiply-add rounds once") {
  // The product is halfway between two bf16 numbers, and a double cannot hold the sum.
  Lanes a{{0x3fc0, 0x3fc0, 0x3fc0}};
  Lanes b{{0x3f83, 0x3f83, 0x3f83}};
  Lanes c{{0x0001, 0x8001, 0x0000}};
  const Lanes* sources[] = {&a, &b, &c};
  Lanes result;
  multiplyAddBF16(result, sources, allLanes);
  CHECK(result[0] == 0x3fc5);
  CHECK(result[1] == 0x3fc4);
  CHECK(result[2] == 0x3fc4);
}

}  // namespace cutec::sim
