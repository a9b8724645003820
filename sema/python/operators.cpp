// Unary and binary operators on any values.
#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;

namespace {

struct OperatorSymbols {
  Symbol forward, reflected, inPlace;
};

const OperatorSymbols& symbolsOf(BinaryOp op) {
  static const auto table = [] {
    std::array<OperatorSymbols, std::size(binaryNames)> result;
    for (auto [symbols, names] : llvm::zip_equal(result, binaryNames))
      symbols = {Symbol(names.forward), Symbol(names.reflected), Symbol(names.inPlace)};
    return result;
  }();
  return table[static_cast<size_t>(op)];
}

Value unlessDeclined(Evaluator& ev, Value result) {
  return result.same(ev.types.notImplemented) ? Value() : result;
}

Value tryMethod(Evaluator& ev, Value self, Symbol name, Value other) {
  return isPlain(self) ? Value() : unlessDeclined(ev, ev.callSpecial(self, name, {other}));
}

bool isSequence(Value value) {
  return hasItems(value) || value.is(Kind::Str) || value.is(Kind::Bytes);
}

llvm::StringRef contentOf(Value text) {
  return text.is(Kind::Str) ? text.as<Str>()->text : text.as<Bytes>()->data;
}

// A sequence of the same type: `first` repeated, then `last` if it is bound.
Value chain(Evaluator& ev, Value first, int64_t times, Value last) {
  const auto fill = [&](auto& out, auto head, auto tail) {
    if (head.empty() || times < 0) times = 0;
    const auto size = llvm::SaturatingMultiplyAdd<uint64_t>(times, head.size(), tail.size());
    // The result is a copy of `out`.
    allocate(ev, size, 2 * sizeof(head[0]));
    out.reserve(size);
    for (int64_t i = 0; i < times; ++i) out.append(head.begin(), head.end());
    out.append(tail.begin(), tail.end());
  };
  if (hasItems(first)) {
    ValueVector items;
    fill(items, itemsOf(first), last.isBound() ? itemsOf(last) : Values());
    return first.is(Kind::Tuple) ? makeTuple(ev, items) : makeList(ev, items);
  }
  std::string text;
  fill(text, contentOf(first), last.isBound() ? contentOf(last) : "");
  return first.is(Kind::Str) ? makeStr(ev, text) : makeBytes(ev, text);
}

Value repeat(Evaluator& ev, Value sequence, Value count) {
  const Value times = findInteger(ev, count);
  return times.isBound() ? chain(ev, sequence, toIndex(ev, times), {}) : Value();
}

bool isSetOperator(BinaryOp op) { return op == BinaryOp::Sub || op >= BinaryOp::And; }

}  // namespace

Value python::plainBinary(Evaluator& ev, BinaryOp op, Value left, Value right) {
  left = unwrap(left);
  if (op == BinaryOp::Mod && left.is(Kind::Str))
    return makeStr(ev, percentFormat(ev, left.as<Str>()->text, right));
  right = unwrap(right);
  if (left.isPythonNumber() && right.isPythonNumber()) return numberBinary(ev, op, left, right);
  if (op == BinaryOp::Mul && isSequence(left)) return repeat(ev, left, right);
  if (op == BinaryOp::Mul && isSequence(right)) return repeat(ev, right, left);
  if (left.isDynamic() || right.isDynamic())
    return unlessDeclined(ev, typedBinary(ev, op, left, right));
  if (left.kind() != right.kind()) return {};
  if (op == BinaryOp::Add && isSequence(left)) return chain(ev, left, 1, right);
  if (const auto* set = left.as<Set>(); set && isSetOperator(op)) {
    Set* result = toSet(ev, left);
    updateSet(ev, op, result, right);
    result->frozen = set->frozen;
    return result;
  }
  if (const auto* dict = left.as<Dict>(); dict && op == BinaryOp::Or) {
    Dict* result = makeDict(ev);
    copyTable(ev, dict, result);
    updateDict(ev, result, right);
    return result;
  }
  return {};
}

Value python::plainInPlace(Evaluator& ev, BinaryOp op, Value left, Value right) {
  const Value target = unwrap(left);
  auto* list = target.as<List>();
  auto* set = target.as<Set>();
  if (list && op == BinaryOp::Add) {
    mutate(ev, left, [&] { extendList(ev, list, right); });
  } else if (list && op == BinaryOp::Mul) {
    mutate(ev, left,
           [&] { assignItems(ev, list, itemsOf(chain(ev, list, toIndex(ev, right), {}))); });
  } else if (target.is(Kind::Dict) && op == BinaryOp::Or) {
    mutate(ev, left, [&] { updateDict(ev, target.as<Dict>(), right); });
  } else if (set && !set->frozen && isSetOperator(op) &&
             (right.isUnknown() || unwrap(right).is(Kind::Set))) {
    mutate(ev, left, [&] { updateSet(ev, op, set, right); });
  } else {
    return {};
  }
  return left;
}

Value python::dispatch(Evaluator& ev, Symbol forward, Symbol reflected, Value left, Value right) {
  if (isPlain(right)) return tryMethod(ev, left, forward, right);
  if (isPlain(left)) return tryMethod(ev, right, reflected, left);
  const Class *leftType = typeOf(ev, left), *rightType = typeOf(ev, right);
  // A subclass that overrides the operator goes first.
  if (leftType != rightType && rightType->derivesFrom(leftType) &&
      !rightType->lookup(reflected).same(leftType->lookup(reflected))) {
    std::swap(left, right);
    std::swap(forward, reflected);
  }
  const Value result = tryMethod(ev, left, forward, right);
  return result.isBound() ? result : tryMethod(ev, right, reflected, left);
}

Symbol inPlaceMethod(BinaryOp op) { return symbolsOf(op).inPlace; }

Value unary(Evaluator& ev, UnaryOp op, Value operand) {
  Value result;
  if (known(operand).isDynamic()) {
    result = unlessDeclined(ev, typedUnary(ev, op, operand));
  } else if (isPlain(operand)) {
    result = plainUnary(ev, op, operand);
  } else {
    result = ev.callSpecial(operand, Symbol(unaryNames[static_cast<size_t>(op)]));
  }
  if (result.isBound()) return result;
  raise(ev, ev.types.typeError, "bad operand type for unary {}: '{}'", ast::spelling(op),
        typeName(ev, operand));
}

Value binary(Evaluator& ev, BinaryOp op, Value left, Value right, bool inPlace) {
  Value result;
  if (left.isPythonNumber() && right.isPythonNumber()) {
    result = numberBinary(ev, op, left, right);
  } else {
    const OperatorSymbols& symbols = symbolsOf(op);
    if (inPlace) {
      result = isPlain(known(left)) ? plainInPlace(ev, op, left, right)
                                    : tryMethod(ev, left, symbols.inPlace, right);
      if (result.isBound()) return result;
    }
    known(left);
    known(right);
    const bool isFormatting = op == BinaryOp::Mod && left.is(Kind::Str);
    if (!isFormatting) result = dispatch(ev, symbols.forward, symbols.reflected, left, right);
    if (!result.isBound()) result = plainBinary(ev, op, left, right);
  }
  if (result.isBound()) return result;
  raise(ev, ev.types.typeError, "unsupported operand type(s) for {}{}: '{}' and '{}'",
        ast::spelling(op), inPlace ? "=" : "", typeName(ev, left), typeName(ev, right));
}

}  // namespace cutec::sema
