// Equality, order, membership and hashes.
#include <llvm/Support/xxhash.h>

#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;

namespace {

bool isEquality(CompareOp op) { return op == CompareOp::Eq || op == CompareOp::Ne; }

Symbol symbolOf(CompareOp op) {
  static const auto table = [] {
    std::array<Symbol, std::size(compareNames)> result;
    for (auto [symbol, name] : llvm::zip_equal(result, compareNames)) symbol = Symbol(name);
    return result;
  }();
  return table[static_cast<size_t>(op)];
}

CompareOp mirrored(CompareOp op) {
  using enum CompareOp;
  constexpr CompareOp mirrors[] = {Eq, Ne, Gt, Ge, Lt, Le};
  return mirrors[static_cast<size_t>(op)];
}

Value negated(Evaluator& ev, Value test) {
  return test.is(Kind::Bool) ? Value::boolean(!test.asBool()) : conditionNot(ev, known(test));
}

// As `equal`, but the answer may be dynamic.
Value matches(Evaluator& ev, Value left, Value right) {
  ev.step();
  ev.checkStack();
  // One unknown stands for all that is computed from it.
  if (known(left).same(right)) return Value::boolean(true);
  return compare(ev, CompareOp::Eq, staticValue(ev, left), staticValue(ev, right));
}

// Comparing an item can resize a list, so sizes are read afresh.
bool bothHave(Value left, Value right, size_t index) {
  return index < itemsOf(left).size() && index < itemsOf(right).size();
}

Value sequencesEqual(Evaluator& ev, Value left, Value right) {
  if (itemsOf(left).size() != itemsOf(right).size()) return Value::boolean(false);
  Junction all{.isAnd = true};
  for (size_t i = 0; bothHave(left, right, i); ++i)
    if (!all.add(ev, matches(ev, itemsOf(left)[i], itemsOf(right)[i]))) break;
  return all.result;
}

Value orderSequences(Evaluator& ev, CompareOp op, Value left, Value right) {
  ev.checkStack();
  for (size_t i = 0; bothHave(left, right, i); ++i) {
    const Value a = itemsOf(left)[i], b = itemsOf(right)[i];
    if (!equal(ev, a, b)) return compare(ev, op, a, b);
  }
  return Value::boolean(satisfies(op, itemsOf(left).size() <=> itemsOf(right).size()));
}

Value dictsEqual(Evaluator& ev, const Dict* left, const Dict* right) {
  if (left->size != right->size) return Value::boolean(false);
  Junction all{.isAnd = true};
  forEachEntry(ev, left, [&](Value key, Value item) {
    const Value other = findItem(ev, right, key);
    return all.add(ev, other.isBound() ? matches(ev, item, other) : Value::boolean(false));
  });
  return all.result;
}

bool compareSets(Evaluator& ev, CompareOp op, const Set* left, const Set* right) {
  if (op == CompareOp::Ne) return !compareSets(ev, CompareOp::Eq, left, right);
  if (op == CompareOp::Gt || op == CompareOp::Ge) return compareSets(ev, mirrored(op), right, left);
  return satisfies(op, left->size <=> right->size) && isSubset(ev, left, right);
}

// What identifies a range or a slice, as a tuple.
Value signatureOf(Evaluator& ev, Value value) {
  if (const auto* slice = value.as<Slice>())
    return makeTuple(ev, {slice->start, slice->stop, slice->step});
  const auto [start, step, count] = boundsOf(ev, value.as<Range>()).progression();
  return makeTuple(ev, {Value::integer(count), count > 0 ? Value::integer(start) : Value::none(),
                        count > 1 ? Value::integer(step) : Value::none()});
}

Value compareText(Evaluator& ev, CompareOp op, llvm::StringRef left, llvm::StringRef right) {
  scan(ev, std::min(left.size(), right.size()));
  return Value::boolean(satisfies(op, left.compare(right) <=> 0));
}

Value containsText(Evaluator& ev, llvm::StringRef text, llvm::StringRef part) {
  scan(ev, text.size() * (1 + part.size() / 16));
  return Value::boolean(text.contains(part));
}

Value search(Evaluator& ev, Value iterable, Value item) {
  Junction any{.isAnd = false};
  forEach(ev, iterable, [&](Value member) { return any.add(ev, matches(ev, member, item)); });
  return any.result;
}

Value contains(Evaluator& ev, Value container, Value item) {
  const Value result = isPlain(known(container))
                           ? plainContains(ev, container, item)
                           : ev.callSpecial(container, "__contains__"_sym, {item});
  if (!result.isBound()) return search(ev, container, item);
  return result.is(Kind::Bool) ? result : condition(ev, known(result));
}

bool identical(Evaluator& ev, Value left, Value right) {
  if (left.same(right) && !left.isUnknown()) return true;
  // Programs come to rely on Python sharing these.
  if (left.is(Kind::Str) && right.is(Kind::Str)) return equal(ev, left, right);
  if (left.is(Kind::Tuple) && right.is(Kind::Tuple) && itemsOf(left).empty())
    return itemsOf(right).empty();
  for (auto [one, other] : {std::pair{left, right}, {right, left}})
    if (const auto* unknown = one.as<Unknown>();
        unknown && !(unknown->surelyDynamic && other.isNone()))
      throw UnknownOperand{one};
  return ev.isSameObject(left, right);
}

uint64_t mix(uint64_t hash, uint64_t next) {
  return std::rotl(hash + next * 0xc2b2ae3d27d4eb4f, 31) * 0x9e3779b185ebca87;
}

uint64_t hashText(Evaluator& ev, llvm::StringRef text) {
  scan(ev, text.size());
  return llvm::xxh3_64bits(text);
}

}  // namespace

bool python::satisfies(CompareOp op, std::partial_ordering order) {
  switch (op) {
    case CompareOp::Eq: return order == 0;
    case CompareOp::Ne: return order != 0;
    case CompareOp::Lt: return order < 0;
    case CompareOp::Le: return order <= 0;
    case CompareOp::Gt: return order > 0;
    default: return order >= 0;
  }
}

bool Junction::add(Evaluator& ev, Value value) {
  const Value test =
      value.is(Kind::Bool) ? value : known(condition(ev, staticValue(ev, known(value))));
  if (test.is(Kind::Bool)) {
    if (test.asBool() != isAnd) result = test;
    return test.asBool() == isAnd;
  }
  if (result.is(Kind::Bool)) {
    result = test;
  } else {
    result = isAnd ? conditionAnd(ev, result, test) : conditionOr(ev, result, test);
  }
  return true;
}

Value python::plainCompare(Evaluator& ev, CompareOp op, Value left, Value right) {
  left = unwrap(left);
  right = unwrap(right);
  if (left.isPythonNumber() && right.isPythonNumber()) {
    scanNumber(ev, left);
    scanNumber(ev, right);
    return Value::boolean(satisfies(op, compareNumbers(left, right)));
  }
  if (left.isDynamic() || right.isDynamic()) {
    const auto isAddress = [](Value x) { return x.isDynamic() && x.asDynamic()->type.isPointer(); };
    const auto isNumeric = [](Value x) { return x.isDynamic() || x.isPythonNumber(); };
    if ((isAddress(left) && isNumeric(right)) || (isAddress(right) && isNumeric(left)))
      raise(ev, ev.types.typeError, "an address cannot be compared; convert it to an integer");
    const Value result = typedCompare(ev, op, left, right);
    return result.same(ev.types.notImplemented) ? Value() : result;
  }
  if (left.kind() != right.kind()) return {};
  Value same;
  switch (left.kind()) {
    case Kind::Str: return compareText(ev, op, left.as<Str>()->text, right.as<Str>()->text);
    case Kind::Bytes: return compareText(ev, op, left.as<Bytes>()->data, right.as<Bytes>()->data);
    case Kind::Set: return Value::boolean(compareSets(ev, op, left.as<Set>(), right.as<Set>()));
    case Kind::Tuple:
    case Kind::List:
      if (!isEquality(op)) return orderSequences(ev, op, left, right);
      same = sequencesEqual(ev, left, right);
      break;
    case Kind::Dict:
      if (!isEquality(op)) return {};
      same = dictsEqual(ev, left.as<Dict>(), right.as<Dict>());
      break;
    case Kind::Range:
    case Kind::Slice:
      if (!isEquality(op)) return {};
      same = sequencesEqual(ev, signatureOf(ev, left), signatureOf(ev, right));
      break;
    default: return {};
  }
  return op == CompareOp::Eq ? same : negated(ev, same);
}

Value python::plainContains(Evaluator& ev, Value container, Value item) {
  container = unwrap(container);
  item = staticValue(ev, item);
  if (const auto* str = container.as<Str>()) {
    if (!unwrap(item).is(Kind::Str))
      raiseType(ev, "'in <string>' requires string as left operand, not {}", item);
    return containsText(ev, str->text, toText(ev, item));
  }
  if (container.is(Kind::Bytes) && item.is(Kind::Bytes))
    return containsText(ev, container.as<Bytes>()->data, item.as<Bytes>()->data);
  if (const auto* table = container.as<HashedCells>(); table && !item.isDynamic())
    return Value::boolean(findItem(ev, table, item).isBound());
  if (const auto* range = container.as<Range>(); range && (isInt(item) || item.isDynamic()))
    return rangeContains(ev, range, item);
  return search(ev, container, item);
}

Value compare(Evaluator& ev, CompareOp op, Value left, Value right) {
  switch (op) {
    case CompareOp::Is: return Value::boolean(identical(ev, left, right));
    case CompareOp::IsNot: return Value::boolean(!identical(ev, left, right));
    case CompareOp::In: return contains(ev, right, left);
    case CompareOp::NotIn: return negated(ev, contains(ev, right, left));
    default: break;
  }
  if (left.isSmallInt() && right.isSmallInt())
    return Value::boolean(satisfies(op, left.asInt() <=> right.asInt()));
  known(left);
  known(right);
  Value result = dispatch(ev, symbolOf(op), symbolOf(mirrored(op)), left, right);
  if (!result.isBound()) result = plainCompare(ev, op, left, right);
  if (result.isBound()) return result;
  if (isEquality(op)) return Value::boolean(ev.isSameObject(left, right) == (op == CompareOp::Eq));
  raise(ev, ev.types.typeError, "'{}' not supported between instances of '{}' and '{}'",
        ast::spelling(op), typeName(ev, left), typeName(ev, right));
}

bool equal(Evaluator& ev, Value left, Value right) { return truth(ev, matches(ev, left, right)); }

uint64_t python::plainHash(Evaluator& ev, Value value) {
  value = unwrap(staticValue(ev, value));
  scanNumber(ev, value);
  if (value.isPythonNumber()) return hashNumber(value);
  uint64_t hash = 0x27d4eb2f165667c5;
  switch (value.kind()) {
    case Kind::None: return hash;
    case Kind::Dynamic: return mix(hash, value.asDynamic()->id);
    case Kind::Str: return hashText(ev, value.as<Str>()->text);
    case Kind::Bytes: return hashText(ev, value.as<Bytes>()->data);
    case Kind::Range:
    case Kind::Slice: return plainHash(ev, signatureOf(ev, value));
    case Kind::Tuple:
      for (const Value item : itemsOf(value)) hash = mix(hash, hashOf(ev, item));
      return hash;
    case Kind::Set:
      if (!value.as<Set>()->frozen) break;
      forEach(ev, value, [&](Value item) {
        hash += mix(1, hashOf(ev, item));
        return true;
      });
      return hash;
    default: break;
  }
  raiseType(ev, "unhashable type: '{}'", value);
}

uint64_t hashOf(Evaluator& ev, Value value) {
  ev.step();
  ev.checkStack();
  if (isPlain(known(value))) return plainHash(ev, value);
  if (!typeOf(ev, value)->lookup("__hash__"_sym).isGiven())
    raiseType(ev, "unhashable type: '{}'", value);
  const Value hash = unwrap(known(ev.callSpecial(value, "__hash__"_sym)));
  if (!isInt(hash))
    raiseMessage(ev, ev.types.typeError, "__hash__ method should return an integer");
  return hash.isSmallInt() && hash.asInt() != -1 ? hash.asInt() : hashNumber(hash);
}

}  // namespace cutec::sema
