#include "runtime/plan/module.h"

#include <catch2/catch_test_macros.hpp>

#include "entries.h"
#include "mock_driver.h"
#include "runtime/plan/encoding.h"

using namespace cutec;
using ir::Opcode;

namespace {

// f(n, k, stream) checks that n >= 0 and launches n * n // k blocks, with the target's number.
struct TwoTargets : testing::Entries {
  TwoTargets() {
    mock::reset();
    bytes = codegen::writeModule({build({80, 0}), build({90, 'a'})}, sources);
    REQUIRE(loaded.load(bytes));
  }

  codegen::TargetBuild build(Target target) {
    begin("f");
    ir::Value* n = scalar("n", DType::I32);
    ir::Value* k = scalar("k", DType::I32);
    ir::Value* on = stream();
    (void)builder.add(Opcode::Check,
                      {builder.binary(Opcode::Le, builder.integer(DType::I32, 0), n), n}, {},
                      "n is {}");
    ir::Value* square = builder.binary(Opcode::Mul, n, n, ir::Overflow::Checked);
    launch("k", builder.cast(builder.binary(Opcode::FloorDiv, square, k), DType::I64), on,
           {i64(target.sm)});
    return {target, {end()}, target.name()};
  }

  Status call(int n, int k, uint64_t on = 0) const {
    return loaded.call(0, {{static_cast<uint64_t>(n), static_cast<uint64_t>(k), on}}, mock::open);
  }

  std::string bytes;
  plan::Module loaded;
};

}  // namespace

TEST_CASE_METHOD(TwoTargets, "each device runs its own target's body") {
  CHECK(call(4, 2));
  CHECK(call(3, 2, mock::streamOf(1)));
  CHECK(mock::launches ==
        "k8 on 0 grid 8,1,1 block 32,1,1 shared 0 90\n"
        "k8 on 1 grid 4,1,1 block 32,1,1 shared 0 80\n");
  loaded = {};
  CHECK(mock::state.setUp == "load sm_90a;load sm_80;unload;unload;");
}

TEST_CASE_METHOD(TwoTargets, "what the targets have in common fails before the driver opens") {
  CHECK(call(-1, 1).message() == "n is -1");
  CHECK(call(-1, 1).location().line == 2);
  CHECK(call(1, 0).message() == "integer division by zero (at dir/a.cute:2:5)");
  CHECK(call(65536, 1).reason() == "65536 * 65536 does not fit in Int32");
  CHECK(loaded.call(0, {}, mock::open).code() == Status::InvalidArgument);
  CHECK(loaded.call(1, {}, mock::open).code() == Status::InvalidArgument);
  CHECK(mock::state.opens == 0);
}

TEST_CASE_METHOD(TwoTargets, "damaged modules are refused") {
  size_t accepted = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 4;
    accepted += loaded.load(changed).ok() + loaded.load(bytes.substr(0, i)).ok();
  }
  CHECK(accepted == 0);

  plan::Plan plan;
  REQUIRE(plan::decode(bytes, plan));
  CHECK(plan::encode(plan) == bytes);
  plan.entries[0].body.instructions[0].results[0].bits = plan.entries[0].slotCount;
  CHECK(loaded.load(plan::encode(plan)).message() == "the module is damaged");
}
