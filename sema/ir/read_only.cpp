#include "sema/ir/read_only.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include "sema/ir/flows.h"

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

  void pass(const Flow& flow) {
    for (const auto [receiver, source] : llvm::zip_equal(flow.receivers, flow.sources)) {
      if (!flow.joins) {
        set(receiver, of(source));
      } else if (of(receiver) != of(source) && of(receiver) != &unsure_) {
        set(receiver, &unsure_);
        isSettled_ = false;
      }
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
      case Opcode::For: set(op.blocks[0]->arguments[0], of(operands[0])); break;
      default: break;
    }
    if (followFlows(
            op, [&](const Flow& flow) { pass(flow); }, [&](const Block& block) { visit(block); }))
      return;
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
