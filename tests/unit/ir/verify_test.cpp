#include <catch2/catch_test_macros.hpp>

#include "tests/unit/ir/fixture.h"

namespace cutec::ir::test {

TEST_CASE_METHOD(Fixture, "the verifier names the rule that faulty IR breaks") {
  Value* sum = b.binary(Opcode::Add, argument(DType::I32), argument(DType::I32));
  Value* inner = nullptr;
  when(argument(DType::Bool), [&] { print(inner = with(Opcode::Xor, sum, 3)); });
  Op* launched = launch([&] { b.store(b.shared({.bytes = 4, .alignment = 4}), sum); });
  b.endFunction();
  REQUIRE(!verify(*entry, /*isFinished=*/false));

  std::vector<Op*>& ops = entry->body->ops;
  bool isFinished = false;
  std::string rule;
  SECTION("a use before its definition") {
    std::swap(ops[0], ops[1]);
    rule = "defined before its use";
  }
  SECTION("a use outside its region") {
    launched->operands[0] = inner;
    rule = "in scope";
  }
  SECTION("operands of two types") {
    sum->op->operands[1] = b.integer(DType::I64, 1);
    rule = "in `add`, the types";
  }
  SECTION("an arm that yields too much") {
    ops[1]->blocks[0]->yields.push_back(inner);
    rule = "in `if`, the types";
  }
  SECTION("an op that is listed twice") {
    ops.push_back(ops[0]);
    rule = "defined once";
  }
  SECTION("a finished kernel that uses the entry's value") {
    isFinished = true;
    rule = "only its own values";
  }
  const std::optional<FinishError> fault = verify(*entry, isFinished);
  REQUIRE(fault);
  CAPTURE(fault->message);
  CHECK(llvm::StringRef(fault->message).contains(rule));
}

}  // namespace cutec::ir::test
