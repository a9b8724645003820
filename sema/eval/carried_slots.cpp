#include "sema/eval/carried_slots.h"

#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/scalars.h"

namespace cutec::sema {
namespace {

bool isVariable(const Cells* owner) {
  return owner->kind == Kind::Frame || owner->kind == Kind::Module;
}

bool isTypable(Value value) {
  return value.isPythonNumber() && (!value.is(Kind::BigInt) || adapts(value, DType::U64));
}

bool isPlainObject(const Evaluator& ev, const Cells* owner) {
  if (owner->kind != Kind::Instance) return false;
  if (ev.session.entry && ev.session.entry->frontendNext) return false;
  const Class* type = static_cast<const Instance*>(owner)->type;
  return llvm::none_of(type->mro, [](const Class* base) { return base->isLibrary; }) &&
         !type->lookup("__cutec_carried__"_sym).isBound() &&
         !type->lookup("__extract_mlir_values__"_sym).isBound();
}

std::string describePlace(const Writes::Place& place) {
  const auto [owner, index] = place;
  if (owner->kind == Kind::Frame)
    return fmt::format("`{}`", static_cast<const Frame*>(owner)->scope->slots[index]);
  if (Table::holds(owner->kind))
    return fmt::format("{}`{}`", isVariable(owner) ? "" : "the field ",
                       static_cast<const Table*>(owner)->names[index]);
  return owner->kind == Kind::List ? fmt::format("item {} of the list", index) : "the dict's item";
}

}  // namespace

std::string describeType(Evaluator& ev, Value value) {
  if (value.isNone()) return "`None`";
  if (value.isPythonNumber())
    return fmt::format("the `{}` {}", typeName(ev, value), strOf(ev, value));
  if (const auto* tuple = value.as<Tuple>(); tuple && tuple->items.size() <= 8) {
    std::string items;
    for (const Value item : tuple->items)
      items += (items.empty() ? "" : ", ") + (item.isUnknown() ? "…" : typeName(ev, item).str());
    return fmt::format("`tuple[{}]`", items);
  }
  if (const auto* list = value.as<List>()) return fmt::format("a `list` of {}", list->items.size());
  return fmt::format("`{}`", typeName(ev, value));
}

Value CarriedSlots::escaped(Escaped::Reason reason, const Slot& slot) const {
  auto* marker = ev_.make<Escaped>();
  marker->reason = reason;
  marker->region = region_;
  marker->write = slot.write;
  return marker;
}

bool CarriedSlots::absorbSlot(const Writes::Place& place, Slot& slot, Value next,
                              const Outcome& outcome) {
  if (slot.replacement.isBound()) return false;
  const auto replace = [&](Value replacement) {
    slot.replacement = replacement;
    slot.carry = {};
    return true;
  };
  if (!slot.base.isBound() || slot.base.is(Kind::Escaped)) {
    // It could not be read at the top of the region either, so nothing needs evaluating again.
    if (!slot.base.same(next)) replace(escaped(Escaped::DefinedInside, slot));
    return false;
  }
  if (next.is(Kind::Escaped)) return replace(next);
  if (!next.isBound()) return replace(escaped(Escaped::DefinedInside, slot));

  if (slot.carry.isSame() && isVariable(place.first) && isTypable(slot.base)) {
    slot.carry.makeLeaf(ev_, slot.base);
    absorbSlot(place, slot, next, outcome);
    return true;
  }
  switch (slot.carry.widen(ev_, slot.base, next, outcome, /*baseAdapts=*/false)) {
    case Carry::Fit::Stable: return false;
    case Carry::Fit::Widened:
      // A number that has only now become typed may turn out to be of another type.
      absorbSlot(place, slot, next, outcome);
      return true;
    case Carry::Fit::UnknownValue: {
      const Value unknown = slot.carry.unknown();
      const bool isNumber = slot.base.isDynamic() || slot.base.isPythonNumber();
      if (unknown.as<Unknown>()->origin != Unknown::Error)
        return replace(withDynamic(ev_, unknown, isNumber));
      // The error may come only from what this evaluation took to be static.
      slot.failed = unknown;
      return false;
    }
    case Carry::Fit::OtherValue:
      if (place.first->kind >= Kind::Frame) return replace(escaped(Escaped::Unmergeable, slot));
      [[fallthrough]];
    case Carry::Fit::OtherType:
      if (slot.isLoopTarget) return replace(escaped(Escaped::DefinedInside, slot));
      slot.otherType = next;
      return false;
  }
  return false;
}

bool CarriedSlots::absorb(const Outcome& outcome) {
  resized_.insert_range(outcome.writes.resized);
  bool changed = false;
  for (const auto& [place, write] : outcome.writes.slots) {
    const auto [entry, isNew] = slots_.try_emplace(place);
    Slot& slot = entry->second;
    if (isNew) slot.base = place.first->items[place.second];
    if (isNew || !slot.write) slot.isLoopTarget = write.isLoopTarget;
    if (write.span != region_ || !slot.write) slot.write = write.span;
    slot.isGuess &= write.span == region_;
    changed |= absorbSlot(place, slot, write.value, outcome);
  }
  const size_t before = slots_.size();
  slots_.remove_if([](const auto& entry) { return entry.second.isGuess; });
  changed |= slots_.size() != before;
  return changed;
}

void CarriedSlots::addFollowers() {
  for (size_t next = 0; next < slots_.size(); ++next) {
    const auto& [place, leader] = slots_.begin()[next];
    if (place.first->kind != Kind::Instance || !leader.carry.isLeaf()) continue;
    auto* object = static_cast<Instance*>(place.first);
    const auto* followers = object->type->get("__cutec_followers__"_sym).as<Dict>();
    if (!followers) continue;
    const Value name = findItem(ev_, followers, makeStr(ev_, object->names[place.second].str()));
    const int index = name.is(Kind::Str) ? object->find(Symbol(name.as<Str>()->text)) : -1;
    if (index < 0) continue;
    const Value base = object->items[index];
    if (!base.isDynamic() || !ir::Builder::inScope(base.asDynamic())) continue;
    Slot& slot =
        slots_.try_emplace({object, index}, Slot{.base = base, .isGuess = true}).first->second;
    if (slot.carry.isSame() && !slot.replacement.isBound()) slot.carry.makeLeaf(ev_, base, 1);
  }
}

bool CarriedSlots::carriesPartOfOlder(uint32_t floor) const {
  return llvm::any_of(slots_, [&](const auto& entry) {
    const Cells* owner = entry.first.first;
    return !isVariable(owner) && owner->birth < floor && entry.second.carry.isLeaf();
  });
}

void CarriedSlots::clearFaults() {
  for (auto& [place, slot] : slots_) slot.otherType = slot.failed = {};
  resized_.clear();
}

llvm::SmallVector<ir::Value*, 2> CarriedSlots::leaves(const Writes& writes) const {
  llvm::SmallVector<ir::Value*, 2> leaves;
  for (const auto& [place, slot] : slots_) {
    const bool isFaulty = slot.otherType.isBound() || slot.failed.isBound();
    if (isFaulty) {
      slot.carry.collect(ev_, slot.base, slot.base, {}, leaves);
    } else {
      slot.carry.collect(ev_, slot.base, writes.read(place.first, place.second), writes, leaves);
    }
  }
  return leaves;
}

void CarriedSlots::noteOrigin(const ir::Value* leaf) const {
  if (leaf->isConstant()) return;
  ev_.session.origins.try_emplace(
      leaf, Label{region_, "it is written under this, which is decided at run time"});
}

ValueVector CarriedSlots::rebuildAll(Carry::LeafMaker makeLeaf) const {
  const auto makeNotedLeaf = [&](ir::Type type, const ir::Facts& facts) {
    ir::Value* leaf = makeLeaf(type, facts);
    noteOrigin(leaf);
    return leaf;
  };
  ValueVector values;
  for (const auto& [place, slot] : slots_)
    values.push_back(slot.replacement.isBound()
                         ? slot.replacement
                         : slot.carry.rebuild(ev_, slot.base, makeNotedLeaf));
  return values;
}

void CarriedSlots::enter(Carry::LeafMaker makeLeaf) {
  const llvm::SaveAndRestore span(ev_.builder.span, region_);
  const ValueVector values = rebuildAll(makeLeaf);
  for (const auto [entry, value] : llvm::zip(slots_, values)) {
    const auto& [place, slot] = entry;
    if (!value.same(slot.base))
      ev_.journal.replay(place.first, place.second, value, slot.isLoopTarget);
  }
}

Value CarriedSlots::reportTypeChange(const Writes::Place& place, const Slot& slot) const {
  const Value before = isTypable(slot.base) ? toTyped(ev_, slot.base) : slot.base;
  const std::string from = describeType(ev_, before);
  const std::string to = describeType(ev_, slot.otherType);
  Diagnostic diagnostic{
      .code = "type-change",
      .span = slot.write,
      .message =
          from == to
              ? fmt::format("{} is given a different compile-time {} in a run-time branch or "
                            "loop",
                            describePlace(place), to)
              : fmt::format("{} is {} before a run-time branch or loop, and {} inside it",
                            describePlace(place), from, to),
      .notes = {{region_, "this is decided at run time"}},
      .help = "convert one side so that both have the same type, or use another name"};
  if (slot.base.isPythonNumber() && slot.otherType.isDynamic())
    diagnostic.help =
        fmt::format("start it as `{}({})`", typeName(ev_, slot.otherType), strOf(ev_, slot.base));
  return report(ev_, std::move(diagnostic));
}

void CarriedSlots::leave(llvm::ArrayRef<ir::Value*>& results) {
  const ValueVector values =
      rebuildAll([&](ir::Type, const ir::Facts&) { return results.consume_front(); });
  const llvm::SaveAndRestore span(ev_.builder.span);
  for (auto [entry, carried] : llvm::zip(slots_, values)) {
    const auto& [place, slot] = entry;
    // A loop that was cut short has not confirmed it.
    if (slot.isGuess) continue;
    Value value = carried;
    if (slot.otherType.isBound()) {
      value = reportTypeChange(place, slot);
    } else if (slot.failed.isBound()) {
      value = slot.failed;
    } else if (value.same(slot.base) && slot.carry.isSame()) {
      continue;
    } else if (!value.isUnknown() && !value.is(Kind::Escaped) && isPlainObject(ev_, place.first)) {
      value = escaped(Escaped::PlainField, slot);
    }
    ev_.builder.span = slot.write;
    ev_.journal.replay(place.first, place.second, value, slot.isLoopTarget);
  }
  for (Cells* container : resized_) poison(ev_, container, ev_.session.errorUnknown);
}

bool CarriedSlots::typeAdaptedNumbers() {
  bool found = false;
  for (const auto& [place, slot] : slots_) {
    if (!slot.otherType.isDynamic() || !isTypable(slot.base)) continue;
    ev_.journal.replay(place.first, place.second, toTyped(ev_, slot.base));
    found = true;
  }
  return found;
}

std::vector<LoopMemory::Slot> CarriedSlots::hints(const Frame* frame, uint32_t outerFloor) const {
  std::vector<LoopMemory::Slot> hints;
  for (const auto& [place, slot] : slots_) {
    const auto [owner, index] = place;
    // Another frame, or an object that the outer loop made, is gone by the next time.
    const bool lasts = owner == frame || (!isVariable(owner) && owner->birth < outerFloor);
    if (slot.carry.isLeaf() && lasts && !slot.isLoopTarget)
      hints.push_back({owner == frame ? nullptr : owner, index, slot.carry.divisor()});
  }
  return hints;
}

void CarriedSlots::seed(llvm::ArrayRef<LoopMemory::Slot> hints, Frame* frame) {
  for (const LoopMemory::Slot& hint : hints) {
    Cells* owner = hint.owner ? hint.owner : frame;
    // Resizing it in a region is an error, but evaluation goes on.
    if (hint.index >= owner->items.size()) continue;
    const Value base = owner->items[hint.index];
    if (base.isDynamic() ? !ir::Builder::inScope(base.asDynamic()) : !isTypable(base)) continue;
    Slot& slot = slots_[{owner, hint.index}];
    slot.base = base;
    slot.isGuess = true;
    slot.carry.makeLeaf(ev_, base, hint.divisor);
  }
}

}  // namespace cutec::sema
