#include <cutec/scalar_bits.h>

#include <catch2/catch_test_macros.hpp>

namespace cutec {
namespace {

using Wide = __int128;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Wide floorOf(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

// Both the typed rules and the dispatcher give the wrapped mathematical result.
template <class T>
bool followsMathematics(DType type, T a, T b) {
  const auto agree = [&](ScalarOp op, T typed, Wide exact) {
    return typed == static_cast<T>(exact) &&
           applyScalar(op, type, toBits(a), toBits(b)) == toBits(typed);
  };
  const auto checked = [&](ScalarOp op, bool (*check)(T, T, T&), Wide exact) {
    T result{};
    const bool fits = exact == static_cast<T>(exact);
    return check(a, b, result) == fits && scalarOverflows(op, type, toBits(a), toBits(b)) != fits;
  };
  const Wide x = a, y = b;
  const auto product = static_cast<Wide>(static_cast<unsigned __int128>(x) * y);
  const bool shiftsOut = y < 0 || y >= bitWidth(type);
  using enum ScalarOp;
  return agree(Add, add(a, b), x + y) && agree(Sub, sub(a, b), x - y) &&
         agree(Mul, mul(a, b), product) && agree(Neg, neg(a), -x) &&
         agree(Abs, cutec::abs(a), x < 0 ? -x : x) && checked(Add, checkedAdd, x + y) &&
         checked(Sub, checkedSub, x - y) && checked(Mul, checkedMul, product) &&
         agree(Shl, shl(a, b), shiftsOut ? 0 : x << y) &&
         agree(Shr, shr(a, b), x >> (shiftsOut ? 100 : y)) &&
         (y == 0 || (agree(FloorDiv, floorDiv(a, b), floorOf(x, y)) &&
                     agree(CeilDiv, ceilDiv(a, b), -floorOf(-x, y)) &&
                     agree(Mod, mod(a, b), x - floorOf(x, y) * y)));
}

// Every finite value comes back from a double, and each tie between two goes to the even one.
template <class Half>
int firstMisrounded() {
  for (uint16_t bits = 0; std::isfinite(double(Half::fromBits(bits + 1))); ++bits) {
    const auto low = double(Half::fromBits(bits));
    const double tie = (low + double(Half::fromBits(bits + 1))) / 2;
    if (Half(low).bits != bits || Half(-low).bits != (bits | 0x8000) ||
        Half(tie).bits != bits + bits % 2 || Half(std::nextafter(tie, 0)).bits != bits ||
        Half(std::nextafter(tie, HUGE_VAL)).bits != bits + 1) {
      return bits;
    }
  }
  return -1;
}

}  // namespace

TEST_CASE("integers wrap, and divide as Python's do") {
  for (int number = 1; number <= 8; ++number) {
    const auto type = static_cast<DType>(number);
    withScalarType(type, [&](auto zero) {
      using T = decltype(zero);
      if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        const T least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
        const T edges[] = {least, T(least + 1), T(-7), T(-2), T(-1), 0,           1,   2, 7,
                           8,     31,           32,    63,    64,    T(most - 1), most};
        for (const T a : edges) {
          for (const T b : edges) {
            CAPTURE(number, toBits(a), toBits(b));
            CHECK(followsMathematics(type, a, b));
          }
        }
      }
    });
  }
}

TEST_CASE("16-bit floats round once, to nearest even") {
  CHECK(firstMisrounded<Float16>() == -1);
  CHECK(firstMisrounded<BFloat16>() == -1);
  CHECK(Float16(1.0).bits == 0x3c00);
  CHECK(BFloat16(-2).bits == 0xc000);
  CHECK(double(Float16::fromBits(1)) == 0x1p-24);
  CHECK(double(BFloat16::fromBits(1)) == 0x1p-133);
  CHECK(Float16(65519.9).bits == 0x7bff);
  CHECK(Float16(65520).bits == 0x7c00);
  CHECK(Float16(1e300).bits == 0x7c00);
  CHECK(Float16(1e-300).bits == 0);
  CHECK(std::isnan(double(Float16(nan))));
  // A double would lose the last bit, and then see a tie.
  CHECK(double(BFloat16((uint64_t{257} << 54) + 1)) == 0x1.02p62);
  CHECK(double(BFloat16(INT64_MIN)) == -0x1p63);
  CHECK(double(fma<BFloat16>(1.5, 0x1.02p0, -0x1p-100)) == 0x1.82p0);
  CHECK(double(fma<BFloat16>(1.5, 0x1.02p0, 0)) == 0x1.84p0);
}

TEST_CASE("floats convert to integers by truncating and saturating") {
  CHECK(convert<int32_t>(-2.9f) == -2);
  CHECK(convert<int32_t>(0x1p31f) == INT32_MAX);
  CHECK(convert<int64_t>(-HUGE_VAL) == INT64_MIN);
  CHECK(convert<uint64_t>(0x1p64) == UINT64_MAX);
  CHECK(convert<uint8_t>(Float16(-3)) == 0);
  CHECK(convert<int64_t>(nan) == 0);
  CHECK(convert<bool>(nan));
  CHECK(convertScalar(DType::U64, DType::F32, UINT64_MAX) == toBits(0x1p64f));
  CHECK(convertScalar(DType::I16, DType::Bool, 256) == 1);
  CHECK(convertOverflows(DType::I64, DType::U64, -1));
  CHECK_FALSE(convertOverflows(DType::I64, DType::I8, -128));
}

TEST_CASE("floats divide as Python's do, and min and max ignore a NaN") {
  CHECK(floorDiv(1.0, 0.1) == 9);
  CHECK(floorDiv(-7.5f, 2.0f) == -4);
  CHECK(mod(-7.5, 2.0) == 0.5);
  CHECK(std::signbit(mod(4.0, -2.0)));
  CHECK(min(nan, 1.0) == 1);
  CHECK(max(1.0, nan) == 1);
  CHECK(std::signbit(min(0.0, -0.0)));
  CHECK_FALSE(std::signbit(max(-0.0, 0.0)));
}

TEST_CASE("a range's length does not overflow") {
  CHECK(tripCount(0, 10, 3) == 4);
  CHECK(tripCount(10, 0, -3) == 4);
  CHECK(tripCount(10, 0, 3) == 0);
  CHECK(tripCount(0, 10, 0) == 0);
  CHECK(tripCount<int64_t>(INT64_MIN, INT64_MAX, 1) == UINT64_MAX);
  CHECK(tripCount<int64_t>(INT64_MAX, INT64_MIN, INT64_MIN) == 2);
}

}  // namespace cutec
