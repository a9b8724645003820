#include "sema/ir/read_only.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

namespace cutec::ir {
namespace {

using Values = llvm::ArrayRef<Value*>;

// Adding any larger integer may move an address to another buffer, such as a peer's.
bool isNearZero(const Value& value) {
  constexpr Wide limit = Wide{1} << 40;
  return -limit < value.facts.min && value.facts.max < limit;
}

bool isAlignmentMask(const Value& value) {
  return value.isConstant() && value.bits >> 32 == UINT32_MAX;
}

// Follows the parameters' addresses forwards. A value's owner is the parameter that it points into,
// null if it owes nothing to any, or `unsure_`.
class Owners {
 public:
  std::optional<FinishError> check(const Function& entry) {
    if (!declare(entry.parameters)) return std::nullopt;
    do {
      isSettled_ = true;
      error_.reset();
      visit(*entry.body);
    } while (!isSettled_);
    return error_;
  }

 private:
  using Owner = const Parameter*;

  // Whether any is read-only.
  bool declare(llvm::ArrayRef<Parameter> parameters) {
    bool anyReadOnly = false;
    for (const Parameter& each : parameters) {
      if (each.form == Parameter::Tensor || each.form == Parameter::Pointer)
        set(each.leaves[0], &each);
      anyReadOnly |= declare(each.fields) || each.readOnly;
    }
    return anyReadOnly;
  }

  Owner of(const Value* value) const { return owners_.lookup(value); }
  Owner either(Owner a, Owner b) const { return a == b ? a : &unsure_; }

  void set(const Value* value, Owner owner) {
    if (owner && of(value) != &unsure_) owners_[value] = owner;
  }

  void pass(Values receivers, Values sources) {
    for (const auto [receiver, source] : llvm::zip_equal(receivers, sources))
      set(receiver, of(source));
  }

  void passAgain(Values carried, Values next) {
    for (const auto [receiver, source] : llvm::zip_equal(carried, next)) {
      if (of(receiver) == of(source) || of(receiver) == &unsure_) continue;
      set(receiver, &unsure_);
      isSettled_ = false;
    }
  }

  Owner ofResult(const Op& op) const {
    const Values operands = op.operands;
    const auto isOwned = [&](const Value* value) { return of(value) != nullptr; };
    const auto owned = llvm::count_if(operands, isOwned);
    if (owned == 0 || effectsOf(op).any(Effects::Reads)) return nullptr;
    // A few bits of an address, such as its misalignment, are only a number.
    const Value& result = *op.results[0];
    if (result.type.element == DType::Bool ||
        (result.type.isScalarInteger() && result.facts.fits(DType::I16)))
      return nullptr;
    if (op.opcode == Opcode::Select) return either(of(operands[1]), of(operands[2]));
    if (owned > 1 || elementBits(result.type.element) < 64) return &unsure_;
    switch (op.opcode) {
      case Opcode::Add:
        if (isOwned(operands[1])) return isNearZero(*operands[0]) ? of(operands[1]) : &unsure_;
        [[fallthrough]];
      case Opcode::Sub: return isNearZero(*operands[1]) ? of(operands[0]) : &unsure_;
      case Opcode::And: return isAlignmentMask(*operands[1]) ? of(operands[0]) : &unsure_;
      case Opcode::Cast:
      case Opcode::Bitcast:
      case Opcode::Assume:
      case Opcode::Offset:
      case Opcode::TensorMap: return isOwned(operands[0]) ? of(operands[0]) : &unsure_;
      default: return &unsure_;
    }
  }

  void checkWrite(const Op& op, const Value* address) {
    const Owner owner = of(address);
    if (error_ || !owner || !owner->readOnly) return;
    error_ = {op.span,
              fmt::format("cannot write to `{}`, a read-only `In` argument; declare it `Out`",
                          owner->name),
              "invalid-argument"};
  }

  // An instruction's destination is its first address that may be in global memory.
  void checkInstruction(const Op& op) {
    const Effects effects = effectsOf(op);
    if (!effects.any(Effects::WritesGlobal) || effects.any(Effects::Undeclared)) return;
    const auto destination = llvm::find_if(op.operands, [](const Value* value) {
      return value->type.space == Space::Global || value->type.space == Space::Generic;
    });
    if (destination != op.operands.end()) checkWrite(op, *destination);
  }

  void visit(const Block& block) {
    for (const Op* op : block.ops) visit(*op);
  }

  void visit(const Op& op) {
    const Values operands = op.operands;
    switch (op.opcode) {
      case Opcode::Store: return checkWrite(op, operands[0]);
      case Opcode::Intrinsic:
      case Opcode::Asm: checkInstruction(op); break;
      case Opcode::If:
        for (const Block* arm : op.blocks) visit(*arm);
        for (const auto [i, result] : llvm::enumerate(op.results))
          set(result, either(of(op.blocks[0]->yields[i]), of(op.blocks[1]->yields[i])));
        return;
      case Opcode::For: {
        const Block& body = *op.blocks[0];
        const Values carried = Values(body.arguments).drop_front();
        set(body.arguments[0], of(operands[0]));
        pass(carried, operands.drop_front(3));
        visit(body);
        passAgain(carried, body.yields);
        return pass(op.results, carried);
      }
      case Opcode::While: {
        const Block &test = *op.blocks[0], &body = *op.blocks[1];
        pass(test.arguments, operands);
        visit(test);
        pass(body.arguments, Values(test.yields).drop_front());
        visit(body);
        passAgain(test.arguments, body.yields);
        return pass(op.results, body.arguments);
      }
      case Opcode::Launch:
        if (const Block* kernel = op.get<Launch>().kernel->body) {
          pass(kernel->arguments, operands.drop_front(Launch::firstArgument));
          visit(*kernel);
        }
        return;
      default: break;
    }
    for (const Value* result : op.results) set(result, ofResult(op));
  }

  const Parameter unsure_;
  llvm::DenseMap<const Value*, Owner> owners_;
  std::optional<FinishError> error_;
  bool isSettled_ = true;
};

}  // namespace

std::optional<FinishError> checkReadOnlyParameters(const Function& entry) {
  return Owners().check(entry);
}

}  // namespace cutec::ir
