#include "sema/eval/carried_slots.h"

#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/derived_fields.h"
#include "sema/python/scalars.h"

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
  if (ev.session.staging.entry && ev.session.staging.entry->frontendNext) return false;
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

Value reportDependentType(Evaluator& ev, Span region, Value one, Value other) {
  const std::string first = describeType(ev, one);
  const std::string second = describeType(ev, other);
  return report(
      ev, {.code = "dependent-type",
           .span = region,
           .message =
               first == second
                   ? fmt::format("this is one compile-time {} or another, depending on a "
                                 "run-time value",
                                 first)
                   : fmt::format("this is {} or {}, depending on a run-time value", first, second),
           .help = "convert one side so that both have the same type"});
}

}  // namespace

Value CarriedSlots::escaped(Escaped::Reason reason, const Slot& slot) const {
  auto* marker = ev_.make<Escaped>();
  marker->reason = reason;
  marker->region = region_;
  marker->write = slot.write;
  return marker;
}

void CarriedSlots::lose(Slot& slot, Escaped::Reason reason, bool isVisibleInside) {
  slot.carry.lose(escaped(reason, slot));
  hasChanged_ |= isVisibleInside;
}

void CarriedSlots::addSlots(const Writes& writes) {
  resized_.insert_range(writes.resized);
  for (const auto& [place, write] : writes.slots) {
    const auto [entry, isNew] = slots_.try_emplace(place);
    Slot& slot = entry->second;
    if (isNew) {
      slot.carry.base = place.first->slot(place.second);
      slot.isLoopTarget = write.isLoopTarget;
    }
    if (write.span != region_ || !slot.write) slot.write = write.span;
    slot.isGuess &= write.value.same(slot.entered);
  }
}

void CarriedSlots::widen(const Writes::Place& place, Slot& slot, const Outcome& outcome) {
  const auto [owner, index] = place;
  Carry& carry = slot.carry;
  // Resizing a container in a region is an error, but evaluation goes on.
  if (carry.state == Carry::Lost || outcome.writes.resized.contains(owner)) return;
  const Value next = outcome.writes.read(owner, index);
  if (index != Cells::whole) {
    if (!carry.base.isBound() || carry.base.is(Kind::Escaped)) {
      // A field that is absent can be asked about, and lets the class's attribute show.
      const bool isVisibleInside = !carry.base.isBound() && owner->kind != Kind::Frame;
      if (!carry.base.same(next)) lose(slot, Escaped::DefinedInside, isVisibleInside);
      return;
    }
    if (!next.isBound()) return lose(slot, Escaped::DefinedInside);
  }
  if (carry.state == Carry::Same && isVariable(owner) &&
      (isTypable(carry.base) || carry.base.isLiteral()))
    merge_.makeLeaf(carry);

  switch (merge_.widen(carry, next, outcome, /*baseAdapts=*/false)) {
    case Merge::Fit::Covered: return;
    case Merge::Fit::Failed: slot.failed = true; return;
    case Merge::Fit::OtherValue:
      if (owner->kind >= Kind::Frame) return lose(slot, Escaped::Unmergeable);
      [[fallthrough]];
    case Merge::Fit::OtherType:
      if (slot.isLoopTarget) return lose(slot, Escaped::DefinedInside);
      if (isPlainObject(ev_, owner)) return lose(slot, Escaped::PlainField);
      if (!slot.otherType.isBound() || !next.same(carry.base)) slot.otherType = next;
  }
}

void CarriedSlots::widen(const Outcome& outcome) {
  merge_.beginWalk();
  for (auto& [place, slot] : slots_) widen(place, slot, outcome);
}

void CarriedSlots::widenResult(const Arm& then, const Arm& arm) {
  // The first arm's value is the model, and its leaves are valid in its own block.
  const llvm::SaveAndRestore open(then.block->open, true);
  const Merge::Fit fit = merge_.widen(result_, arm.result, arm.outcome(), true, then.writes);
  if (fit == Merge::Fit::Failed) {
    result_.lose(ev_.session.reports.errorUnknown);
  } else if (fit != Merge::Fit::Covered) {
    result_.lose(reportDependentType(ev_, region_, then.result, arm.result));
  }
}

void CarriedSlots::collect(const Writes& writes, Leaves* leaves) {
  merge_.beginWalk();
  for (const auto& [place, slot] : slots_) {
    if (slot.carry.state == Carry::Same || slot.carry.state == Carry::Lost) continue;
    const bool isFaulty = slot.otherType.isBound() || slot.failed || resized_.contains(place.first);
    merge_.collect(slot.carry, isFaulty ? Value() : writes.read(place.first, place.second), writes,
                   leaves);
  }
}

Leaves CarriedSlots::leaves(const Writes& writes) {
  Leaves leaves;
  collect(writes, &leaves);
  return leaves;
}

void CarriedSlots::noteAliases(const Writes& writes) {
  if (!merge_.copies()) return;
  collect(writes, nullptr);
  merge_.noteAliases(writes.floor);
}

void CarriedSlots::join(const Arm& then, const Arm& otherwise) {
  const std::array arms{&then, &otherwise};
  result_.base = then.result;
  for (const Arm* arm : arms) addSlots(arm->writes);
  // A copy that one arm calls for must also cover what the other wrote to the original.
  size_t copies = 0;
  for (size_t turn = 0; turn < arms.size() || merge_.copies() != copies; ++turn) {
    copies = merge_.copies();
    widen(arms[turn % 2]->outcome());
    widenResult(then, *arms[turn % 2]);
  }
  for (const Arm* arm : arms) {
    collect(arm->writes, &arm->block->yields);
    merge_.collect(result_, arm->result, arm->writes, &arm->block->yields);
    merge_.noteAliases(arm->writes.floor);
  }
}

bool CarriedSlots::absorb(const Outcome& outcome) {
  const unsigned changes = merge_.changes();
  addSlots(outcome.writes);
  const size_t count = slots_.size();
  slots_.remove_if([](const auto& entry) { return entry.second.isGuess; });
  hasChanged_ = slots_.size() != count;
  widen(outcome);
  noteAliases(outcome.writes);
  noteAliases({.floor = outcome.writes.floor});
  return hasChanged_ || merge_.changes() != changes;
}

void CarriedSlots::addFollowers() {
  for (size_t next = 0; next < slots_.size(); ++next) {
    const auto& [place, leader] = slots_.begin()[next];
    if (place.first->kind != Kind::Instance || leader.carry.state != Carry::Leaf) continue;
    auto* object = static_cast<Instance*>(place.first);
    const auto* followers = object->type->get("__cutec_followers__"_sym).as<Dict>();
    if (!followers) continue;
    const Value name = findItem(ev_, followers, makeStr(ev_, object->names[place.second].str()));
    const int index = name.is(Kind::Str) ? object->find(Symbol(name.as<Str>()->text)) : -1;
    if (index < 0) continue;
    const Value base = object->items[index];
    if (!base.isDynamic() || !ir::Builder::inScope(base.asDynamic())) continue;
    Slot& slot =
        slots_.try_emplace({object, index}, Slot{.carry = {base}, .isGuess = true}).first->second;
    if (slot.carry.state == Carry::Same) merge_.makeLeaf(slot.carry, 1);
  }
}

bool CarriedSlots::carriesPartOfOlder(uint32_t floor) const {
  return llvm::any_of(slots_, [&](const auto& entry) {
    const Cells* owner = entry.first.first;
    return !isVariable(owner) && owner->birth < floor && entry.second.carry.state == Carry::Leaf;
  });
}

void CarriedSlots::clearFaults() {
  for (auto& [place, slot] : slots_) {
    slot.otherType = {};
    slot.failed = false;
  }
  resized_.clear();
}

// The last is the branch's value.
ValueVector CarriedSlots::rebuildAll(Merge::LeafMaker makeLeaf) {
  const auto makeNotedLeaf = [&](ir::Type type, const ir::Facts& facts) {
    ir::Value* leaf = makeLeaf(type, facts);
    if (!leaf->isConstant())
      ev_.session.regions.origins.try_emplace(
          leaf, Label{region_, "it is written under this, which is decided at run time"});
    return leaf;
  };
  ValueVector values;
  merge_.beginWalk();
  for (const auto& [place, slot] : slots_)
    values.push_back(merge_.rebuild(slot.carry, makeNotedLeaf));
  values.push_back(merge_.rebuild(result_, makeLeaf));
  merge_.linkAliases();
  return values;
}

void CarriedSlots::enter(Merge::LeafMaker makeLeaf) {
  const llvm::SaveAndRestore span(ev_.builder.span, region_);
  const ValueVector values = rebuildAll(makeLeaf);
  for (const auto [entry, value] : llvm::zip(slots_, values)) {
    auto& [place, slot] = entry;
    slot.entered = value;
    if (!value.same(slot.carry.base))
      ev_.journal.replay(place.first, place.second, value, slot.isLoopTarget);
  }
  followFields();
}

void CarriedSlots::followFields() {
  for (const auto& [place, slot] : slots_) {
    const bool isCarried = slot.carry.state == Carry::Leaf || slot.carry.state == Carry::Copied;
    if (isCarried && place.first->kind == Kind::Instance && place.second != Cells::whole)
      updateDerivedFields(ev_, *static_cast<Instance*>(place.first), place.second);
  }
}

Value CarriedSlots::reportTypeChange(const Writes::Place& place, const Slot& slot) const {
  const Value base = slot.carry.base;
  const Value before = isTypable(base) ? toTyped(ev_, base) : base;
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
  if (base.isPythonNumber() && slot.otherType.isDynamic())
    diagnostic.help =
        fmt::format("start it as `{}({})`", typeName(ev_, slot.otherType), strOf(ev_, base));
  return report(ev_, std::move(diagnostic));
}

Value CarriedSlots::leave(llvm::ArrayRef<ir::Value*> results) {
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
    } else if (slot.failed) {
      value = ev_.session.reports.errorUnknown;
    } else if (slot.carry.state == Carry::Same) {
      continue;
    } else if (slot.carry.state != Carry::Lost && isPlainObject(ev_, place.first)) {
      value = escaped(Escaped::PlainField, slot);
    }
    ev_.builder.span = slot.write;
    ev_.journal.replay(place.first, place.second, value, slot.isLoopTarget);
  }
  ev_.builder.span = region_;
  followFields();
  for (Cells* container : resized_)
    poison(ev_, container,
           ev_.session.doubts.guard.isBound() ? ev_.session.doubts.guard
                                              : ev_.session.reports.errorUnknown);
  const auto* unknown = values.back().as<Unknown>();
  return unknown && unknown->origin != Unknown::Stale ? withDynamic(ev_, values.back(), true)
                                                      : values.back();
}

std::vector<LoopMemory::Slot> CarriedSlots::hints(Frame& frame, uint32_t nestFloor) const {
  std::vector<LoopMemory::Slot> hints;
  llvm::SmallVector<Cells*> owners;
  for (const auto& [place, slot] : slots_) {
    const auto [owner, index] = place;
    const bool isNewVariable = owner->kind == Kind::Frame &&
                               (!slot.carry.base.isBound() || slot.carry.base.is(Kind::Escaped));
    if (slot.carry.state == Carry::Same || isNewVariable) continue;
    hints.push_back({owner, {}, index, slot.isLoopTarget, Shape(slot.carry)});
    owners.push_back(owner);
  }
  const auto routes = findRoutes(frame, owners);
  for (LoopMemory::Slot& hint : hints) {
    const auto found = routes.find(hint.owner);
    if (found == routes.end()) continue;
    hint.owner = nullptr;
    hint.route = found->second;
  }
  llvm::erase_if(hints, [&](auto& hint) { return hint.owner && hint.owner->birth >= nestFloor; });
  return hints;
}

void CarriedSlots::seed(llvm::ArrayRef<LoopMemory::Slot> hints, Frame& frame) {
  merge_.beginWalk();
  for (const LoopMemory::Slot& hint : hints) {
    Cells* owner = hint.owner ? hint.owner : followRoute(frame, hint.route);
    if (!owner || (hint.index != Cells::whole && hint.index >= owner->items.size())) continue;
    Slot slot{.carry = {owner->slot(hint.index)}, .isLoopTarget = hint.isLoopTarget};
    merge_.seed(slot.carry, hint.shape);
    // Nothing writes a stale slot again, so the body cannot confirm it.
    slot.isGuess = slot.carry.state != Carry::Lost;
    if (slot.carry.state != Carry::Same) slots_.try_emplace({owner, hint.index}, slot);
  }
  noteAliases({.floor = Journal::untracked});
}

}  // namespace cutec::sema
