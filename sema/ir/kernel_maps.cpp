#include "sema/ir/kernel_maps.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "sema/ir/dead_code.h"
#include "sema/ir/rebuild.h"
#include "sema/ir/traits.h"

namespace cutec::ir {
namespace {

using ValueSet = llvm::SetVector<const Value*>;

// Adds the kernel's values that those in the set are computed from.
bool addSources(ValueSet& values, const Function& kernel) {
  for (size_t next = 0; next < values.size(); ++next) {
    const Value* value = values[next];
    if (value->isConstant() || value->block->function != &kernel) continue;
    const Op* op = value->op;
    if (!op || value->type.isVector() || mayDivideByZero(*op)) return false;
    if (!isLaneWise(op->opcode) && op->opcode != Opcode::Offset && op->opcode != Opcode::TensorMap)
      return false;
    values.insert_range(op->operands);
  }
  return true;
}

}  // namespace

bool isKnownAtLaunch(const Value* value, const Function& kernel) {
  ValueSet values;
  values.insert(value);
  return addSources(values, kernel);
}

void moveTensorMaps(Builder& host, Function& kernel) {
  ValueSet needed;
  walk(*kernel.body, [&](const Op& op) {
    if (op.opcode == Opcode::TensorMap) needed.insert(op.results[0]);
  });
  if (needed.empty()) return;
  addSources(needed, kernel);

  llvm::DenseMap<const Value*, Value*> moved;
  walk(*kernel.body, [&](const Op& op) {
    if (op.results.empty() || !needed.contains(op.results[0])) return;
    Values operands;
    for (Value* operand : op.operands) operands.push_back(moved.lookup_or(operand, operand));
    host.span = op.span;
    // What the kernel assumes may hold only under one of its branches.
    moved[op.results[0]] =
        op.opcode == Opcode::Assume ? operands[0] : rebuild(host, op, operands)[0];
  });
  replaceUses(*kernel.body, [&](Value* value) {
    const bool isMap = value->op && value->op->opcode == Opcode::TensorMap;
    return isMap ? moved.lookup_or(value, value) : value;
  });
}

}  // namespace cutec::ir
