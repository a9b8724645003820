// The builtin functions over numbers, text and collections.
#include <llvm/Support/SaveAndRestore.h>

#include <cmath>

#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

Value print(Evaluator& ev, const Args& args) {
  const llvm::SaveAndRestore shows(ev.showsUnknowns, true);
  std::string text;
  for (const auto [index, value] : llvm::enumerate(args.rest)) {
    if (index > 0) appendText(ev, text, args[0].isGiven() ? toText(ev, args[0]) : " ");
    appendText(ev, text, strOf(ev, value));
  }
  text += args[1].isGiven() ? toText(ev, args[1]) : "\n";
  if (args[2].isGiven()) {
    ev.call(ev.getAttribute(args[2], "write"_sym), {makeStr(ev, text)});
  } else {
    ev.printText(text);
  }
  return Value::none();
}

bool beats(Evaluator& ev, bool isMax, Value challenger, Value best) {
  return truth(ev, compare(ev, isMax ? CompareOp::Gt : CompareOp::Lt, challenger, best));
}

Value extremeOfTwo(Evaluator& ev, bool isMax, Value best, Value item) {
  if (known(best).isDynamic() || known(item).isDynamic()) {
    const Value result = typedMinMax(ev, isMax, unwrap(best), unwrap(known(item)));
    if (!result.same(ev.types.notImplemented)) return result;
  }
  if (best.is(Kind::Instance)) {
    const Value own = ev.callSpecial(best, "__cutec_extreme__"_sym, {item, Value::boolean(isMax)});
    if (own.isBound()) return own;
  }
  return beats(ev, isMax, item, best) ? item : best;
}

template <bool IsMax>
Value extreme(Evaluator& ev, const Args& args) {
  const Value first = args[0], key = args[1], fallback = args[2];
  Value best, bestKey;
  const auto consider = [&](Value item) {
    if (!key.isGiven()) {
      best = best.isBound() ? extremeOfTwo(ev, IsMax, best, item) : item;
    } else if (const Value itemKey = ev.call(key, {item});
               !best.isBound() || beats(ev, IsMax, itemKey, bestKey)) {
      best = item;
      bestKey = itemKey;
    }
    return true;
  };
  if (args.rest.empty()) {
    forEach(ev, first, consider);
  } else {
    consider(first);
    for (const Value item : args.rest) consider(item);
  }
  if (!best.isBound() && !fallback.isBound())
    raise(ev, ev.types.valueError, "{}() iterable argument is empty", IsMax ? "max" : "min");
  return orElse(best, fallback);
}

// As in Python 3.12, floats are added with compensation for rounding.
Value sum(Evaluator& ev, const Args& args) {
  Value total = orElse(args[1], Value::integer(0));
  if (total.is(Kind::Str))
    raiseMessage(ev, ev.types.typeError, "sum() can't sum strings [use ''.join(seq) instead]");
  double lost = 0;
  const auto settle = [&] {
    if (lost != 0 && std::isfinite(lost)) total = Value::real(total.asFloat() + lost);
    lost = 0;
  };
  forEach(ev, args[0], [&](Value item) {
    if (total.is(Kind::Float) && item.is(Kind::Float)) {
      double large = total.asFloat(), small = item.asFloat();
      if (std::abs(large) < std::abs(small)) std::swap(large, small);
      lost += (large - (large + small)) + small;
    } else if (!item.isSmallInt()) {
      settle();
    }
    total = binary(ev, BinaryOp::Add, total, item);
    return true;
  });
  settle();
  return total;
}

template <bool IsAnd>
Value join(Evaluator& ev, const Args& args) {
  Junction junction{.isAnd = IsAnd};
  forEach(ev, args[0], [&](Value item) { return junction.add(ev, item); });
  return junction.result;
}

Value abs(Evaluator& ev, const Args& args) {
  if (args[0].isDynamic()) return typedAbs(ev, args[0]);
  const Value result = ev.callSpecial(args[0], "__abs__"_sym);
  if (!result.isBound()) raiseType(ev, "bad operand type for abs(): '{}'", args[0]);
  return result;
}

Value divmod(Evaluator& ev, const Args& args) {
  const Value result = dispatch(ev, "__divmod__"_sym, "__rdivmod__"_sym, args[0], args[1]);
  if (result.isBound()) return result;
  return makeTuple(ev, {binary(ev, BinaryOp::FloorDiv, args[0], args[1]),
                        binary(ev, BinaryOp::Mod, args[0], args[1])});
}

// By the extended Euclidean algorithm.
Value modularInverse(Evaluator& ev, Value value, Value modulus) {
  Value a = numberAbs(ev, modulus), b = numberBinary(ev, BinaryOp::Mod, value, a);
  Value x = Value::integer(0), y = Value::integer(1);
  while (truth(ev, b)) {
    const Value quotient = numberBinary(ev, BinaryOp::FloorDiv, a, b);
    const auto reduce = [&](Value& first, Value& second) {
      const Value taken = numberBinary(ev, BinaryOp::Mul, quotient, second);
      first = std::exchange(second, numberBinary(ev, BinaryOp::Sub, first, taken));
    };
    reduce(a, b);
    reduce(x, y);
  }
  if (!a.same(Value::integer(1)))
    raiseMessage(ev, ev.types.valueError, "base is not invertible for the given modulus");
  return x;
}

Value pow(Evaluator& ev, const Args& args) {
  if (!args[2].isGiven()) return binary(ev, BinaryOp::Pow, args[0], args[1]);
  Value base = toInteger(ev, args[0]);
  const Value exponent = toInteger(ev, args[1]), modulus = toInteger(ev, args[2]);
  if (!truth(ev, modulus)) raiseMessage(ev, ev.types.valueError, "pow() 3rd argument cannot be 0");
  if (isNegative(exponent)) base = modularInverse(ev, base, modulus);
  const auto multiply = [&](Value a, Value b) {
    ev.step();
    return numberBinary(ev, BinaryOp::Mod, numberBinary(ev, BinaryOp::Mul, a, b), modulus);
  };
  const llvm::APInt bits = magnitude(exponent);
  Value result = multiply(Value::integer(1), Value::integer(1));
  for (unsigned bit = bits.getActiveBits(); bit-- > 0;) {
    result = multiply(result, result);
    if (bits[bit]) result = multiply(result, base);
  }
  return result;
}

Value round(Evaluator& ev, const Args& args) {
  const Value number = constant(ev, args[0], "the argument of `round`");
  const Value result =
      ev.callSpecial(number, "__round__"_sym, args.named.slice(1, args[1].isGiven()));
  if (!result.isBound()) raiseType(ev, "type {} doesn't define __round__ method", number);
  return result;
}

Value ord(Evaluator& ev, const Args& args) {
  const llvm::StringRef text = args[0].is(Kind::Bytes) ? "" : toText(ev, args[0]);
  if (length(ev, args[0]) != 1)
    raise(ev, ev.types.typeError, "ord() expected a character, but string of length {} found",
          length(ev, args[0]));
  return text.empty() ? getItem(ev, args[0], Value::integer(0))
                      : Value::integer(firstCodePoint(text));
}

template <char Type>
Value inRadix(Evaluator& ev, const Args& args) {
  return makeStr(ev, plainFormat(ev, toInteger(ev, args[0]), std::string{'#', Type}));
}

Value format(Evaluator& ev, const Args& args) {
  return makeStr(ev, formatField(ev, args[0], 0, args[1].isBound() ? toText(ev, args[1]) : ""));
}

Value open(Evaluator& ev, const Args&) {
  auto* file = ev.make<Unknown>();
  file->origin = Unknown::Missing;
  file->isForeign = true;
  file->name = "open";
  file->span = ev.builder.span;
  return file;
}

Value exit(Evaluator& ev, const Args& args) {
  raiseException(ev, ev.call(ev.types.systemExit, args.rest));
}

template <SymbolText Name>
Value unavailable(Evaluator& ev, const Args&) {
  rejectUnsupported(ev, fmt::format("`{}`", Name.text));
}

template <SymbolText... Names>
void defineUnavailableFunctions(Evaluator& ev) {
  defineFunctions(ev, ev.builtins, {{Names.text, "*rest, **keywords", unavailable<Names>}...});
}

// These are classes, so that annotations and `isinstance` can name them.
template <SymbolText Name>
void defineUnavailableClass(Evaluator& ev) {
  Class* type = makeBuiltinClass(ev, Name.text);
  defineMethods(ev, type, {{"__new__", "*rest, **keywords", unavailable<Name>}});
  ev.builtins->init(type->name, type);
}

constexpr NativeSpec functions[] = {
    {"print", "*values, sep=, end=, file=, flush=", print, OnUnknown::Accept},
    {"min", "first, /, *rest, key=, default=", extreme<false>},
    {"max", "first, /, *rest, key=, default=", extreme<true>},
    {"sum", "iterable, /, start=", sum},
    {"all", "iterable, /", join<true>},
    {"any", "iterable, /", join<false>},
    {"abs", "x, /", abs},
    {"divmod", "x, y, /", divmod},
    {"pow", "base, exp, mod=", pow},
    {"round", "number, ndigits=", round},
    {"ord", "c, /", ord},
    {"bin", "number, /", inRadix<'b'>},
    {"oct", "number, /", inRadix<'o'>},
    {"hex", "number, /", inRadix<'x'>},
    {"format", "value, format_spec=, /", format},
    {"open", "*rest, **keywords", open},
    {"exit", "*code", exit},
    {"quit", "*code", exit},
    {"len", "obj, /",
     [](Evaluator& ev, const Args& args) { return Value::integer(length(ev, args[0])); }},
    {"repr", "obj, /",
     [](Evaluator& ev, const Args& args) { return makeStr(ev, reprOf(ev, args[0])); }},
    {"ascii", "obj, /",
     [](Evaluator& ev, const Args& args) { return makeStr(ev, asciiOf(ev, args[0])); }},
    {"chr", "i, /",
     [](Evaluator& ev, const Args& args) {
       return makeStr(ev, encodeCodePoint(ev, toIndex(ev, args[0])));
     }},
    {"hash", "obj, /",
     [](Evaluator& ev, const Args& args) {
       return Value::integer(static_cast<int64_t>(hashOf(ev, args[0])));
     }},
    {"sorted", "iterable, /, *, key=, reverse=",
     [](Evaluator& ev, const Args& args) {
       return Value(makeList(ev, sortedItems(ev, collect(ev, args[0]), args[1], args[2])));
     }},
};

}  // namespace

void defineBuiltinFunctions(Evaluator& ev) {
  defineFunctions(ev, ev.builtins, functions);
  defineUnavailableFunctions<"input", "breakpoint", "help", "locals", "__import__", "aiter",
                             "anext">(ev);
  defineUnavailableClass<"complex">(ev);
  defineUnavailableClass<"bytearray">(ev);
  defineUnavailableClass<"memoryview">(ev);
  ev.builtins->init("__debug__"_sym, Value::boolean(true));
}

}  // namespace cutec::sema::python
