// The named methods of tuple and list.
#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

Value selfSequence(Evaluator& ev, const Args& args) {
  return unwrap(args[0]).is(Kind::Tuple) ? unwrap(args[0]) : selfAs<List>(ev, args);
}

size_t positionOf(Evaluator& ev, Value sequence, Value item, Value start = {}, Value stop = {}) {
  const Slice slice{{}, start, stop, {}};
  const Bounds bounds = boundsOf(ev, &slice, length(ev, sequence));
  for (int64_t i = bounds.start; i < std::min(bounds.stop, length(ev, sequence)); ++i)
    if (equal(ev, itemsOf(sequence)[i], item)) return i;
  raise(ev, ev.types.valueError, "{} is not in {}", reprOf(ev, item), typeName(ev, sequence));
}

Value index(Evaluator& ev, const Args& args) {
  return makeSize(positionOf(ev, selfSequence(ev, args), args[1], args[2], args[3]));
}

Value count(Evaluator& ev, const Args& args) {
  return Value::integer(llvm::count_if(collect(ev, selfSequence(ev, args)),
                                       [&](Value item) { return equal(ev, item, args[1]); }));
}

Value newTuple(Evaluator& ev, const Args& args) {
  if (args[1].is(Kind::Tuple)) return args[1];
  return makeTuple(ev, args[1].isBound() ? collect(ev, args[1]) : ValueVector());
}

Value initList(Evaluator& ev, const Args& args) {
  assignItems(ev, selfAs<List>(ev, args), args[1].isBound() ? collect(ev, args[1]) : ValueVector());
  return Value::none();
}

Value append(Evaluator& ev, const Args& args) {
  List* list = selfAs<List>(ev, args);
  ev.beforeResize(list);
  if (list->items.size() == list->items.capacity()) allocate(ev, list->items.size());
  list->items.push_back(args[1]);
  return Value::none();
}

Value extend(Evaluator& ev, const Args& args) {
  extendList(ev, selfAs<List>(ev, args), args[1]);
  return Value::none();
}

Value insert(Evaluator& ev, const Args& args) {
  auto* gap = ev.make<Slice>();
  gap->start = gap->stop = toInteger(ev, staticIndex(ev, args[0], args[1]));
  return plainStoreItem(ev, selfAs<List>(ev, args), gap, makeTuple(ev, {args[2]}));
}

Value pop(Evaluator& ev, const Args& args) {
  List* list = selfAs<List>(ev, args);
  if (list->items.empty()) raiseMessage(ev, ev.types.indexError, "pop from empty list");
  const Value at = toInteger(ev, staticIndex(ev, list, orElse(args[1], Value::integer(-1))));
  const Value item = plainGetItem(ev, list, at);
  plainStoreItem(ev, list, at, {});
  return item;
}

Value remove(Evaluator& ev, const Args& args) {
  List* list = selfAs<List>(ev, args);
  return plainStoreItem(ev, list, makeSize(positionOf(ev, list, args[1])), {});
}

Value clear(Evaluator& ev, const Args& args) {
  assignItems(ev, selfAs<List>(ev, args), {});
  return Value::none();
}

Value reverse(Evaluator& ev, const Args& args) {
  List* list = selfAs<List>(ev, args);
  scan(ev, list->items.size_in_bytes());
  ev.beforeResize(list);
  std::ranges::reverse(list->items);
  return Value::none();
}

Value sort(Evaluator& ev, const Args& args) {
  List* list = selfAs<List>(ev, args);
  const ValueVector sorted = sortedItems(ev, collect(ev, list), args[1], args[2]);
  if (sorted.size() != list->items.size())
    raiseMessage(ev, ev.types.valueError, "list modified during sort");
  assignItems(ev, list, sorted);
  return Value::none();
}

constexpr NativeSpec searchMethods[] = {
    {"index", "self, item, start=, stop=", index},
    {"count", "self, item", count},
};

}  // namespace

void assignItems(Evaluator& ev, List* list, Values items) {
  if (items.empty() && list->items.empty()) return;
  allocate(ev, items.size());
  ev.beforeResize(list);
  list->items.assign(items.begin(), items.end());
}

void extendList(Evaluator& ev, List* list, Value iterable) {
  const ValueVector items = collect(ev, iterable);
  if (items.empty()) return;
  allocate(ev, items.size());
  ev.beforeResize(list);
  list->items.append(items);
}

// A merge sort, because std::stable_sort can leave its range if `<` is not an order.
ValueVector sortedItems(Evaluator& ev, ValueVector items, Value key, Value reverse) {
  struct Keyed {
    Value key, item;
  };
  const bool descending = flag(ev, reverse);
  allocate(ev, items.size(), 2 * sizeof(Keyed));
  std::vector<Keyed> runs, merged(items.size());
  for (const Value item : items)
    runs.push_back({key.isGiven() ? ev.call(key, {item}) : item, item});
  const auto precedes = [&](const Keyed& a, const Keyed& b) {
    ev.step();
    return truth(ev,
                 compare(ev, CompareOp::Lt, (descending ? b : a).key, (descending ? a : b).key));
  };
  const auto at = [&](size_t index) { return runs.data() + std::min(index, runs.size()); };
  for (size_t width = 1; width < runs.size(); width *= 2) {
    for (size_t i = 0; i < runs.size(); i += 2 * width)
      std::merge(at(i), at(i + width), at(i + width), at(i + 2 * width), merged.data() + i,
                 precedes);
    runs.swap(merged);
  }
  for (size_t i = 0; i < runs.size(); ++i) items[i] = runs[i].item;
  return items;
}

void defineSequenceMethods(Evaluator& ev) {
  defineMethods(ev, ev.types.tuple, searchMethods);
  defineMethods(ev, ev.types.tuple, {{"__new__", "cls, iterable=, /", newTuple}});
  defineMethods(ev, ev.types.list, searchMethods);
  defineMethods(
      ev, ev.types.list,
      {{"__new__", "cls, /, *rest, **keywords",
        [](Evaluator& ev, const Args&) { return Value(makeList(ev)); }, OnUnknown::Accept},
       {"copy", "self",
        [](Evaluator& ev, const Args& args) {
          return Value(makeList(ev, selfAs<List>(ev, args)->items));
        }},
       {"append", "self, item", append, OnUnknown::Accept},
       mutator<initList>("__init__", "self, iterable=, /"),
       mutator<extend>("extend", "self, iterable"),
       mutator<insert>("insert", "self, index, item"),
       mutator<pop>("pop", "self, index="),
       mutator<remove>("remove", "self, item"),
       mutator<clear>("clear", "self"),
       mutator<reverse>("reverse", "self"),
       mutator<sort>("sort", "self, *, key=, reverse=")});
}

}  // namespace cutec::sema::python
