#include "sema/eval/derived_fields.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "sema/eval/parts.h"
#include "sema/eval/transaction.h"

namespace cutec::sema {
namespace {

using IrValues = llvm::SmallPtrSet<const ir::Value*, 8>;

IrValues leavesOf(Evaluator& ev, Value value) {
  IrValues leaves;
  findDynamic(ev, value, /*throughInstances=*/true, [&](Value leaf) {
    if (!leaf.asDynamic()->isConstant()) leaves.insert(leaf.asDynamic());
    return false;
  });
  return leaves;
}

// Whether the ops of `block` compute it from one of `leaves`.
bool isComputedFrom(const ir::Value* value, const IrValues& leaves, const ir::Block* block,
                    IrValues& seen) {
  if (leaves.contains(value)) return true;
  if (!value->op || value->block != block || !seen.insert(value).second) return false;
  return llvm::any_of(value->op->operands, [&](const ir::Value* operand) {
    return isComputedFrom(operand, leaves, block, seen);
  });
}

const Instance* rebuilt(Evaluator& ev, Instance& object) {
  const auto rebuild = [&] {
    return call(ev, libraryValue(ev, "cutec._protocols", "round_trip"_sym), Value(&object));
  };
  return tentatively(ev, rebuild).as<Instance>();
}

// It rebuilds the object in a block that is thrown away.
std::vector<Symbol> findDerivedFields(Evaluator& ev, Instance& object, uint32_t slot) {
  const IrValues leaves = leavesOf(ev, object.items[slot]);
  Transaction transaction(ev);
  const ir::Block* block = ev.builder.beginBlock();
  const auto end = llvm::make_scope_exit([&] { ev.builder.endBlock(); });
  const Instance* other = rebuilt(ev, object);
  transaction.undoReports();
  if (!other || other == &object) return {};
  std::vector<Symbol> derived;
  for (const auto [name, value] : llvm::zip(other->names, other->items)) {
    const IrValues held = leavesOf(ev, object.get(name));
    IrValues seen;
    const auto follows = [&](const ir::Value* leaf) {
      return !held.contains(leaf) && isComputedFrom(leaf, leaves, block, seen);
    };
    if (name != object.names[slot] && llvm::any_of(leavesOf(ev, value), follows))
      derived.push_back(name);
  }
  return derived;
}

}  // namespace

void updateDerivedFields(Evaluator& ev, Instance& object, uint32_t slot) {
  const auto* method = object.type->lookup("__new_from_mlir_values__"_sym).as<Function>();
  if (!method || !method->enclosing->isUser || ev.session.uncalled.isChecking) return;
  auto& known = ev.session.regions.derivedFields;
  const std::pair key(object.type, object.names[slot]);
  // The entry comes first, since the method may open regions of its own.
  if (known.try_emplace(key).second) known[key] = findDerivedFields(ev, object, slot);
  if (known[key].empty()) return;
  const std::vector<Symbol> derived = std::exchange(known[key], {});
  const auto restore = llvm::make_scope_exit([&] { known[key] = derived; });
  if (const Instance* other = rebuilt(ev, object))
    for (const Symbol name : derived)
      ev.journal.write(&object, object.slotFor(name), other->get(name));
}

}  // namespace cutec::sema
