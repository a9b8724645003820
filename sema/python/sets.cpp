// The named methods of set and frozenset.
#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

void add(Evaluator& ev, Set* set, Value item) { insertItem(ev, set, item, Value::none()); }

template <BinaryOp Op>
Value updated(Evaluator& ev, const Args& args) {
  Set* self = selfAs<Set>(ev, args);
  Set* result = toSet(ev, self);
  for (const Value other : args.rest) updateSet(ev, Op, result, other);
  result->frozen = self->frozen;
  return result;
}

template <BinaryOp Op>
Value update(Evaluator& ev, const Args& args) {
  for (const Value other : args.rest) updateSet(ev, Op, selfAs<Set>(ev, args), other);
  return Value::none();
}

template <CompareOp Op>
Value relate(Evaluator& ev, const Args& args) {
  return compare(ev, Op, selfAs<Set>(ev, args), toSet(ev, args[1]));
}

Value isDisjoint(Evaluator& ev, const Args& args) {
  return Value::boolean(
      !truth(ev, binary(ev, BinaryOp::And, selfAs<Set>(ev, args), toSet(ev, args[1]))));
}

Value addItem(Evaluator& ev, const Args& args) {
  add(ev, selfAs<Set>(ev, args), args[1]);
  return Value::none();
}

template <bool Required>
Value discard(Evaluator& ev, const Args& args) {
  if (!removeItem(ev, selfAs<Set>(ev, args), args[1]) && Required) raiseKeyError(ev, args[1]);
  return Value::none();
}

Value pop(Evaluator& ev, const Args& args) {
  Set* set = selfAs<Set>(ev, args);
  if (set->size == 0) raiseMessage(ev, ev.types.keyError, "pop from an empty set");
  return popEntry(ev, set, false).first;
}

Value reset(Evaluator& ev, const Args& args) {
  clearTable(ev, selfAs<Set>(ev, args));
  if (args.named.size() > 1 && args[1].isBound())
    updateSet(ev, BinaryOp::Or, selfAs<Set>(ev, args), args[1]);
  return Value::none();
}

Value newFrozenSet(Evaluator& ev, const Args& args) {
  Set* set = args[1].isBound() ? toSet(ev, args[1]) : makeSet(ev);
  set->frozen = true;
  return set;
}

constexpr NativeSpec sharedMethods[] = {
    {"copy", "self", updated<BinaryOp::Or>},
    {"union", "self, *others", updated<BinaryOp::Or>},
    {"intersection", "self, *others", updated<BinaryOp::And>},
    {"difference", "self, *others", updated<BinaryOp::Sub>},
    {"symmetric_difference", "self, *others", updated<BinaryOp::Xor>},
    {"issubset", "self, other", relate<CompareOp::Le>},
    {"issuperset", "self, other", relate<CompareOp::Ge>},
    {"isdisjoint", "self, other", isDisjoint},
};

}  // namespace

Set* toSet(Evaluator& ev, Value iterable) {
  Set* set = makeSet(ev);
  if (const auto* source = unwrap(iterable).as<Set>()) {
    copyTable(ev, source, set);
  } else {
    updateSet(ev, BinaryOp::Or, set, iterable);
  }
  return set;
}

void updateSet(Evaluator& ev, BinaryOp op, Set* set, Value iterable) {
  if (op == BinaryOp::And) {
    const Set* other = toSet(ev, iterable);
    for (const Value item : collect(ev, set))
      if (!findItem(ev, other, item).isBound()) removeItem(ev, set, item);
    return;
  }
  for (const Value item : collect(ev, op == BinaryOp::Xor ? toSet(ev, iterable) : iterable)) {
    const bool removed = op != BinaryOp::Or && removeItem(ev, set, item);
    if (!removed && op != BinaryOp::Sub) add(ev, set, item);
  }
}

bool isSubset(Evaluator& ev, const Set* left, const Set* right) {
  bool result = true;
  forEachEntry(ev, left,
               [&](Value key, Value) { return result = findItem(ev, right, key).isBound(); });
  return result;
}

void defineSetMethods(Evaluator& ev) {
  defineMethods(ev, ev.types.frozenset, sharedMethods);
  defineMethods(ev, ev.types.frozenset, {{"__new__", "cls, iterable=, /", newFrozenSet}});
  defineMethods(ev, ev.types.set, sharedMethods);
  defineMethods(ev, ev.types.set,
                {{"__new__", "cls, /, *rest, **keywords",
                  [](Evaluator& ev, const Args&) { return Value(makeSet(ev)); }, OnUnknown::Accept},
                 mutator<reset>("__init__", "self, iterable=, /"),
                 mutator<reset>("clear", "self"),
                 mutator<addItem>("add", "self, item"),
                 mutator<discard<false>>("discard", "self, item"),
                 mutator<discard<true>>("remove", "self, item"),
                 mutator<pop>("pop", "self"),
                 mutator<update<BinaryOp::Or>>("update", "self, *others"),
                 mutator<update<BinaryOp::And>>("intersection_update", "self, *others"),
                 mutator<update<BinaryOp::Sub>>("difference_update", "self, *others"),
                 mutator<update<BinaryOp::Xor>>("symmetric_difference_update", "self, *others")});
}

}  // namespace cutec::sema::python
