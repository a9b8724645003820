#pragma once

#include <functional>

#include "sema/ir/facts.h"
#include "sema/ir/finish.h"
#include "sema/ir/verify.h"
#include "tests/unit/ir/interpreter.h"

namespace cutec::ir::test {

// A builder inside an open entry, with shorthands.
struct Fixture {
  Module module;
  Builder b{module};
  Function* entry = b.beginFunction(false);

  Value* argument(Type type) { return argument(type, Facts::of(type)); }
  Value* argument(Type type, const Facts& facts) { return b.addArgument(entry->body, type, facts); }
  Value* i32(Wide number) { return b.integer(DType::I32, number); }
  // `a op number`
  Value* with(Opcode opcode, Value* a, Wide number, Overflow overflow = Overflow::Wrap) {
    return b.binary(opcode, a, b.integer(a->type.element, number), overflow);
  }
  void print(Value* value) { std::ignore = b.add(Opcode::Print, value, {}, std::string()); }

  // Launches a new kernel, which `body` builds.
  Op* launch(const std::function<void()>& body, std::string name = "k", int64_t sharedBytes = 0) {
    Function* kernel = b.beginFunction(true);
    kernel->name = std::move(name);
    body();
    b.endFunction();
    std::vector<Value*> operands(Launch::firstArgument, b.integer(DType::I64, 1));
    operands[Launch::sharedBytes] = b.integer(DType::I64, sharedBytes);
    operands[Launch::stream] = b.constant(Type::pointer(Space::Generic), 0);
    std::ignore = b.add(Opcode::Launch, operands, {}, Launch{kernel});
    return b.block()->ops.back();
  }

  void loop(Value* stop, const std::function<void(Value*)>& body, LoopHints unroll = {}) {
    Block* block = b.beginBlock();
    body(b.addArgument(block, DType::I32, Builder::indexFacts(i32(0), stop, i32(1))));
    std::ignore = b.forOp(i32(0), stop, i32(1), {}, unroll, b.endBlock());
  }

  void when(Value* condition, const std::function<void()>& body) {
    b.beginBlock();
    body();
    Block* then = b.endBlock();
    b.beginBlock();
    std::ignore = b.ifOp(condition, then, b.endBlock());
  }

  // Returns the error's message, if there is one.
  std::string finish() {
    b.endFunction();
    auto error = verify(*entry, /*isFinished=*/false);
    if (!error) error = finishEntry(b, *entry);
    if (!error) error = verify(*entry, /*isFinished=*/true);
    return error ? error->message : "";
  }

  const Function& kernel() const { return *kernelsOf(entry).at(0); }
};

}  // namespace cutec::ir::test
