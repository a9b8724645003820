#include "sema/eval/carry.h"

#include <llvm/ADT/ScopeExit.h>

#include <numeric>

#include "sema/eval/parts.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

using Fit = Merge::Fit;

bool isNumber(Value value) { return value.isDynamic() || value.isPythonNumber(); }

// The members of an `IntEnum` are merged as their numbers.
Value plainNumber(Value value) { return unwrap(value).isPythonNumber() ? unwrap(value) : value; }

bool sameConstant(Evaluator& ev, Value a, Value b) {
  if (a.kind() != b.kind()) return false;
  if (const auto* method = a.as<Method>())
    return method->function.same(b.as<Method>()->function) &&
           method->self.same(b.as<Method>()->self);
  const bool byValue = a.is(Kind::Str) || a.is(Kind::Bytes) || a.is(Kind::BigInt) ||
                       (a.is(Kind::Set) && a.as<Set>()->frozen && b.as<Set>()->frozen);
  return byValue && equal(ev, a, b);
}

// The unknown or the marker that keeps a value from being merged, or Unbound.
Value markerOf(Value value, const Writes& writes) {
  if (value.isUnknown() || value.is(Kind::Escaped)) return value;
  auto* cells = value.as<Cells>();
  return cells ? writes.read(cells, Cells::whole) : Value();
}

bool holdsMarker(const Carry& carry) {
  return carry.state == Carry::Lost ||
         (carry.state == Carry::Copied && llvm::any_of(carry.copy->parts, holdsMarker));
}

bool isUsable(Value value, const Outcome& outcome) {
  if (!value.isDynamic()) return true;
  return ir::Builder::inScope(value.asDynamic()) || value.asDynamic()->block == outcome.block;
}

bool canBeLeaf(Value value) {
  if (value.isDynamic()) return ir::Builder::inScope(value.asDynamic());
  return value.isPythonNumber() && (!value.is(Kind::BigInt) || adapts(value, DType::U64));
}

bool mayBePythonNumber(Value number) {
  return !number.isDynamic() || number.chosen() == Value::Chosen::MaybePythonNumber;
}

bool hasType(Value number, ir::Type type) {
  if (number.isDynamic()) return number.asDynamic()->type == type;
  return number.isPythonNumber() && type == ir::Type(type.element) && adapts(number, type.element);
}

bool hasDivisor(ir::Type type) { return type.isPointer() || type.isScalarInteger(); }

ir::Value* asLeaf(Evaluator& ev, Value number, ir::Type type) {
  return (number.isDynamic() ? number : convert(ev, plainNumber(number), type.element)).asDynamic();
}

}  // namespace

Shape::Shape(const Carry& carry)
    : state(carry.state), type(carry.type), divisor(carry.divisor), marker(carry.marker) {
  if (state == Carry::Copied)
    for (const Carry& part : carry.copy->parts) parts.emplace_back(part);
}

void Merge::beginWalk() {
  ++walk_;
  reached_.clear();
  widened_.clear();
}

bool Merge::reach(Copy& copy, Value object) {
  if (std::exchange(copy.walk, walk_) == walk_) return false;
  copy.object = object;
  reached_.push_back(&copy);
  return true;
}

void Merge::makeLeaf(Carry& carry, uint64_t otherDivisor) {
  const ir::Value* typed = toTyped(ev_, carry.base).asDynamic();
  carry.state = Carry::Leaf;
  carry.type = typed->type;
  carry.divisor = std::gcd(typed->facts.divisor, otherDivisor);
  carry.mayBePythonNumber = mayBePythonNumber(carry.base);
  ++changes_;
}

Copy* Merge::makeCopy(Value base, const Writes& baseWrites) {
  fetchFields(ev_, base);
  const auto parts = partsOf(ev_, base, base, baseWrites);
  if (!parts) return nullptr;
  Copy* copy = copies_.emplace_back(std::make_unique<Copy>()).get();
  for (const Value part : *parts) copy->parts.push_back({part});
  return copy;
}

void Merge::attach(Carry& carry, Copy* copy) {
  if (carry.copy == copy) return;
  carry.state = Carry::Copied;
  carry.copy = copy;
  ++attached_;
  ++changes_;
}

void Merge::seed(Carry& carry, const Shape& shape) {
  if (shape.state == Carry::Lost) carry.lose(shape.marker);
  if (shape.state == Carry::Leaf && canBeLeaf(carry.base) && hasType(carry.base, shape.type)) {
    makeLeaf(carry, shape.divisor);
    carry.type = shape.type;
  }
  if (shape.state != Carry::Copied || !carry.base.isObject() || unknownIn(carry.base).isBound())
    return;
  const std::pair<const void*, const Object*> key(carry.base.asObject(), nullptr);
  if (const auto known = widened_.find(key); known != widened_.end())
    return attach(carry, known->second.first);
  Copy* copy = makeCopy(carry.base, {});
  if (!copy || copy->parts.size() != shape.parts.size()) return;
  for (const auto [part, partShape] : llvm::zip(copy->parts, shape.parts)) seed(part, partShape);
  widened_[key] = {copy, Fit::Covered};
  attach(carry, copy);
}

Fit Merge::widen(Carry& carry, Value next, const Outcome& outcome, bool baseAdapts,
                 const Writes& baseWrites) {
  const Value base = carry.base;
  if (carry.state == Carry::Lost || (carry.state == Carry::Same && base.same(next)))
    return Fit::Covered;
  Value marker = markerOf(next, outcome.writes);
  if (!marker.isBound()) marker = markerOf(base, baseWrites);
  if (const auto* unknown = marker.as<Unknown>()) {
    // The error may come only from what this evaluation took to be static.
    if (unknown->origin == Unknown::Error) return Fit::Failed;
    if (unknown->origin != Unknown::Stale)
      marker = reaching(ev_, withDynamic(ev_, marker, isNumber(base)), base);
  }
  if (marker.isBound()) {
    carry.lose(marker);
    ++changes_;
    return Fit::Covered;
  }
  if (!base.isBound() || !next.isBound()) return Fit::OtherValue;
  if (carry.state == Carry::Same && sameConstant(ev_, base, next)) return Fit::Covered;
  if (isNumber(plainNumber(base)) && isNumber(plainNumber(next))) {
    carry.base = plainNumber(base);
    return widenLeaf(carry, plainNumber(next), outcome, baseAdapts);
  }
  if (typeOf(ev_, base) != typeOf(ev_, next)) return Fit::OtherType;
  return widenCopy(carry, next, outcome, baseWrites);
}

Fit Merge::widenLeaf(Carry& carry, Value next, const Outcome& outcome, bool baseAdapts) {
  const Value base = carry.base;
  if (!isUsable(next, outcome)) return Fit::OtherValue;
  if (carry.state == Carry::Same) {
    if (!canBeLeaf(base)) return Fit::OtherValue;
    makeLeaf(carry);
    if (baseAdapts && !base.isDynamic() && !next.is(Kind::BigInt) &&
        (next.isDynamic() || !hasType(next, carry.type))) {
      const ir::Type other = toTyped(ev_, next).asDynamic()->type;
      if (hasType(base, other)) carry.type = other;
    }
  }
  if (!hasType(next, carry.type)) return Fit::OtherType;
  carry.mayBePythonNumber |= mayBePythonNumber(next);
  if (!hasDivisor(carry.type)) return Fit::Covered;
  const uint64_t divisor = std::gcd(carry.divisor, asLeaf(ev_, next, carry.type)->facts.divisor);
  changes_ += std::exchange(carry.divisor, divisor) != divisor;
  return Fit::Covered;
}

Fit Merge::widenCopy(Carry& carry, Value next, const Outcome& outcome, const Writes& baseWrites) {
  const Object* base = carry.base.asObject();
  // An object that reaches itself could unfold for ever.
  if (llvm::is_contained(open_, base)) return Fit::OtherValue;
  const std::pair<const void*, const Object*> key(
      carry.copy ? static_cast<const void*>(carry.copy) : base, next.asObject());
  if (const auto known = widened_.find(key); known != widened_.end()) {
    const auto [copy, fit] = known->second;
    if (fit == Fit::Covered || carry.copy) attach(carry, copy);
    return fit;
  }

  Copy* copy = carry.copy ? carry.copy : makeCopy(carry.base, baseWrites);
  if (!copy) return Fit::OtherValue;
  if (!reach(*copy, next)) {
    // The places that shared it now hold different objects.
    copy = copies_.emplace_back(new Copy{copy->parts}).get();
    reach(*copy, next);
    attach(carry, copy);
  }
  const std::pair before(changes_, attached_);
  const Fit fit = widenParts(*copy, carry.base, next, outcome, baseWrites);
  widened_[key] = {copy, fit};
  widened_[{copy, next.asObject()}] = {copy, fit};
  if (fit == Fit::Covered) {
    attach(carry, copy);
  } else if (!carry.copy) {
    std::tie(changes_, attached_) = before;
  }
  return fit;
}

Fit Merge::widenParts(Copy& copy, Value base, Value next, const Outcome& outcome,
                      const Writes& baseWrites) {
  open_.push_back(base.asObject());
  const auto done = llvm::make_scope_exit([&] { open_.pop_back(); });
  ev_.checkStack();
  fetchFields(ev_, next);
  const auto nextParts = partsOf(ev_, next, base, outcome.writes);
  if (!nextParts) return Fit::OtherValue;
  // Objects of one class have one type, however their fields differ.
  const bool isObject = base.is(Kind::Instance) || base.is(Kind::Record);
  // The base has gained the name of a field since the copy was made, but not the field.
  if (isObject) copy.parts.resize(nextParts->size());
  if (copy.parts.size() != nextParts->size()) return Fit::OtherType;
  ev_.step(static_cast<int64_t>(nextParts->size()));
  for (const auto [part, value] : llvm::zip(copy.parts, *nextParts)) {
    const Fit fit = widen(part, value, outcome, /*baseAdapts=*/true, baseWrites);
    if (fit != Fit::Covered) return fit == Fit::OtherType && isObject ? Fit::OtherValue : fit;
    // A record is rebuilt from its parts, so it cannot hold a marker.
    if (base.is(Kind::Record) && holdsMarker(part)) return Fit::OtherValue;
  }
  return Fit::Covered;
}

void Merge::collect(const Carry& carry, Value value, const Writes& writes,
                    llvm::SmallVectorImpl<ir::Value*>* leaves) {
  const Value held = value.isBound() ? value : carry.base;
  if (carry.state == Carry::Leaf && leaves) leaves->push_back(asLeaf(ev_, held, carry.type));
  if (carry.state != Carry::Copied || !reach(*carry.copy, held)) return;
  ValueVector parts = value.isBound() ? *partsOf(ev_, value, carry.base, writes) : ValueVector();
  parts.resize(carry.copy->parts.size());
  for (const auto [part, each] : llvm::zip(carry.copy->parts, parts))
    collect(part, each, writes, leaves);
}

void Merge::noteAliases(uint32_t floor) {
  llvm::SmallDenseMap<const Cells*, llvm::SmallVector<Copy*, 1>> standingFor;
  for (Copy* copy : reached_)
    if (const auto* object = copy->object.as<Cells>()) standingFor[object].push_back(copy);
  for (Copy* copy : reached_) {
    const auto mayBe = [&](Cells* object) {
      ev_.step();
      if (object->birth < floor) changes_ += copy->originals.insert(object);
      const auto others = standingFor.find(object);
      if (others == standingFor.end()) return;
      for (Copy* other : others->second)
        if (other != copy && !other->siblings.contains(copy))
          changes_ += copy->siblings.insert(other);
    };
    auto* object = copy->object.as<Cells>();
    if (!object) continue;
    mayBe(object);
    for (const Alias* alias = object->aliases; alias; alias = alias->next) mayBe(alias->other);
  }
}

Value Merge::rebuild(const Carry& carry, LeafMaker makeLeaf) {
  using enum Value::Chosen;
  if (carry.state == Carry::Same) return carry.base;
  if (carry.state == Carry::Lost) return carry.marker;
  if (carry.state == Carry::Leaf) {
    ir::Facts facts = ir::Facts::of(carry.type);
    if (hasDivisor(carry.type)) facts.divisor = carry.divisor;
    return Value::dynamic(makeLeaf(carry.type, facts))
        .with(carry.mayBePythonNumber ? MaybePythonNumber : Yes);
  }
  Copy& copy = *carry.copy;
  if (reach(copy, {})) {
    ValueVector parts;
    for (const Carry& part : copy.parts) parts.push_back(rebuild(part, makeLeaf));
    copy.object = withParts(ev_, carry.base, parts).with(carry.base.as<Cells>() ? No : Yes);
  }
  return copy.object;
}

void Merge::linkAliases() {
  Unknown* stale = nullptr;
  const auto link = [&](Cells* one, Cells* other) {
    if (!stale) {
      stale = makeUnknown(ev_, Unknown::Stale).as<Unknown>();
      stale->span = region_;
    }
    ev_.journal.link(one, new (ev_.heap.arena()) Alias{other, stale});
    ev_.journal.link(other, new (ev_.heap.arena()) Alias{one, stale});
  };
  for (const Copy* copy : reached_) {
    for (Cells* original : copy->originals) link(copy->object.as<Cells>(), original);
    for (const Copy* sibling : copy->siblings)
      if (sibling->walk == walk_) link(copy->object.as<Cells>(), sibling->object.as<Cells>());
  }
}

}  // namespace cutec::sema
