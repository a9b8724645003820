#include "sema/eval/carry.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SetVector.h>

#include <numeric>

#include "sema/eval/scalars.h"

namespace cutec::sema {
namespace {

using Fit = Carry::Fit;

bool isNumber(Value value) { return value.isDynamic() || value.isPythonNumber(); }

bool sameKeys(Evaluator& ev, const Dict& a, const Dict& b) {
  return llvm::equal(a.keys, b.keys, [&](Value x, Value y) {
    return x.same(y) || (x.isBound() && y.isBound() && equal(ev, x, y));
  });
}

// The parts of `value`, in the order of those of `like`; null if the two are not alike.
std::optional<ValueVector> partsOf(Evaluator& ev, Value value, Value like, const Writes& writes) {
  if (value.kind() != like.kind()) return std::nullopt;
  if (const auto* tuple = value.as<Tuple>()) return ValueVector(tuple->items);
  if (const auto* record = value.as<Record>()) {
    if (record->type != like.as<Record>()->type) return std::nullopt;
    return ValueVector{record->parts(ev)};
  }
  ValueVector parts;
  if (auto* instance = value.as<Instance>()) {
    const auto& model = *like.as<Instance>();
    const auto field = [&](int slot) { return slot < 0 ? Value() : writes.read(instance, slot); };
    if (instance->type != model.type) return std::nullopt;
    parts.push_back(instance->base);
    for (const Symbol name : model.names) parts.push_back(field(instance->find(name)));
    for (const auto [slot, name] : llvm::enumerate(instance->names))
      if (model.find(name) < 0 && field(static_cast<int>(slot)).isBound()) return std::nullopt;
    return parts;
  }
  if (!value.is(Kind::List) && !value.is(Kind::Dict)) return std::nullopt;
  if (value.is(Kind::Dict) && !sameKeys(ev, *value.as<Dict>(), *like.as<Dict>()))
    return std::nullopt;
  auto* cells = value.as<Cells>();
  for (uint32_t slot = 0; slot < cells->items.size(); ++slot)
    parts.push_back(writes.read(cells, slot));
  return parts;
}

template <class T>
T* copyWithItems(Evaluator& ev, Value original, Values items) {
  T* copy = ev.make<T>(*original.as<T>());
  copy->savedAt = 0;
  copy->items.assign(items.begin(), items.end());
  return copy;
}

Value withParts(Evaluator& ev, Value base, Values parts) {
  switch (base.kind()) {
    case Kind::Tuple: return makeTuple(ev, parts);
    case Kind::Record: return base.as<Record>()->withParts(ev, parts[0]);
    case Kind::List: return copyWithItems<List>(ev, base, parts);
    case Kind::Dict: return copyWithItems<Dict>(ev, base, parts);
    default: break;
  }
  auto* instance = copyWithItems<Instance>(ev, base, parts.drop_front());
  instance->base = parts[0];
  return instance;
}

void linkAliases(Evaluator& ev, Cells* copy, llvm::ArrayRef<Cells*> originals) {
  copy->aliases = nullptr;
  if (originals.empty()) return;
  auto* stale = ev.make<Escaped>();
  stale->reason = Escaped::Chosen;
  stale->region = ev.builder.span;
  // So that it is refused when it comes out of a container too.
  stale->poisoned = true;
  for (Cells* original : originals) {
    copy->aliases = new (ev.heap.arena()) Alias{original, stale, copy->aliases};
    original->aliases = new (ev.heap.arena()) Alias{copy, stale, original->aliases};
  }
}

bool sameConstant(Evaluator& ev, Value a, Value b) {
  const Kind kind = a.kind();
  const bool byValue = kind == Kind::Str || kind == Kind::Bytes || kind == Kind::BigInt ||
                       kind == Kind::Method || kind == Kind::Set;
  return byValue && kind == b.kind() && equal(ev, a, b);
}

bool isUsable(Value value, const Outcome& outcome) {
  if (!value.isDynamic()) return true;
  return ir::Builder::inScope(value.asDynamic()) || value.asDynamic()->block == outcome.block;
}

bool hasType(Value number, ir::Type type) {
  if (number.isDynamic()) return number.asDynamic()->type == type;
  return number.isPythonNumber() && type == ir::Type(type.element) && adapts(number, type.element);
}

ir::Value* asLeaf(Evaluator& ev, Value number, ir::Type type) {
  return (number.isDynamic() ? number : convert(ev, number, type.element)).asDynamic();
}

Value findDynamicIn(Evaluator& ev, Value value, bool throughInstances,
                    llvm::SmallPtrSetImpl<const Object*>& seen) {
  if (value.isDynamic()) return value;
  if (!value.isObject() || (value.is(Kind::Instance) && !throughInstances)) return {};
  if (!seen.insert(value.asObject()).second) return {};
  ev.checkStack();
  for (const Value part : partsOf(ev, value, value, {}).value_or(ValueVector()))
    if (const Value found = findDynamicIn(ev, part, throughInstances, seen); found.isBound())
      return found;
  return {};
}

}  // namespace

void Carry::makeLeaf(Evaluator& ev, Value base, uint64_t otherDivisor) {
  const ir::Value* typed = toTyped(ev, base).asDynamic();
  state_ = Leaf;
  type_ = typed->type;
  divisor_ = std::gcd(typed->facts.divisor, otherDivisor);
}

Fit Carry::widen(Evaluator& ev, Value base, Value next, const Outcome& outcome, bool baseAdapts) {
  if (state_ == Same && base.same(next)) return Fit::Stable;
  if (base.isUnknown() || next.isUnknown()) {
    unknown_ = next.isUnknown() ? next : base;
    return Fit::UnknownValue;
  }
  if (!base.isBound() || !next.isBound() || base.is(Kind::Escaped) || next.is(Kind::Escaped))
    return Fit::OtherValue;
  if (state_ == Same && sameConstant(ev, base, next)) return Fit::Stable;
  if (isNumber(base) && isNumber(next)) return widenLeaf(ev, base, next, outcome, baseAdapts);
  if (typeOf(ev, base) != typeOf(ev, next)) return Fit::OtherType;
  return widenParts(ev, base, next, outcome);
}

Fit Carry::widenLeaf(Evaluator& ev, Value base, Value next, const Outcome& outcome,
                     bool baseAdapts) {
  if (!isUsable(base, outcome) || !isUsable(next, outcome)) return Fit::OtherValue;
  if (base.is(Kind::BigInt) && !adapts(base, DType::U64)) return Fit::OtherValue;
  const bool isNew = state_ == Same;
  if (isNew) {
    makeLeaf(ev, base);
    if (baseAdapts && !base.isDynamic() && !next.is(Kind::BigInt) &&
        (next.isDynamic() || !hasType(next, type_))) {
      const ir::Type other = toTyped(ev, next).asDynamic()->type;
      if (hasType(base, other)) type_ = other;
    }
  }
  if (!hasType(next, type_))
    return isNew && !base.isDynamic() && !baseAdapts ? Fit::Widened : Fit::OtherType;
  const uint64_t before = divisor_;
  const bool hasDivisor = type_.isPointer() || type_.isScalarInteger();
  divisor_ = hasDivisor ? std::gcd(divisor_, asLeaf(ev, next, type_)->facts.divisor) : 1;
  return isNew || (hasDivisor && divisor_ != before) ? Fit::Widened : Fit::Stable;
}

Fit Carry::widenParts(Evaluator& ev, Value base, Value next, const Outcome& outcome) {
  // An object that reaches itself has no finite tree.
  auto& active = ev.session.merging;
  if (llvm::is_contained(active, base.asObject())) return Fit::OtherValue;
  active.push_back(base.asObject());
  const auto done = llvm::make_scope_exit([&] { active.pop_back(); });
  ev.checkStack();

  const auto baseParts = partsOf(ev, base, base, {});
  const auto nextParts = partsOf(ev, next, base, outcome.writes);
  if (!baseParts || !nextParts) return Fit::OtherValue;
  if (baseParts->size() != nextParts->size()) return Fit::OtherType;
  ev.step(static_cast<int64_t>(baseParts->size()));
  parts_.resize(baseParts->size());
  Fit result = Fit::Stable;
  for (const auto [part, from, to] : llvm::zip(parts_, *baseParts, *nextParts)) {
    const Fit fit = part.widen(ev, from, to, outcome, /*baseAdapts=*/true);
    if (fit == Fit::UnknownValue) unknown_ = part.unknown_;
    // Objects of one class have one type, however their fields differ.
    const bool isObject = base.is(Kind::Instance) || base.is(Kind::Record);
    if (fit > Fit::Widened) return fit == Fit::OtherType && isObject ? Fit::OtherValue : fit;
    result = std::max(result, fit);
  }
  for (const Value value : {base, next})
    if (auto* object = value.as<Cells>()) addOriginal(object, outcome.writes.floor);
  // Two mutable objects stay two, even while their contents are equal.
  if (state_ == Same && (result == Fit::Widened || base.as<Cells>())) {
    state_ = Parts;
    return Fit::Widened;
  }
  return result;
}

void Carry::addOriginal(Cells* object, uint32_t floor) {
  // A copy that the region made stands for the older objects that it may be.
  llvm::SmallSetVector<Cells*, 4> found;
  found.insert(object);
  for (size_t next = 0; next < found.size(); ++next) {
    Cells* each = found[next];
    if (each->birth >= floor) {
      for (const Alias* alias = each->aliases; alias; alias = alias->next)
        found.insert(alias->other);
    } else if (!llvm::is_contained(originals_, each)) {
      originals_.push_back(each);
    }
  }
}

void Carry::collect(Evaluator& ev, Value base, Value value, const Writes& writes,
                    llvm::SmallVectorImpl<ir::Value*>& leaves) const {
  if (state_ == Leaf) leaves.push_back(asLeaf(ev, value, type_));
  if (state_ != Parts) return;
  const auto baseParts = partsOf(ev, base, base, {});
  const auto valueParts = partsOf(ev, value, base, writes);
  for (const auto [part, from, to] : llvm::zip(parts_, *baseParts, *valueParts))
    part.collect(ev, from, to, writes, leaves);
}

Value Carry::rebuild(Evaluator& ev, Value base, LeafMaker makeLeaf) const {
  if (state_ == Same) return base;
  if (state_ == Leaf) {
    ir::Facts facts = ir::Facts::of(type_);
    if (type_.isPointer() || type_.isScalarInteger()) facts.divisor = divisor_;
    return Value::dynamic(makeLeaf(type_, facts));
  }
  ValueVector values = *partsOf(ev, base, base, {});
  for (const auto [part, value] : llvm::zip(parts_, values))
    value = part.rebuild(ev, value, makeLeaf);
  const Value copy = withParts(ev, base, values);
  if (auto* object = copy.as<Cells>()) linkAliases(ev, object, originals_);
  return copy;
}

Value findDynamic(Evaluator& ev, Value value, bool throughInstances) {
  llvm::SmallPtrSet<const Object*, 16> seen;
  return findDynamicIn(ev, value, throughInstances, seen);
}

}  // namespace cutec::sema
