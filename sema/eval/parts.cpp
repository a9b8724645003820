#include "sema/eval/parts.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace cutec::sema {
namespace {

bool sameKeys(Evaluator& ev, const HashedCells& a, const HashedCells& b) {
  return llvm::equal(a.keys, b.keys, [&](Value x, Value y) {
    if (x.same(y)) return true;
    return x.isBound() && x.kind() == y.kind() && !x.isDynamic() && !x.as<Cells>() &&
           equal(ev, x, y);
  });
}

template <class T>
T* copyWithItems(Evaluator& ev, Value original, Values items) {
  T* copy = ev.make<T>(*original.as<T>());
  copy->savedAt = 0;
  copy->aliases = nullptr;
  copy->poison = {};
  copy->items.assign(items.begin(), items.end());
  return copy;
}

Value findDynamicIn(Evaluator& ev, Value value, bool throughInstances,
                    llvm::function_ref<bool(Value)> accepts,
                    llvm::SmallPtrSetImpl<const Object*>& seen) {
  if (value.isDynamic()) return !accepts || accepts(value) ? value : Value();
  if (!value.isObject() || (value.is(Kind::Instance) && !throughInstances)) return {};
  if (!seen.insert(value.asObject()).second) return {};
  ev.checkStack();
  for (const Value part : partsOf(ev, value, value, {}).value_or(ValueVector()))
    if (const Value found = findDynamicIn(ev, part, throughInstances, accepts, seen);
        found.isBound())
      return found;
  return {};
}

}  // namespace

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
  if (!value.is(Kind::List) && !value.as<HashedCells>()) return std::nullopt;
  if (const auto* table = value.as<HashedCells>();
      table && !sameKeys(ev, *table, *like.as<HashedCells>()))
    return std::nullopt;
  auto* cells = value.as<Cells>();
  for (uint32_t slot = 0; slot < cells->items.size(); ++slot)
    parts.push_back(writes.read(cells, slot));
  return parts;
}

Value withParts(Evaluator& ev, Value base, Values parts) {
  switch (base.kind()) {
    case Kind::Tuple: return makeTuple(ev, parts);
    case Kind::Record: return base.as<Record>()->withParts(ev, parts[0]);
    case Kind::List: return copyWithItems<List>(ev, base, parts);
    case Kind::Dict: return copyWithItems<Dict>(ev, base, parts);
    case Kind::Set: return copyWithItems<Set>(ev, base, parts);
    default: break;
  }
  auto* instance = copyWithItems<Instance>(ev, base, parts.drop_front());
  instance->items.resize(instance->names.size());
  instance->base = parts[0];
  return instance;
}

Value findDynamic(Evaluator& ev, Value value, bool throughInstances,
                  llvm::function_ref<bool(Value)> accepts) {
  llvm::SmallPtrSet<const Object*, 16> seen;
  return findDynamicIn(ev, value, throughInstances, accepts, seen);
}

}  // namespace cutec::sema
