#include "sema/eval/derived_fields.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Support/SaveAndRestore.h>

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

// Whether the ops that made the values from `firstId` on compute it from one of `leaves`.
bool isComputedFrom(const ir::Value* value, const IrValues& leaves, uint32_t firstId,
                    IrValues& seen) {
  if (leaves.contains(value)) return true;
  if (!value->op || value->id < firstId || !seen.insert(value).second) return false;
  const auto follows = [&](const ir::Value* each) {
    return isComputedFrom(each, leaves, firstId, seen);
  };
  return llvm::any_of(value->op->operands, follows) ||
         llvm::any_of(value->op->blocks,
                      [&](const ir::Block* inner) { return llvm::any_of(inner->yields, follows); });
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
  ir::Block* block = ev.builder.beginBlock();
  const uint32_t firstId =
      ev.builder.addArgument(block, ir::Type(DType::Bool), ir::Facts::of(DType::Bool))->id;
  // The method may change the object itself.
  const ValueVector before(object.items.begin(), object.items.end());
  const auto end = llvm::make_scope_exit([&] { ev.builder.endBlock(); });
  const Instance* other = rebuilt(ev, object);
  transaction.undoReports();
  if (!other) return {};
  std::vector<Symbol> derived;
  for (const auto [name, value] : llvm::zip(other->names, other->items)) {
    const int old = object.find(name);
    const IrValues held =
        leavesOf(ev, std::cmp_less(old, before.size()) && old >= 0 ? before[old] : Value());
    IrValues seen;
    const auto follows = [&](const ir::Value* leaf) {
      return !held.contains(leaf) && isComputedFrom(leaf, leaves, firstId, seen);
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
  Regions& regions = ev.session.regions;
  // The method may open regions of its own.
  if (regions.isRebuilding) return;
  const llvm::SaveAndRestore rebuilding(regions.isRebuilding, true);
  const auto [known, isNew] = regions.derivedFields.try_emplace({&object, object.names[slot]});
  if (isNew) known->second = findDerivedFields(ev, object, slot);
  const std::vector<Symbol>& derived = known->second;
  if (derived.empty()) return;
  if (const Instance* other = rebuilt(ev, object))
    for (const Symbol name : derived)
      ev.journal.write(&object, object.slotFor(name), other->get(name));
}

}  // namespace cutec::sema
