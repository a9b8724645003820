// The named methods of dict, and its views.
#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

struct View final : Record {
  Dict* dict = nullptr;
  EntryPart part = EntryPart::Key;

  Value parts(Evaluator&) const override { return dict; }
  Value withParts(Evaluator& ev, Value parts) const override {
    auto* view = ev.make<View>(*this);
    view->dict = parts.as<Dict>();
    return view;
  }
};

template <EntryPart Part, Class* Types::* Type>
Value makeView(Evaluator& ev, const Args& args) {
  auto* view = ev.make<View>();
  view->type = ev.types.*Type;
  view->dict = selfAs<Dict>(ev, args);
  view->part = Part;
  return view;
}

// No other Record has a view's class.
View* selfView(Evaluator& ev, const Args& args) {
  auto* view = static_cast<View*>(selfAs<Record>(ev, args));
  known(view->dict);
  return view;
}

Value viewContains(Evaluator& ev, const Args& args) {
  const View* view = selfView(ev, args);
  return compare(
      ev, CompareOp::In, args[1],
      view->part == EntryPart::Key ? Value(view->dict) : makeTuple(ev, collect(ev, args[0])));
}

template <BinaryOp Op, bool Reflected>
Value combineViews(Evaluator& ev, const Args& args) {
  return binary(ev, Op, toSet(ev, args[Reflected]), toSet(ev, args[!Reflected]));
}

template <CompareOp Op>
Value compareViews(Evaluator& ev, const Args& args) {
  const Class* other = typeOf(ev, args[1]);
  if (!unwrap(args[1]).is(Kind::Set) && other != ev.types.dictKeys && other != ev.types.dictItems)
    return ev.types.notImplemented;
  return compare(ev, Op, toSet(ev, args[0]), toSet(ev, args[1]));
}

Value reversedItems(Evaluator& ev, const Args& args) {
  ValueVector items = collect(ev, unwrap(args[0]).is(Kind::Dict) ? unwrap(args[0]) : args[0]);
  std::ranges::reverse(items);
  return iterate(ev, makeTuple(ev, items));
}

constexpr NativeSpec viewMethods[] = {
    {"__contains__", "self, item", viewContains},
    {"__reversed__", "self", reversedItems},
    {"__len__", "self",
     [](Evaluator& ev, const Args& args) { return makeSize(selfView(ev, args)->dict->size); }},
    {"__iter__", "self",
     [](Evaluator& ev, const Args& args) {
       const View* view = selfView(ev, args);
       return iterateEntries(ev, view->dict, view->part);
     }},
    {"__repr__", "self",
     [](Evaluator& ev, const Args& args) {
       const std::string items = reprOf(ev, makeList(ev, collect(ev, args[0])));
       return makeStr(ev, fmt::format("{}({})", typeName(ev, args[0]), items));
     }},
};

constexpr NativeSpec setLikeMethods[] = {
    {"isdisjoint", "self, other",
     [](Evaluator& ev, const Args& args) {
       return Value::boolean(!truth(ev, combineViews<BinaryOp::And, false>(ev, args)));
     }},
    {"__and__", "self, other", combineViews<BinaryOp::And, false>},
    {"__rand__", "self, other", combineViews<BinaryOp::And, true>},
    {"__or__", "self, other", combineViews<BinaryOp::Or, false>},
    {"__ror__", "self, other", combineViews<BinaryOp::Or, true>},
    {"__sub__", "self, other", combineViews<BinaryOp::Sub, false>},
    {"__rsub__", "self, other", combineViews<BinaryOp::Sub, true>},
    {"__xor__", "self, other", combineViews<BinaryOp::Xor, false>},
    {"__rxor__", "self, other", combineViews<BinaryOp::Xor, true>},
    {"__eq__", "self, other", compareViews<CompareOp::Eq>},
    {"__ne__", "self, other", compareViews<CompareOp::Ne>},
    {"__lt__", "self, other", compareViews<CompareOp::Lt>},
    {"__le__", "self, other", compareViews<CompareOp::Le>},
    {"__gt__", "self, other", compareViews<CompareOp::Gt>},
    {"__ge__", "self, other", compareViews<CompareOp::Ge>},
};

Value findKey(Evaluator& ev, const Args& args) {
  Dict* dict = selfAs<Dict>(ev, args);
  return findItem(ev, dict, staticIndex(ev, dict, args[1]));
}

Value get(Evaluator& ev, const Args& args) {
  try {
    return orElse(findKey(ev, args), orElse(args[2], Value::none()));
  } catch (const UnknownOperand& operand) {
    const Value unknown = reaching(ev, operand.unknown, selfAs<Dict>(ev, args)->items);
    throw UnknownOperand{reaching(ev, unknown, args[2])};
  }
}

Value setDefault(Evaluator& ev, const Args& args) {
  if (const Value found = findKey(ev, args); found.isBound()) return found;
  const Value item = orElse(args[2], Value::none());
  insertItem(ev, selfAs<Dict>(ev, args), args[1], item);
  return item;
}

Value pop(Evaluator& ev, const Args& args) {
  const Value found = findKey(ev, args);
  if (found.isBound()) removeItem(ev, selfAs<Dict>(ev, args), args[1]);
  if (!found.isBound() && !args[2].isBound()) raiseKeyError(ev, args[1]);
  return orElse(found, args[2]);
}

Value popItem(Evaluator& ev, const Args& args) {
  Dict* dict = selfAs<Dict>(ev, args);
  if (dict->size == 0) raiseMessage(ev, ev.types.keyError, "popitem(): dictionary is empty");
  const auto [key, item] = popEntry(ev, dict, true);
  return makeTuple(ev, {key, item});
}

Value update(Evaluator& ev, const Args& args) {
  updateDict(ev, selfAs<Dict>(ev, args), args[1], args.keywords);
  return Value::none();
}

Value clear(Evaluator& ev, const Args& args) {
  clearTable(ev, selfAs<Dict>(ev, args));
  return Value::none();
}

Value copy(Evaluator& ev, const Args& args) {
  Dict* result = makeDict(ev);
  copyTable(ev, selfAs<Dict>(ev, args), result);
  return result;
}

Value fromKeys(Evaluator& ev, const Args& args) {
  const Value result = ev.call(args[0]);
  for (const Value key : collect(ev, args[1]))
    setItem(ev, result, key, orElse(args[2], Value::none()));
  return result;
}

void insertPair(Evaluator& ev, Dict* dict, Value source) {
  const ValueVector pair = collect(ev, source);
  if (pair.size() != 2)
    raise(ev, ev.types.valueError,
          "dictionary update sequence element has length {}; 2 is required", pair.size());
  insertItem(ev, dict, pair[0], pair[1]);
}

}  // namespace

void updateDict(Evaluator& ev, Dict* dict, Value source, Keywords keywords) {
  if (const auto* other = source.as<Dict>()) {
    forEachEntry(ev, other, [&](Value key, Value item) {
      insertItem(ev, dict, key, item);
      return true;
    });
  } else if (source.isBound()) {
    const Value keys = ev.findAttribute(known(source), "keys"_sym);
    for (const Value element : collect(ev, keys.isBound() ? ev.call(keys) : source)) {
      if (keys.isBound()) {
        insertItem(ev, dict, element, getItem(ev, source, element));
      } else {
        insertPair(ev, dict, element);
      }
    }
  }
  for (const auto& [name, value] : keywords) insertItem(ev, dict, viewStr(ev, name.str()), value);
}

void defineDictMethods(Evaluator& ev) {
  const Types& types = ev.types;
  defineMethods(
      ev, types.dict,
      {{"__new__", "cls, /, *rest, **keywords",
        [](Evaluator& ev, const Args&) { return Value(makeDict(ev)); }, OnUnknown::Accept},
       mutator<update>("__init__", "self, source=, /, **keywords"),
       mutator<update>("update", "self, source=, /, **keywords"),
       mutator<setDefault>("setdefault", "self, key, default="),
       mutator<pop>("pop", "self, key, default="),
       mutator<popItem>("popitem", "self"),
       mutator<clear>("clear", "self"),
       {"get", "self, key, default=", get, OnUnknown::Accept},
       {"copy", "self", copy},
       {"__reversed__", "self", reversedItems},
       {"keys", "self", makeView<EntryPart::Key, &Types::dictKeys>},
       {"values", "self", makeView<EntryPart::Item, &Types::dictValues>},
       {"items", "self", makeView<EntryPart::Both, &Types::dictItems>}});
  defineClassMethods(ev, types.dict,
                     {{"fromkeys", "cls, iterable, value=", fromKeys, OnUnknown::Accept}});
  for (Class* view : {types.dictKeys, types.dictValues, types.dictItems}) {
    defineMethods(ev, view, viewMethods);
    if (view != types.dictValues) defineMethods(ev, view, setLikeMethods);
  }
}

}  // namespace cutec::sema::python
