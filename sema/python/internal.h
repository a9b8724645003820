// What the implementations of Python's builtin types share. Only python/ includes it.
#pragma once

#include <compare>

#include "sema/python/protocols.h"
#include "sema/python/scalars.h"

namespace cutec::sema::python {

using ast::BinaryOp;
using ast::CompareOp;
using ast::UnaryOp;

// Values

// Signed, and more than 64 bits wide.
struct BigInt : ObjectOf<Kind::BigInt> {
  llvm::APInt value;
};

inline bool isInt(Value value) { return value.isSmallInt() || value.is(Kind::BigInt); }
inline Value makeSize(size_t size) { return Value::integer(static_cast<int64_t>(size)); }
inline Value orElse(Value optional, Value fallback) {
  return optional.isBound() ? optional : fallback;
}
inline bool flag(Evaluator& ev, Value optional) {
  return optional.isBound() && truth(ev, optional);
}

// Whether its operators are the plain ones below, rather than methods of its class.
inline bool isPlain(Value value) {
  return value.kind() <= Kind::Slice || value.is(Kind::List) || HashedCells::holds(value.kind());
}

// Accounts for making, or for reading, `count` items of `size` bytes.
void allocate(Evaluator& ev, uint64_t count, uint64_t size = sizeof(Value));
inline void scan(Evaluator& ev, uint64_t bytes) { ev.step(static_cast<int64_t>(bytes / 64) + 1); }

inline void scanNumber(Evaluator& ev, Value number) {
  if (const auto* big = number.as<BigInt>()) ev.step(big->value.getNumWords());
}

// A literal typed scalar's number, or any static value itself. `need` names what takes it.
Value constant(Evaluator& ev, Value value, llvm::StringRef need);
// An Int or BigInt, by `__index__`; Unbound if it has none.
Value findInteger(Evaluator& ev, Value value);
Value toInteger(Evaluator& ev, Value value);
// As toIndex, but a huge value saturates.
int64_t toClampedIndex(Evaluator& ev, Value value);

[[noreturn]] void raiseType(Evaluator& ev, llvm::StringRef problem, Value value);
[[noreturn]] void raiseKeyError(Evaluator& ev, Value key);
[[noreturn]] void rejectUnsupported(Evaluator& ev, llvm::StringRef what);

// The builtin value behind a method's `self`.
template <class T>
T* selfAs(Evaluator& ev, const Args& args) {
  T* self = unwrap(known(args[0])).template as<T>();
  if (!self) raiseType(ev, "'{}' object does not hold a value of its builtin type", args[0]);
  return self;
}

// Runs a change to `container`, and poisons it if an unknown interrupts that.
void mutate(Evaluator& ev, Value container, llvm::function_ref<void()> change);

// A method that changes `self` and returns what `Function` does.
template <NativeFunction Function>
NativeSpec mutator(const char* name, const char* signature) {
  const NativeFunction guarded = [](Evaluator& ev, const Args& args) {
    Value result;
    mutate(ev, args[0], [&] { result = Function(ev, args); });
    return result;
  };
  return {name, signature, guarded, OnUnknown::Accept};
}

// The plain operations. They ignore overrides in a subclass, and so implement the special methods
// of builtin types. Those that give a Value give Unbound if the operands do not support them.

Value plainUnary(Evaluator& ev, UnaryOp op, Value operand);
Value plainBinary(Evaluator& ev, BinaryOp op, Value left, Value right);
Value plainInPlace(Evaluator& ev, BinaryOp op, Value left, Value right);
Value plainCompare(Evaluator& ev, CompareOp op, Value left, Value right);
Value plainContains(Evaluator& ev, Value container, Value item);
Value plainLength(Evaluator& ev, Value value);
Value plainGetItem(Evaluator& ev, Value container, Value index);
// Deletes if `item` is Unbound.
Value plainStoreItem(Evaluator& ev, Value container, Value index, Value item);
Value plainIterate(Evaluator& ev, Value iterable);
uint64_t plainHash(Evaluator& ev, Value value);
std::string plainRepr(Evaluator& ev, Value value);
std::string plainFormat(Evaluator& ev, Value value, llvm::StringRef spec);

struct OperatorNames {
  const char *forward, *reflected, *inPlace;
};
// Indexed by BinaryOp, CompareOp and UnaryOp.
inline constexpr OperatorNames binaryNames[] = {
    {"__add__", "__radd__", "__iadd__"},
    {"__sub__", "__rsub__", "__isub__"},
    {"__mul__", "__rmul__", "__imul__"},
    {"__matmul__", "__rmatmul__", "__imatmul__"},
    {"__truediv__", "__rtruediv__", "__itruediv__"},
    {"__floordiv__", "__rfloordiv__", "__ifloordiv__"},
    {"__mod__", "__rmod__", "__imod__"},
    {"__pow__", "__rpow__", "__ipow__"},
    {"__lshift__", "__rlshift__", "__ilshift__"},
    {"__rshift__", "__rrshift__", "__irshift__"},
    {"__and__", "__rand__", "__iand__"},
    {"__or__", "__ror__", "__ior__"},
    {"__xor__", "__rxor__", "__ixor__"},
};
inline constexpr const char* compareNames[] = {"__eq__", "__ne__", "__lt__",
                                               "__le__", "__gt__", "__ge__"};
inline constexpr const char* unaryNames[] = {"__pos__", "__neg__", "__invert__"};

// Tries `left.forward(right)` and `right.reflected(left)` in Python's order. Unbound if both
// decline.
Value dispatch(Evaluator& ev, Symbol forward, Symbol reflected, Value left, Value right);
bool satisfies(CompareOp op, std::partial_ordering order);
// Joins conditions with `and` or `or`; `add` returns false once the result is settled.
struct Junction {
  bool isAnd;
  Value result = Value::boolean(isAnd);
  bool add(Evaluator& ev, Value value);
};

// Numbers: each takes Python numbers only.

Value numberBinary(Evaluator& ev, BinaryOp op, Value left, Value right);
std::partial_ordering compareNumbers(Value left, Value right);
inline bool isNegative(Value number) { return compareNumbers(number, Value::integer(0)) < 0; }
Value numberAbs(Evaluator& ev, Value number);
uint64_t hashNumber(Value number);
double numberToDouble(Evaluator& ev, Value number);
// Truncates.
Value intFromDouble(Evaluator& ev, double value);
// Of an int, as an unsigned number.
llvm::APInt magnitude(Value integer);
// Rounds to a multiple of 10 ** -digits, halves to even. Unbound digits give an int.
Value roundNumber(Evaluator& ev, Value number, Value digits);

// Text

size_t characterCount(llvm::StringRef text);
// The first `count` code points, or all if it has fewer.
llvm::StringRef takeCharacters(llvm::StringRef text, size_t count);
uint32_t firstCodePoint(llvm::StringRef text);
std::string encodeCodePoint(Evaluator& ev, int64_t code);
// `text` must be part of a Str or a literal.
Value viewStr(Evaluator& ev, llvm::StringRef text);
void appendText(Evaluator& ev, std::string& out, llvm::StringRef text);
std::string asciiOf(Evaluator& ev, Value value);
// Of an int's magnitude.
std::string digitsOf(Evaluator& ev, Value integer, unsigned radix);
std::string floatRepr(double value);
std::string percentFormat(Evaluator& ev, llvm::StringRef format, Value arguments);
// `mapping` holds the named fields.
std::string braceFormat(Evaluator& ev, llvm::StringRef format, Values positional, Value mapping);

// Containers

struct Progression {
  int64_t start, step, count;
  // Wraps on the way, since only the result is sure to fit.
  int64_t operator[](int64_t index) const {
    return static_cast<int64_t>(static_cast<uint64_t>(start) +
                                static_cast<uint64_t>(index) * static_cast<uint64_t>(step));
  }
};
struct Bounds {
  int64_t start, stop, step;
  Progression progression() const;
};
Bounds boundsOf(Evaluator& ev, const Range* range);
Bounds boundsOf(Evaluator& ev, const Slice* slice, int64_t length);
Value sliceRange(Evaluator& ev, const Range* range, const Slice* slice);
Value rangeContains(Evaluator& ev, const Range* range, Value item);

// A tuple's or list's items. A list's are valid only until a program's code runs.
inline Values itemsOf(Value sequence) {
  if (const auto* tuple = sequence.as<Tuple>()) return tuple->items;
  return sequence.as<List>()->items;
}
inline bool hasItems(Value value) { return value.is(Kind::Tuple) || value.is(Kind::List); }
// A constant, or the `dynamic-index` error.
Value staticIndex(Evaluator& ev, Value container, Value index);
// `items` must not point into `list`.
void assignItems(Evaluator& ev, List* list, Values items);
void extendList(Evaluator& ev, List* list, Value iterable);
ValueVector sortedItems(Evaluator& ev, ValueVector items, Value key, Value reverse);

// Visits keys and values, and raises if the table changes size meanwhile.
void forEachEntry(Evaluator& ev, const HashedCells* table,
                  llvm::function_ref<bool(Value, Value)> visit);
enum class EntryPart : uint8_t { Key, Item, Both };
Value iterateEntries(Evaluator& ev, const HashedCells* table, EntryPart part);
// Removes the first or last entry of a table that is not empty.
std::pair<Value, Value> popEntry(Evaluator& ev, HashedCells* table, bool last);
void clearTable(Evaluator& ev, HashedCells* table);
// `target` is new.
void copyTable(Evaluator& ev, const HashedCells* source, HashedCells* target);
void updateDict(Evaluator& ev, Dict* dict, Value source, Keywords keywords = {});
Set* toSet(Evaluator& ev, Value iterable);
// `op` is Sub, And, Or or Xor.
void updateSet(Evaluator& ev, BinaryOp op, Set* set, Value iterable);
bool isSubset(Evaluator& ev, const Set* left, const Set* right);

// An iterator that calls `next` until that gives Unbound.
template <class Next>
Value makeIterator(Evaluator& ev, Next next) {
  struct Adapter final : Iterator {
    explicit Adapter(Next produce) : produce(std::move(produce)) {}
    Value next(Evaluator& ev) override {
      if (finished) return {};
      ev.step();
      ev.checkStack();
      const Value item = produce(ev);
      finished = !item.isBound();
      return item;
    }
    Next produce;
    bool finished = false;
  };
  return ev.make<Adapter>(std::move(next));
}

// Each adds its part of `defineBuiltins`.
void makeExceptionTypes(Evaluator& ev);
void defineExceptionMethods(Evaluator& ev);
void defineSpecialMethods(Evaluator& ev);
void defineNumberMethods(Evaluator& ev);
void defineTextMethods(Evaluator& ev);
void defineSequenceMethods(Evaluator& ev);
void defineRangeMethods(Evaluator& ev);
void defineDictMethods(Evaluator& ev);
void defineSetMethods(Evaluator& ev);
void defineIteration(Evaluator& ev);
void defineBuiltinFunctions(Evaluator& ev);

}  // namespace cutec::sema::python
