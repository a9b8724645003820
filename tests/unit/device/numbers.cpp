#include <catch2/generators/catch_generators.hpp>

#include "kernel.h"

namespace cutec::test {
namespace {

void keepEveryOp(Kernel& k, Type type) {
  for (int number = 0; number <= static_cast<int>(Opcode::Fma); ++number) {
    const auto opcode = static_cast<Opcode>(number);
    if (!applies(opcode, type.element)) continue;
    k.keep(k.arithmetic(opcode, {k.input(type), k.input(type), k.input(type)}));
  }
  k.keep(k.build.select(k.input(type.withElement(DType::Bool)), k.input(type), k.input(type)));
  for (const DType to : allTypes) k.keep(k.build.cast(k.input(type), type.withElement(to)));
}

std::string binaryPtx(Opcode opcode, const std::function<Values(Kernel&)>& makeOperands) {
  Kernel k;
  const Values operands = makeOperands(k);
  k.keep(k.build.binary(opcode, operands[0], operands[1]));
  return k.text(DeviceStage::Ptx);
}

}  // namespace

TEST_CASE("ptxas accepts every opcode and cast of every type") {
  const auto [target, lanes] = GENERATE(table<const char*, uint32_t>(
      {{"sm_80", 0}, {"sm_80", 2}, {"sm_90a", 3}, {"sm_100a", 2}, {"sm_120", 0}}));
  CAPTURE(target, lanes);
  Kernel k;
  k.options.target = *Target::parse(target);
  for (const DType type : allTypes) {
    k.next(std::string("of_") + info(type).shortName);
    keepEveryOp(k, Type(type, lanes));
  }
  CHECK(has(k.text(DeviceStage::Mlir), "arith.addi"));
  const std::string ptx = k.ptx();
  CHECK(count(ptx, ".entry") == std::size(allTypes) + 1);
  CHECK(!has(ptx, ".local"));
}

TEST_CASE("facts remove the fix-ups of floor division") {
  const Opcode opcode = GENERATE(Opcode::FloorDiv, Opcode::Mod, Opcode::CeilDiv);
  const std::string natural = binaryPtx(opcode, [](Kernel& k) {
    return Values{k.parameter(DType::I32, 0, INT32_MAX), k.parameter(DType::I32, 1, INT32_MAX)};
  });
  CHECK(has(natural, opcode == Opcode::Mod ? "rem.u32" : "div.u32"));
  CHECK(!has(natural, "setp"));

  const std::string anySign = binaryPtx(
      opcode, [](Kernel& k) { return Values{k.parameter(DType::I32), k.parameter(DType::I32)}; });
  CHECK(count(anySign, "div.s32") + count(anySign, "rem.s32") == 1);
  CHECK(has(anySign, "setp"));

  const std::string byEight =
      binaryPtx(opcode, [](Kernel& k) { return Values{k.parameter(DType::I32), k.i32(8)}; });
  CHECK(has(byEight, opcode == Opcode::Mod ? "and.b32" : "shr.s32"));
  CHECK(!has(byEight, "div."));
}

TEST_CASE("a division by zero that only LLVM can see stays in the code") {
  Kernel k;
  Value* slot = k.build.stackSlot({.bytes = 4, .alignment = 4});
  k.build.store(slot, k.i32(0));
  k.inlinePtx("bar.warp.sync -1;", "");
  k.keep(k.build.binary(Opcode::FloorDiv, k.input(DType::I32), k.build.load(slot, DType::I32)));
  const std::string ptx = k.text(DeviceStage::Ptx);
  CHECK(has(ptx, "div.s32"));
  CHECK(has(ptx, "st.global"));
}

TEST_CASE("a shift checks its count only if it may reach the width") {
  const auto llvmOf = [](int mostCount) {
    Kernel k;
    k.keep(k.build.binary(Opcode::Shl, k.input(DType::I32), k.parameter(DType::I32, 0, mostCount)));
    return k.text(DeviceStage::Llvm);
  };
  CHECK(!has(llvmOf(31), "select"));
  CHECK(has(llvmOf(32), "select"));
}

TEST_CASE("floats fuse a multiply and an add, and are otherwise exact") {
  Kernel k;
  Value* product = k.build.binary(Opcode::Mul, k.input(DType::F32), k.input(DType::F32));
  k.keep(k.build.binary(Opcode::Add, product, k.input(DType::F32)));
  k.keep(k.build.binary(Opcode::Div, k.input(DType::F32), k.input(DType::F32)));
  k.keep(k.op("__nv_sqrtf", {k.input(DType::F32)}, {DType::F32})[0]);
  const std::string ptx = k.ptx();
  CHECK(has(ptx, "fma.rn.f32"));
  CHECK(has(ptx, "div.rn.f32"));
  CHECK(has(ptx, "sqrt.rn.f32"));
  CHECK(!has(ptx, "ftz"));
}

TEST_CASE("a float becomes 0 as an Int64 if it is NaN") {
  Kernel k;
  k.keep(k.build.cast(k.input(DType::F32), DType::I64));
  const std::string ptx = k.ptx();
  CHECK((has(ptx, "setp.nan.f32") || has(ptx, "setp.num.f32")));
}

TEST_CASE("an op that never overflows says so by its type's sign") {
  Kernel k;
  for (const DType type : {DType::I32, DType::U64})
    k.keep(k.build.binary(Opcode::Mul, k.input(type), k.input(type), ir::Overflow::Never));
  k.keep(k.build.binary(Opcode::Mul, k.input(DType::I16), k.input(DType::I16)));
  const std::string code = k.text(DeviceStage::Llvm);
  CHECK(has(code, "mul nsw i32"));
  CHECK(has(code, "mul nuw i64"));
  CHECK(has(code, "mul i16"));
}

}  // namespace cutec::test
