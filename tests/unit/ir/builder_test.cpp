#include <catch2/catch_test_macros.hpp>

#include "tests/unit/ir/fixture.h"

namespace cutec::ir::test {

using enum Opcode;
using enum DType;

TEST_CASE_METHOD(Fixture, "sums and products collect their constants") {
  Value* x = argument(I32);
  Value* y = argument(I32);
  CHECK(with(Add, x, 0) == x);
  CHECK(with(Mul, x, 1) == x);
  CHECK(with(Mul, x, 0) == i32(0));
  CHECK(with(Sub, with(Add, x, 3), 3) == x);
  CHECK(with(Mul, with(Shl, x, 2), 3) == with(Mul, x, 12));
  CHECK(with(Mul, with(Add, x, 1), 4) == with(Add, with(Mul, x, 4), 4));
  CHECK(b.binary(Add, with(Add, x, 1), y) == with(Add, b.binary(Add, y, x), 1));
  CHECK(b.binary(Sub, with(Add, x, 4), x) == i32(4));
}

TEST_CASE_METHOD(Fixture, "division undoes a product only if that cannot wrap") {
  Value* row = argument(I32, {0, 1000, 1});
  Value* column = argument(I32, {0, 23, 1});
  Value* linear = b.binary(Add, with(Mul, row, 24), column);
  CHECK(linear->op->overflow == Overflow::Never);
  CHECK(with(FloorDiv, linear, 24) == row);
  CHECK(with(Mod, linear, 24) == column);
  CHECK(with(CeilDiv, with(Mul, row, 24), 8) == with(Mul, row, 3));
  CHECK(with(Mod, with(Mul, row, 24), 3) == i32(0));

  Value* any = argument(I32);
  CHECK(with(Mul, any, 24)->facts.divisor == 8);
  CHECK(with(FloorDiv, with(Mul, any, 24), 24) != any);
  CHECK(with(FloorDiv, with(Mul, any, 24, Overflow::Never), 24) == any);
}

TEST_CASE_METHOD(Fixture, "facts decide comparisons, extremes and conversions") {
  Value* lane = argument(I32, {0, 31, 1});
  CHECK(with(Lt, lane, 32) == b.boolean(true));
  CHECK(with(Eq, with(Mul, lane, 2), 7) == b.boolean(false));
  CHECK(with(Min, lane, 31) == lane);
  CHECK(with(And, lane, 255) == lane);
  CHECK(with(Shr, lane, 5) == i32(0));
  CHECK(b.cast(b.cast(lane, U8), I64) == b.cast(lane, I64));
  CHECK(b.cast(b.cast(argument(I64), I32), I64)->op->operands[0]->type == Type(I32));
}

TEST_CASE_METHOD(Fixture, "what can fail is not folded away") {
  CHECK(mayDivideByZero(*b.binary(FloorDiv, i32(0), argument(I32))->op));
  CHECK(mayDivideByZero(*with(Mod, i32(1), 0)->op));
  CHECK(with(Add, i32(INT32_MAX), 1, Overflow::Checked)->op->overflow == Overflow::Checked);
  Value* size = with(Mul, argument(I32, {0, INT32_MAX, 1}), 3, Overflow::Checked);
  CHECK(size->op->overflow == Overflow::Checked);
  CHECK(size->facts == Facts{0, INT32_MAX - 1, 3});
}

TEST_CASE_METHOD(Fixture, "floats fold exactly and are not reassociated") {
  Value* x = argument(F32);
  Value* one = b.real(F32, 1);
  CHECK(b.binary(Add, b.real(F16, 2048), b.real(F16, 1)) == b.real(F16, 2048));
  CHECK(b.binary(Mul, x, one) == x);
  CHECK(b.binary(Add, x, b.real(F32, -0.0)) == x);
  CHECK(b.binary(Add, x, b.real(F32, 0)) != x);
  CHECK(b.binary(Sub, b.binary(Add, x, one), one) != x);
  CHECK_FALSE(b.binary(Eq, x, x)->isConstant());
}

TEST_CASE_METHOD(Fixture, "an assumption leaves the original value alone") {
  Value* x = argument(I32);
  Value* aligned = b.assume(x, {0, 100, 8});
  CHECK(aligned->facts == Facts{0, 96, 8});
  CHECK(x->facts == Facts::of(I32));
  CHECK(b.assume(x, {0, 100, 4}) != aligned);
  CHECK(b.assume(aligned, {0, 200, 2}) == aligned);
}

TEST_CASE_METHOD(Fixture, "constant offsets merge and go outermost") {
  Value* p = argument(Type::pointer(Space::Global), alignedTo(16));
  Value* i = argument(I32, {0, 1024, 4});
  CHECK(b.offset(p, i32(0), 4) == p);
  Value* q = b.offset(b.offset(p, i32(1), 4), b.cast(with(Add, i, 3), I64), 4);
  CHECK(q == b.offset(b.offset(p, i, 4), i32(16), 1));
  CHECK(q->op->operands[1] == b.integer(I64, 16));
  CHECK(q->facts.divisor == 16);
  Value* mayWrap = with(Add, argument(I32), 3);
  CHECK(b.offset(p, mayWrap, 4)->op->operands[1] == mayWrap);
}

TEST_CASE_METHOD(Fixture, "an XOR moves to a shared address only if that is aligned enough") {
  Value* index = with(Xor, argument(I32, {0, 255, 4}), 8);
  const auto madeBy = [&](Space space, uint64_t alignment, int64_t scale) {
    return b.offset(argument(Type::pointer(space), alignedTo(alignment)), index, scale)->op->opcode;
  };
  CHECK(madeBy(Space::Shared, 1024, 4) == Cast);
  CHECK(madeBy(Space::Shared, 512, 4) == Offset);
  CHECK(madeBy(Space::Shared, 1024, 3) == Offset);
  CHECK(madeBy(Space::Global, 1024, 4) == Offset);
}

TEST_CASE_METHOD(Fixture, "lanes are traced to their sources") {
  Value* x = argument(F32);
  Value* v = b.load(argument(Type::pointer(Space::Global)), {F32, 2});
  Value* joined = b.concat({x, v, x});
  CHECK(b.extract(joined, i32(3)) == x);
  CHECK(b.shuffle(joined, {1, 2}) == v);
  CHECK(b.shuffle(joined, {0, 3}) == b.splat(x, 2));
  CHECK(b.concat({b.extract(v, i32(0)), b.extract(v, i32(1))}) == v);
  CHECK(b.bitcast(b.concat({b.integer(U16, 1), b.integer(U16, 2)}), I32) == i32(0x20001));
}

TEST_CASE_METHOD(Fixture, "an op is reused only where it is in reach") {
  Value* x = argument(I32);
  Value* outer = with(Xor, x, 1);
  b.beginBlock();
  CHECK(with(Xor, x, 1) == outer);
  Value* inner = with(Xor, x, 2);
  b.endBlock();
  CHECK_FALSE(Builder::inScope(inner));
  CHECK(with(Xor, x, 2) != inner);

  const Builder::Mark mark = b.mark();
  Value* dropped = with(Xor, x, 4);
  b.rewind(mark);
  CHECK(with(Xor, x, 4) != dropped);
  launch([&] { CHECK(with(Xor, x, 1) != outer); });
}

TEST_CASE_METHOD(Fixture, "the text shows facts, payloads and regions") {
  entry->name = "a\"b";
  Value* p = argument(Type::pointer(Space::Global), alignedTo(16));
  loop(i32(8), [&](Value* i) { b.store(b.offset(p, with(Mul, i, 2), 4), b.real(F32, 0.5)); });
  CHECK(text(*entry) == R"(entry "a\"b" (%0: ptr<gmem> align 16) {
  for 0:i32, 8:i32, 1:i32 (%1: i32 [0, 7]) {
    %2: i32 [0, 14] div 2 = mul.exact %1, 2:i32
    %3: ptr<gmem> align 8 = offset %0, %2 #4
    store %3, 0.5:f32
  }
}
)");
}

}  // namespace cutec::ir::test
