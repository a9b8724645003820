#include <catch2/catch_test_macros.hpp>
#include <random>

#include "tests/unit/ir/fixture.h"

namespace cutec::ir::test {
namespace {

// A few evenly spaced numbers, often around zero or at an end of the type's range.
Facts smallSet(DType type, std::mt19937& random) {
  const Facts all = Facts::of(type);
  const Wide centres[] = {0, 0, all.min, all.max, bitWidth(type), Wide{random() % 100}};
  const Wide centre = centres[random() % std::size(centres)];
  const uint64_t divisor = random() % 2 ? 1 : 1 + random() % 12;
  const Wide first = (floorDivide(centre, divisor) - random() % 4) * divisor;
  const Facts set = refine(type, all, {first, first + Wide{random() % 6} * divisor, divisor});
  return set == all ? exactly(centre) : set;
}

}  // namespace

TEST_CASE("an op's facts hold for every pair of operands that its operands' facts allow") {
  using enum Opcode;
  std::mt19937 random(1);
  for (const Opcode opcode :
       {Add, Sub, Mul, FloorDiv, Mod, CeilDiv, Min, Max, And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le}) {
    for (int round = 0; round < 300; ++round) {
      const auto type = static_cast<DType>(1 + random() % 8);
      Fixture f;
      Value* a = f.argument(type, smallSet(type, random));
      Value* b = f.argument(type, smallSet(type, random));
      const Facts facts = f.b.binary(opcode, a, b)->facts;
      bool holds = true;
      for (Wide x = a->facts.min; x <= a->facts.max; x += std::max<Wide>(a->facts.divisor, 1)) {
        for (Wide y = b->facts.min; y <= b->facts.max; y += std::max<Wide>(b->facts.divisor, 1)) {
          if (isDivision(opcode) && y == 0) continue;
          const Value* result = f.b.binary(opcode, f.b.integer(type, x), f.b.integer(type, y));
          holds &= Facts::join(facts, result->facts) == facts;
        }
      }
      INFO((holds ? "" : text(*f.entry)));
      REQUIRE(holds);
    }
  }
}

}  // namespace cutec::ir::test
