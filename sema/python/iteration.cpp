// The iterator protocol, and the builtin functions that make iterators.
#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;

namespace {

// Unbound if `produce` raises a `type`.
Value orEnd(Evaluator& ev, Class* type, llvm::function_ref<Value()> produce) {
  Value item;
  ev.catching(type, [&] { item = produce(); });
  return item;
}

void requireNext(Evaluator& ev, Value iterator, llvm::StringRef problem) {
  if (!typeOf(ev, known(iterator))->lookup("__next__"_sym).isBound())
    raiseType(ev, problem, iterator);
}

// What `iter` gives: an Iterator, or an object with `__next__`.
Value iteratorOf(Evaluator& ev, Value iterable) {
  if (known(iterable).is(Kind::Iterator)) return iterable;
  Value iterator = isPlain(iterable) ? plainIterate(ev, iterable) : Value();
  if (iterator.isBound()) return iterator;
  iterator = ev.callSpecial(iterable, "__iter__"_sym);
  if (iterator.isBound()) {
    requireNext(ev, iterator, "iter() returned non-iterator of type '{}'");
    return iterator;
  }
  if (!typeOf(ev, iterable)->lookup("__getitem__"_sym).isBound())
    raiseType(ev, "'{}' object is not iterable", iterable);
  return makeIterator(ev, [iterable, index = int64_t{0}](Evaluator& ev) mutable {
    return orEnd(ev, ev.types.indexError,
                 [&] { return getItem(ev, iterable, Value::integer(index++)); });
  });
}

Value iter(Evaluator& ev, const Args& args) {
  if (!args[1].isBound()) return iteratorOf(ev, args[0]);
  return makeIterator(ev, [function = args[0], sentinel = args[1]](Evaluator& ev) {
    const Value item = ev.call(function);
    return equal(ev, item, sentinel) ? Value() : item;
  });
}

[[noreturn]] void raiseStop(Evaluator& ev) { raiseException(ev, ev.call(ev.types.stopIteration)); }

Value next(Evaluator& ev, const Args& args) {
  requireNext(ev, args[0], "'{}' object is not an iterator");
  if (!args[1].isBound()) return ev.callSpecial(args[0], "__next__"_sym);
  if (auto* iterator = args[0].as<Iterator>()) return orElse(advance(ev, iterator), args[1]);
  return orElse(
      orEnd(ev, ev.types.stopIteration, [&] { return ev.callSpecial(args[0], "__next__"_sym); }),
      args[1]);
}

Value enumerate(Evaluator& ev, const Args& args) {
  const Value start = orElse(args[1], Value::integer(0));
  return makeIterator(
      ev, [source = iterate(ev, args[0]),
           index = start.isDynamic() ? start : toInteger(ev, start)](Evaluator& ev) mutable {
        const Value item = advance(ev, source);
        if (!item.isBound()) return item;
        return makeTuple(
            ev, {std::exchange(index, binary(ev, BinaryOp::Add, index, Value::integer(1))), item});
      });
}

// Advances several iterators in step.
class Lockstep {
 public:
  Lockstep(Evaluator& ev, Values iterables) {
    for (const Value iterable : iterables) sources_.push_back(iterate(ev, iterable));
  }

  // Empty at the end.
  ValueVector next(Evaluator& ev, bool strict) const {
    ValueVector row;
    for (Iterator* source : sources_) {
      const Value item = advance(ev, source);
      if (!item.isBound()) {
        if (strict) requireEnd(ev, row.size());
        return {};
      }
      row.push_back(item);
    }
    return row;
  }

 private:
  void requireEnd(Evaluator& ev, size_t ended) const {
    if (ended > 0)
      raise(ev, ev.types.valueError, "zip() argument {} is shorter than argument 1", ended + 1);
    for (size_t i = 1; i < sources_.size(); ++i)
      if (advance(ev, sources_[i]).isBound())
        raise(ev, ev.types.valueError, "zip() argument {} is longer than argument 1", i + 1);
  }

  llvm::SmallVector<Iterator*, 4> sources_;
};

Value zip(Evaluator& ev, const Args& args) {
  return makeIterator(
      ev, [sources = Lockstep(ev, args.rest), strict = flag(ev, args[0])](Evaluator& ev) {
        const ValueVector row = sources.next(ev, strict);
        return row.empty() ? Value() : makeTuple(ev, row);
      });
}

Value map(Evaluator& ev, const Args& args) {
  if (args.rest.empty())
    raiseMessage(ev, ev.types.typeError, "map() must have at least two arguments.");
  return makeIterator(ev, [function = args[0], sources = Lockstep(ev, args.rest)](Evaluator& ev) {
    const ValueVector row = sources.next(ev, false);
    return row.empty() ? Value() : ev.call(function, row);
  });
}

Value filter(Evaluator& ev, const Args& args) {
  return makeIterator(ev, [test = args[0], source = iterate(ev, args[1])](Evaluator& ev) {
    while (true) {
      ev.step();
      const Value item = advance(ev, source);
      if (!item.isBound() || truth(ev, test.isNone() ? item : ev.call(test, {item}))) return item;
    }
  });
}

Value reversed(Evaluator& ev, const Args& args) {
  const Value sequence = args[0];
  if (const auto* range = sequence.as<Range>()) {
    const Slice backwards{{}, {}, {}, Value::integer(-1)};
    return plainIterate(ev, sliceRange(ev, range, &backwards));
  }
  if (const Value result = ev.callSpecial(sequence, "__reversed__"_sym); result.isBound())
    return result;
  if (!typeOf(ev, sequence)->lookup("__getitem__"_sym).isBound())
    raiseType(ev, "'{}' object is not reversible", sequence);
  return makeIterator(ev, [sequence, index = length(ev, sequence)](Evaluator& ev) mutable {
    if (index == 0) return Value();
    return orEnd(ev, ev.types.indexError,
                 [&] { return getItem(ev, sequence, Value::integer(--index)); });
  });
}

}  // namespace

Value python::plainIterate(Evaluator& ev, Value iterable) {
  iterable = unwrap(iterable);
  if (hasItems(iterable))
    return makeIterator(ev, [iterable, index = size_t{0}](Evaluator&) mutable {
      return index < itemsOf(iterable).size() ? itemsOf(iterable)[index++] : Value();
    });
  if (const auto* table = iterable.as<HashedCells>())
    return iterateEntries(ev, table, EntryPart::Key);
  if (const auto* range = iterable.as<Range>())
    return makeIterator(
        ev, [items = boundsOf(ev, range).progression(), index = int64_t{0}](Evaluator&) mutable {
          return index < items.count ? Value::integer(items[index++]) : Value();
        });
  if (const auto* str = iterable.as<Str>())
    return makeIterator(ev, [rest = str->text](Evaluator& ev) mutable {
      const llvm::StringRef character = takeCharacters(rest, 1);
      rest = rest.substr(character.size());
      return character.empty() ? Value() : viewStr(ev, character);
    });
  if (const auto* bytes = iterable.as<Bytes>())
    return makeIterator(ev, [data = bytes->data, index = size_t{0}](Evaluator&) mutable {
      return index < data.size() ? Value::integer(data.bytes_begin()[index++]) : Value();
    });
  return {};
}

Iterator* iterate(Evaluator& ev, Value iterable) {
  Value iterator = iteratorOf(ev, iterable);
  if (!iterator.is(Kind::Iterator))
    iterator = makeIterator(ev, [iterator](Evaluator& ev) {
      // An unknown item may as well have been the end.
      return known(orEnd(ev, ev.types.stopIteration,
                         [&] { return ev.callSpecial(iterator, "__next__"_sym); }));
    });
  return iterator.as<Iterator>();
}

void forEach(Evaluator& ev, Value iterable, llvm::function_ref<bool(Value)> visit) {
  const auto take = [&](Value item) {
    ev.step();
    return item.isBound() && visit(item);
  };
  if (hasItems(known(iterable))) {
    for (size_t i = 0; i < itemsOf(iterable).size() && take(itemsOf(iterable)[i]);) ++i;
  } else if (const auto* range = iterable.as<Range>()) {
    const Progression items = boundsOf(ev, range).progression();
    for (int64_t i = 0; i < items.count && take(Value::integer(items[i]));) ++i;
  } else {
    Iterator* iterator = iterate(ev, iterable);
    while (take(advance(ev, iterator))) continue;
  }
}

ValueVector collect(Evaluator& ev, Value iterable) {
  if (hasItems(known(iterable))) {
    allocate(ev, itemsOf(iterable).size());
    return ValueVector(itemsOf(iterable));
  }
  ValueVector items;
  forEach(ev, iterable, [&](Value item) {
    if (items.size() == items.capacity()) allocate(ev, items.size());
    items.push_back(item);
    return true;
  });
  return items;
}

void python::defineIteration(Evaluator& ev) {
  defineMethods(ev, ev.types.iterator,
                {{"__iter__", "self", [](Evaluator&, const Args& args) { return args[0]; }},
                 {"__next__", "self", [](Evaluator& ev, const Args& args) {
                    const Value item = advance(ev, selfAs<Iterator>(ev, args));
                    if (!item.isBound()) raiseStop(ev);
                    return item;
                  }}});
  defineFunctions(ev, ev.builtins,
                  {{"iter", "iterable, sentinel=, /", iter},
                   {"next", "iterator, default=, /", next, OnUnknown::Accept},
                   {"enumerate", "iterable, start=", enumerate},
                   {"zip", "*iterables, strict=", zip},
                   {"map", "function, /, *iterables", map},
                   {"filter", "function, iterable, /", filter},
                   {"reversed", "sequence, /", reversed}});
}

}  // namespace cutec::sema
