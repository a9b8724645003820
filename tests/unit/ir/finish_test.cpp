#include <catch2/catch_test_macros.hpp>

#include "tests/unit/ir/fixture.h"

namespace cutec::ir::test {
namespace {

using enum Opcode;
using enum DType;
using Printed = std::vector<uint64_t>;

std::vector<const Op*> all(const Function& function, Opcode opcode) {
  std::vector<const Op*> ops;
  walk(*function.body, [&](const Op& op) {
    if (op.opcode == opcode) ops.push_back(&op);
  });
  return ops;
}

}  // namespace

TEST_CASE_METHOD(Fixture, "only the loops that index registers are unrolled") {
  Value* n = argument(I32);
  launch([&] {
    Value* tile = b.stackSlot({64, 16});
    loop(i32(3), [&](Value* k) {
      loop(i32(4), [&](Value* i) {
        loop(i, [&](Value* j) {
          Value* cell = b.offset(tile, j, 4);
          when(b.binary(Lt, k, n), [&] { b.store(cell, b.binary(Add, b.load(cell, I32), k)); });
        });
      });
    });
    print(b.load(tile, {I32, 4}));
  });
  REQUIRE(finish() == "");
  CHECK(count(kernel(), StackSlot) == 0);
  REQUIRE(count(kernel(), For) == 1);
  CHECK(all(kernel(), For)[0]->results.size() == 3);
  CHECK(interpret(*entry, {3}) == Printed{9, 6, 3, 0});
}

TEST_CASE_METHOD(Fixture, "a carried counter that indexes registers unrolls its loop") {
  Value* tile = b.stackSlot({16, 4});
  Block* body = b.beginBlock();
  Value* i = b.addArgument(body, I32, Facts::of(I32));
  Value* counter = b.addArgument(body, I32, Facts::of(I32));
  b.store(b.offset(tile, counter, 4), i);
  body->yields = {with(Add, counter, 1)};
  std::ignore = b.forOp(i32(9), i32(5), i32(-1), i32(0), {}, b.endBlock());
  print(b.load(b.offset(tile, i32(3), 4), I32));
  REQUIRE(finish() == "");
  CHECK(entry->body->ops.size() == 1);
  CHECK(interpret(*entry, {}) == Printed{6});
}

TEST_CASE_METHOD(Fixture, "a while loop that counts through registers is unrolled") {
  Value* tile = b.stackSlot({16, 4});
  Block* test = b.beginBlock();
  Value* i = b.addArgument(test, I32, Facts::of(I32));
  test->yields = {with(Lt, i, 4), i};
  b.endBlock();
  Block* body = b.beginBlock();
  i = b.addArgument(body, I32, Facts::of(I32));
  b.store(b.offset(tile, i, 4), with(Mul, i, 10));
  body->yields = {with(Add, i, 1)};
  print(b.whileOp(i32(0), test, b.endBlock())[0]);
  print(b.load(b.offset(tile, i32(3), 4), I32));
  REQUIRE(finish() == "");
  CHECK(entry->body->ops.size() == 2);
  CHECK(interpret(*entry, {}) == Printed{4, 30});
}

TEST_CASE_METHOD(Fixture, "a slot with a run-time index stays in memory") {
  Value* index = argument(I32, {0, 3, 1});
  Value* tile = b.stackSlot({16, 4});
  b.store(b.offset(tile, index, 4), i32(7));
  print(b.load(tile, I32));
  REQUIRE(finish() == "");
  CHECK(count(*entry, StackSlot) == 1);
}

TEST_CASE_METHOD(Fixture, "a vector passes whole through a fragment and a branch") {
  Value* p = argument(Type::pointer(Space::Global), alignedTo(16));
  Value* inBounds = argument(Bool);
  launch([&] {
    Value* fragment = b.stackSlot({32, 16});
    Value* half = b.offset(fragment, i32(16), 1);
    b.store(fragment, b.splat(b.real(F16, 0), 16));
    when(inBounds, [&] { b.store(half, b.load(p, {F16, 8})); });
    b.store(p, b.load(half, {F16, 8}));
  });
  REQUIRE(finish() == "");
  const Op& branch = *all(kernel(), If).at(0);
  REQUIRE(branch.results.size() == 1);
  CHECK(branch.blocks[0]->yields[0]->op->opcode == Load);
  CHECK(all(kernel(), Store).at(0)->operands[1] == branch.results[0]);
}

TEST_CASE_METHOD(Fixture, "a fragment that is read as another type stays in registers") {
  Value* word = argument(U32);
  launch([&] {
    Value* fragment = b.stackSlot({8, 8});
    b.store(fragment, b.concat({word, b.integer(U32, 0x40003)}));
    print(b.load(b.offset(fragment, i32(1), 2), {U16, 3}));
  });
  REQUIRE(finish() == "");
  CHECK(count(kernel(), StackSlot) == 0);
  CHECK(interpret(*entry, {0x20001}) == Printed{2, 3, 4});
}

TEST_CASE_METHOD(Fixture, "a loop drops what is unused or unchanged, and bounds its counters") {
  Value* n = argument(I32);
  Block* body = b.beginBlock();
  Value* arguments[4];
  for (Value*& value : arguments) value = b.addArgument(body, I32, Facts::of(I32));
  const auto [i, unused, unchanged, counter] = arguments;
  print(b.binary(Add, unchanged, with(Max, counter, 0)));
  body->yields = {b.binary(Mul, unused, i), unchanged, with(Add, counter, 1)};
  std::ignore = b.forOp(i32(0), n, i32(1), {i32(1), i32(10), i32(0)}, {}, b.endBlock());
  REQUIRE(finish() == "");
  CHECK(all(*entry, For).at(0)->results.size() == 1);
  CHECK(count(*entry, Max) == 0);
  CHECK(interpret(*entry, {2}) == Printed{10, 11});
}

TEST_CASE_METHOD(Fixture, "shared memory is laid out as the source shows") {
  const auto body = [&] {
    b.shared({4, 4});
    print(b.shared({100, 128, Allocation::Dynamic}));
    when(b.boolean(false), [&] { print(b.shared({16, 16})); });
    loop(i32(2), [&](Value*) { print(b.shared({8, 8})); }, {.full = true});
    print(b.shared({0, 16, Allocation::DynamicBase}));
  };
  launch(body, "small", 10);
  launch(body, "large", 1000);
  REQUIRE(finish() == "");
  Printed offsets;
  for (const Op* op : all(kernel(), Shared)) offsets.push_back(op->get<Allocation>().offset);
  CHECK(offsets == Printed{128, 32, 32, 128});
  CHECK(kernel().dynamicSharedOffset == 128);
  CHECK(kernel().sharedBytes == 228);
  CHECK(all(*entry, Opcode::Launch)[0]->operands[Launch::sharedBytes]->bits == 228);
  CHECK(all(*entry, Opcode::Launch)[1]->operands[Launch::sharedBytes]->bits == 1128);
}

TEST_CASE_METHOD(Fixture, "a kernel's check moves to the host if the host has its operands") {
  Value* n = argument(I32, {0, INT32_MAX, 1});
  launch([&] {
    print(with(Mul, with(CeilDiv, n, 2), 8, Overflow::Checked));
    b.binary(Mul, n, n, Overflow::Checked);
    loop(with(Min, n, 2), [&](Value* i) { print(with(Add, i, INT32_MAX, Overflow::Checked)); });
  });
  REQUIRE(finish() == "");
  CHECK(count(kernel(), Mul) == 0);
  CHECK(kernel().body->arguments[0]->facts == Facts{0, INT32_MAX - 7, 8});
  CHECK(interpret(*entry, {1 << 20}) == Printed{1 << 22, INT32_MAX, uint64_t(INT32_MIN)});
  CHECK_THROWS_AS(interpret(*entry, {1 << 30}), Failed);
}

TEST_CASE_METHOD(Fixture, "a division that a kernel guards stays in the kernel") {
  Value* n = argument(I32);
  launch([&] {
    when(with(Ne, n, 0),
         [&] { print(with(Mul, b.binary(FloorDiv, i32(1 << 30), n), 4, Overflow::Checked)); });
  });
  REQUIRE(finish() == "");
  CHECK(interpret(*entry, {0}).empty());
}

TEST_CASE_METHOD(Fixture, "an unrolled host loop launches one kernel") {
  Value* pair = b.concat({argument(I32), i32(5)});
  loop(i32(2),
       [&](Value* i) {
         Value* sum = b.binary(Add, pair, b.splat(i, 2));
         launch([&] { print(sum); });
       },
       {.full = true});
  REQUIRE(finish() == "");
  CHECK(count(*entry, Opcode::Launch) == 2);
  CHECK(kernelsOf(entry).size() == 1);
  CHECK(interpret(*entry, {1}) == Printed{1, 5, 2, 6});
}

TEST_CASE_METHOD(Fixture, "what cannot be finished is an error") {
  std::string expected;
  SECTION("a huge unrolling") {
    loop(i32(INT32_MAX), [&](Value* i) { print(i); }, {.full = true});
    expected = "this loop unrolls to more than";
  }
  SECTION("too many parameters") {
    launch([&] {
      for (int i = 0; i < 4096; ++i) print(argument(I64));
    });
    expected = "take 32768 bytes";
  }
  SECTION("the host's registers in a kernel") {
    Value* slot = b.stackSlot({4, 4});
    launch([&] { print(b.load(slot, I32)); });
    expected = "register tensor that the host made";
  }
  SECTION("shared memory aligned beyond its base") {
    launch([&] { b.shared({4, 2048}); });
    expected = "at most 1024";
  }
  const std::string message = finish();
  CAPTURE(message);
  CHECK(message.find(expected) != std::string::npos);
}

TEST_CASE_METHOD(Fixture, "linking merges equal kernels and gives each a PTX name") {
  const std::pair<const char*, int> kernels[] = {
      {"saxpy_kernel", 1}, {"saxpy_kernel", 1}, {"saxpy_kernel", 2}, {"saxpy_kernel_2", 3},
      {"add", 4},          {"__nv_expf", 5},    {"größe \"x\"", 6},  {"2d", 7}};
  for (const auto& [name, number] : kernels) launch([&] { print(i32(number)); }, name);
  REQUIRE(finish() == "");
  linkKernels(entry);
  std::string names;
  for (const Function* kernel : kernelsOf(entry)) names += kernel->name + " ";
  CHECK(names ==
        "saxpy_kernel saxpy_kernel_2 saxpy_kernel_2_2 add_kernel kernel___nv_expf "
        "gr__e__x__kernel kernel_2d ");
  CHECK(interpret(*entry, {}) == Printed{1, 1, 2, 3, 4, 5, 6, 7});
}

}  // namespace cutec::ir::test
