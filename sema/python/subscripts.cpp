// Lengths, and reading, writing and deleting items.
#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;

namespace {

int64_t position(Evaluator& ev, Value container, Value index) {
  const Value integer =
      index.isSmallInt() ? index : findInteger(ev, staticIndex(ev, container, index));
  if (!integer.isBound())
    raise(ev, ev.types.typeError, "{} indices must be integers or slices, not {}",
          typeName(ev, container), typeName(ev, index));
  const int64_t size = plainLength(ev, container).asInt();
  if (!integer.isSmallInt() || integer.asInt() < -size || integer.asInt() >= size)
    raise(ev, ev.types.indexError, "{} index out of range",
          container.is(Kind::Str) ? "string" : typeName(ev, container));
  return integer.asInt() + (integer.asInt() < 0 ? size : 0);
}

Progression positions(Evaluator& ev, Value container, const Slice* slice) {
  // `__index__` can resize a list, so it runs before the length is read.
  Slice plain = *slice;
  for (Value* bound : {&plain.start, &plain.stop, &plain.step})
    if (bound->isGiven()) *bound = toInteger(ev, staticIndex(ev, container, *bound));
  return boundsOf(ev, &plain, plainLength(ev, container).asInt()).progression();
}

Value sliceStr(Evaluator& ev, llvm::StringRef text, Progression taken) {
  if (taken.count == 0) return viewStr(ev, "");
  if (taken.step == 1)
    return viewStr(
        ev, takeCharacters(text.substr(takeCharacters(text, taken.start).size()), taken.count));
  allocate(ev, text.size());
  std::vector<llvm::StringRef> characters;
  for (; !text.empty(); text = text.substr(characters.back().size()))
    characters.push_back(takeCharacters(text, 1));
  std::string result;
  for (int64_t i = 0; i < taken.count; ++i) result += characters[taken[i]];
  return makeStr(ev, result);
}

Value getSlice(Evaluator& ev, Value sequence, const Slice* slice) {
  if (const auto* range = sequence.as<Range>()) return sliceRange(ev, range, slice);
  const Progression taken = positions(ev, sequence, slice);
  if (const auto* str = sequence.as<Str>()) return sliceStr(ev, str->text, taken);
  if (const auto* bytes = sequence.as<Bytes>()) {
    std::string data;
    for (int64_t i = 0; i < taken.count; ++i) data += bytes->data[taken[i]];
    return makeBytes(ev, data);
  }
  ValueVector items;
  for (int64_t i = 0; i < taken.count; ++i) items.push_back(itemsOf(sequence)[taken[i]]);
  return sequence.is(Kind::Tuple) ? makeTuple(ev, items) : makeList(ev, items);
}

void storeSlice(Evaluator& ev, List* list, const Slice* slice, Value source) {
  const ValueVector items = source.isBound() ? collect(ev, source) : ValueVector();
  const Progression taken = positions(ev, list, slice);
  if (std::ssize(items) == taken.count) {
    for (int64_t i = 0; i < taken.count; ++i) ev.journal.write(list, taken[i], items[i]);
    return;
  }
  if (taken.step != 1 && source.isBound())
    raise(ev, ev.types.valueError,
          "attempt to assign sequence of size {} to extended slice of size {}", items.size(),
          taken.count);
  allocate(ev, items.size());
  scan(ev, list->items.size_in_bytes());
  ev.beforeResize(list);
  for (int64_t i = 0; i < taken.count; ++i) list->items[taken[i]] = Value();
  llvm::erase_if(list->items, [](Value item) { return !item.isBound(); });
  if (!items.empty())
    list->items.insert(list->items.begin() + taken.start, items.begin(), items.end());
}

void storeInList(Evaluator& ev, List* list, Value index, Value item) {
  if (const auto* slice = index.as<Slice>()) return storeSlice(ev, list, slice, item);
  const int64_t at = position(ev, list, index);
  if (item.isBound()) return ev.journal.write(list, at, item);
  scan(ev, (list->items.size() - at) * sizeof(Value));
  ev.beforeResize(list);
  list->items.erase(list->items.begin() + at);
}

bool isSubscriptable(Value plain) {
  return hasItems(plain) || plain.is(Kind::Str) || plain.is(Kind::Bytes) || plain.is(Kind::Range);
}

}  // namespace

Value python::staticIndex(Evaluator& ev, Value container, Value index) {
  if (!index.isDynamic()) return index;
  if (index.isLiteral()) return staticValue(ev, index);
  rejectDynamic(ev, index, "dynamic-index",
                fmt::format("a {} cannot be indexed by a run-time value", typeName(ev, container)),
                "loop with `cutlass.range_constexpr`, or keep the items in a register tensor");
}

Value python::plainLength(Evaluator& ev, Value value) {
  value = unwrap(value);
  if (hasItems(value)) return makeSize(itemsOf(value).size());
  if (const auto* table = value.as<HashedCells>()) return makeSize(table->size);
  if (const auto* bytes = value.as<Bytes>()) return makeSize(bytes->data.size());
  if (const auto* range = value.as<Range>())
    return Value::integer(boundsOf(ev, range).progression().count);
  if (const auto* str = value.as<Str>()) {
    scan(ev, str->text.size());
    return makeSize(characterCount(str->text));
  }
  return {};
}

Value python::plainGetItem(Evaluator& ev, Value container, Value index) {
  const Value plain = unwrap(container);
  if (const auto* dict = plain.as<Dict>()) {
    Value item = findItem(ev, dict, staticIndex(ev, plain, index));
    if (!item.isBound() && !isPlain(container))
      item = ev.callSpecial(container, "__missing__"_sym, {index});
    if (!item.isBound()) raiseKeyError(ev, index);
    return item;
  }
  if (!isSubscriptable(plain)) return {};
  if (const auto* slice = index.as<Slice>()) return getSlice(ev, plain, slice);
  const int64_t at = position(ev, plain, index);
  if (hasItems(plain)) return itemsOf(plain)[at];
  if (const auto* str = plain.as<Str>()) return sliceStr(ev, str->text, {at, 1, 1});
  if (const auto* bytes = plain.as<Bytes>()) return Value::integer(bytes->data.bytes_begin()[at]);
  return Value::integer(boundsOf(ev, plain.as<Range>()).progression()[at]);
}

Value python::plainStoreItem(Evaluator& ev, Value container, Value index, Value item) {
  const Value plain = unwrap(container);
  if (!plain.is(Kind::List) && !plain.is(Kind::Dict)) return {};
  // A list keeps its length if this is refused, so later errors about it are still true.
  if (plain.is(Kind::List)) index = staticIndex(ev, plain, index);
  mutate(ev, container, [&] {
    if (auto* list = plain.as<List>()) return storeInList(ev, list, index, item);
    const Value key = staticIndex(ev, plain, index);
    if (item.isBound()) return insertItem(ev, plain.as<Dict>(), key, item);
    if (!removeItem(ev, plain.as<Dict>(), key)) raiseKeyError(ev, key);
  });
  return Value::none();
}

int64_t length(Evaluator& ev, Value value) {
  Value result = plainLength(ev, isPlain(known(value)) ? value : Value::none());
  if (!result.isBound()) result = ev.callSpecial(value, "__len__"_sym);
  if (!result.isBound()) raiseType(ev, "object of type '{}' has no len()", value);
  const int64_t size = toIndex(ev, result);
  if (size < 0) raiseMessage(ev, ev.types.valueError, "__len__() should return >= 0");
  return size;
}

Value getItem(Evaluator& ev, Value container, Value index) {
  Value item = isPlain(known(container)) ? plainGetItem(ev, container, index) : Value();
  if (!item.isBound()) item = ev.callSpecial(container, "__getitem__"_sym, {index});
  if (item.isBound()) return item;
  if (const auto* native = container.as<Native>(); native && native->isPrimitive)
    return ev.call(ev.libraryValue("cutlass.cute.core", "_OnMode"_sym), {container, index});
  const auto* type = container.as<Class>();
  if (!type) raiseType(ev, "'{}' object is not subscriptable", container);
  if (type == ev.types.type)
    return ev.call(ev.libraryValue("typing", "_alias"_sym), {container, index});
  const Value method = ev.findAttribute(container, "__class_getitem__"_sym);
  if (!method.isBound())
    raise(ev, ev.types.typeError, "type '{}' is not subscriptable", type->name);
  return ev.call(method, {index});
}

void setItem(Evaluator& ev, Value container, Value index, Value item) {
  if (isPlain(known(container)) && plainStoreItem(ev, container, index, item).isBound()) return;
  if (!ev.callSpecial(container, "__setitem__"_sym, {index, item}).isBound())
    raiseType(ev, "'{}' object does not support item assignment", container);
}

void deleteItem(Evaluator& ev, Value container, Value index) {
  known(container);
  if (!ev.callSpecial(container, "__delitem__"_sym, {index}).isBound())
    raiseType(ev, "'{}' object doesn't support item deletion", container);
}

}  // namespace cutec::sema
