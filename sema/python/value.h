// The evaluator's values: static (a Python value), dynamic (a typed IR value) or unknown.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "frontend/source.h"
#include "frontend/symbol.h"

namespace cutec {
struct Diagnostic;
}

namespace cutec::ir {
struct Value;
}

namespace cutec::sema {

struct Evaluator;

// clang-format off
enum class Kind : uint8_t {
  Unbound, None, Bool, Int, Float, Dynamic,
  // Objects that never change.
  BigInt, Str, Bytes, Tuple, Range, Slice, Singleton, Native, Method, Descriptor, Super, Record,
  Unknown, Escaped, Unread,
  // An object that changes without the journal.
  Iterator,
  // Cells
  List, Dict, Set, Frame,
  // Tables
  Instance, Class, Module, Function,
};
// clang-format on

struct Object {
  Kind kind;
  // The journal's floor when it was made.
  uint32_t birth = 0;
};

class Value {
 public:
  // Whether a region chose this number or immutable object, so that `is` has no static answer.
  enum class Chosen : uint8_t { No, Yes, MaybePythonNumber };

  // Unbound: an empty slot or an argument left out. No program sees it.
  Value() = default;
  Value(Object* object) : kind_(object->kind), bits_(std::bit_cast<uintptr_t>(object)) {}
  static Value none() { return {Kind::None, 0}; }
  static Value boolean(bool value) { return {Kind::Bool, value}; }
  static Value integer(int64_t value) { return {Kind::Int, static_cast<uint64_t>(value)}; }
  static Value real(double value) { return {Kind::Float, std::bit_cast<uint64_t>(value)}; }
  // A literal is a typed scalar made only from static values: it serves as a constant.
  static Value dynamic(ir::Value* value, bool isLiteral = false) {
    Value result(Kind::Dynamic, std::bit_cast<uintptr_t>(value));
    result.isLiteral_ = isLiteral;
    return result;
  }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool isBound() const { return kind_ != Kind::Unbound; }
  bool isNone() const { return kind_ == Kind::None; }
  // For an optional argument: neither left out nor None.
  bool isGiven() const { return kind_ > Kind::None; }
  bool isDynamic() const { return kind_ == Kind::Dynamic; }
  bool isLiteral() const { return isLiteral_; }
  Chosen chosen() const { return chosen_; }
  Value with(Chosen chosen) const {
    Value result = *this;
    result.chosen_ = chosen;
    return result;
  }
  // Whether CuTe DSL would hold this typed number as a bare MLIR value. Only `isinstance` asks.
  bool isRaw() const { return isRaw_; }
  Value asRaw(bool isRaw = true) const {
    Value result = *this;
    result.isRaw_ = isRaw && isDynamic();
    return result;
  }
  bool isUnknown() const { return kind_ == Kind::Unknown; }
  bool isObject() const { return kind_ > Kind::Dynamic; }
  // A bool or an int that fits 64 bits. A BigInt never does.
  bool isSmallInt() const { return kind_ == Kind::Int || kind_ == Kind::Bool; }
  // A bool, int or float.
  bool isPythonNumber() const {
    return isSmallInt() || kind_ == Kind::Float || kind_ == Kind::BigInt;
  }

  int64_t asInt() const { return static_cast<int64_t>(bits_); }
  bool asBool() const { return bits_ != 0; }
  double asFloat() const { return std::bit_cast<double>(bits_); }
  ir::Value* asDynamic() const { return std::bit_cast<ir::Value*>(bits_); }
  Object* asObject() const { return std::bit_cast<Object*>(bits_); }
  // The object, or null if it is not a T.
  template <class T>
  T* as() const {
    return T::holds(kind_) ? static_cast<T*>(asObject()) : nullptr;
  }

  // Python's `is`.
  bool same(Value other) const { return kind_ == other.kind_ && bits_ == other.bits_; }
  uint64_t identity() const { return bits_; }

 private:
  Value(Kind kind, uint64_t bits) : kind_(kind), bits_(bits) {}

  Kind kind_ = Kind::Unbound;
  bool isLiteral_ = false;
  bool isRaw_ = false;
  Chosen chosen_ = Chosen::No;
  uint64_t bits_ = 0;
};

using Values = llvm::ArrayRef<Value>;
using ValueVector = llvm::SmallVector<Value, 8>;

template <Kind K, class Base = Object>
struct ObjectOf : Base {
  static constexpr Kind objectKind = K;
  static bool holds(Kind kind) { return kind == K; }
};

// Valid UTF-8.
struct Str : ObjectOf<Kind::Str> {
  llvm::StringRef text;
};

struct Bytes : ObjectOf<Kind::Bytes> {
  llvm::StringRef data;
};

struct Tuple : ObjectOf<Kind::Tuple> {
  Values items;
};

// Its bounds are ints or dynamic integers. In staged code a loop over it is a region, unless it
// came from `range_constexpr`.
struct Range : ObjectOf<Kind::Range> {
  Value start, stop, step;
  bool isConstexpr = false;
  bool unrollFull = false;
  bool vectorizes = false;
  uint32_t unrollCount = 0;
  uint32_t prefetchStages = 0;
};

struct Slice : ObjectOf<Kind::Slice> {
  Value start, stop, step;
};

struct Class;

// Ellipsis or NotImplemented.
struct Singleton : ObjectOf<Kind::Singleton> {
  Class* type;
  llvm::StringRef name;
};

struct Method : ObjectOf<Kind::Method> {
  Value function;
  Value self;
};

struct Descriptor : ObjectOf<Kind::Descriptor> {
  enum Form : uint8_t { Property, StaticMethod, ClassMethod } form;
  Value function;  // A property's getter.
  Value setter;
  Value deleter;
};

struct Super : ObjectOf<Kind::Super> {
  Class* after;
  Value self;
};

// An immutable value that C++ implements, such as a layout. Its class supplies its operators.
struct Record : ObjectOf<Kind::Record> {
  Class* type;

  // Its contents as tuples of Python values, so that a region can carry its dynamic leaves.
  virtual Value parts(Evaluator& ev) const = 0;
  virtual Value withParts(Evaluator& ev, Value parts) const = 0;

 protected:
  ~Record() = default;
};

// It spreads silently, and is an error only when emitted code depends on a Missing one.
struct Unknown : ObjectOf<Kind::Unknown> {
  enum Origin : uint8_t {
    Error,          // Already reported.
    Unspecialised,  // A parameter of a function that nobody calls.
    Missing,        // From a module that is not there.
    Stale,          // Perhaps written through an alias. It is an error as soon as it is read.
  } origin;
  // Whatever it is, it is a run-time value.
  bool surelyDynamic = false;
  // A Missing one from a part of the library that is not provided yet.
  bool isUnsupported = false;
  // It is surely the missing module's own, and not one of the program's values.
  bool isForeign = false;
  // For a Missing one: its dotted name, and where it came in.
  llvm::StringRef name;
  Span span;
  // For a Missing one that stands for an error: that error, held back until code depends on it.
  const Diagnostic* cause = nullptr;
  // For a Missing one: what it may be, hold or call. Changing or calling it reaches these.
  Values reaches;
};

struct Iterator : ObjectOf<Kind::Iterator> {
  // Made by a generator function, so it has `send`, `throw` and `close`.
  bool isGenerator = false;
  // If bound, how far it has got depends on this unknown.
  Value lost;

  // Unbound at the end.
  virtual Value next(Evaluator& ev) = 0;

 protected:
  ~Iterator() = default;
};

struct Cells;

// Another object that may be this one at run time (see eval/carry.h). A write to either makes the
// other's slot stale.
struct Alias {
  Cells* other;
  // What that slot then holds.
  Unknown* stale;
  const Alias* next;
};

// An object with mutable slots. Change a slot only through `Journal::write`, and call
// `beforeResize` ahead of any change to a container's size or order.
struct Cells : Object {
  static bool holds(Kind kind) { return kind >= Kind::List; }
  // The index of `poison`, which the journal treats as one more slot.
  static constexpr uint32_t whole = ~uint32_t{0};
  Value& slot(uint32_t index) { return index == whole ? poison : items[index]; }

  // If bound, a change to the object was lost, and it reads as this unknown.
  Value poison;
  llvm::SmallVector<Value, 4> items;
  // The journal's floor when it last saved the whole container.
  uint32_t savedAt = 0;
  const Alias* aliases = nullptr;
};

struct List : ObjectOf<Kind::List, Cells> {};

// Keeps insertion order. `items[i]` is the value for `keys[i]`; a removed entry's key is Unbound.
// The journal saves and restores one by copying it.
struct HashedCells : Cells {
  static bool holds(Kind kind) { return kind == Kind::Dict || kind == Kind::Set; }
  llvm::SmallVector<Value, 0> keys;
  llvm::SmallVector<uint64_t, 0> hashes;
  llvm::SmallVector<uint32_t, 0> buckets;
  uint32_t size = 0;
};

struct Dict : ObjectOf<Kind::Dict, HashedCells> {};

// Its items are all None.
struct Set : ObjectOf<Kind::Set, HashedCells> {
  bool frozen = false;
  // It was copied from CPython, and its entries are in the order that it had there.
  bool isInOrder = false;
};

// An object with named attributes. Names are only ever added; a deleted one's slot is Unbound.
struct Table : Cells {
  static bool holds(Kind kind) { return kind >= Kind::Instance; }
  llvm::SmallVector<Symbol, 4> names;

  // The slot's index, or -1.
  int find(Symbol name) const {
    if (!(nameBits_ & name.bit())) return -1;
    if (names.size() > linearLimit) return index_.lookup_or(name, -1);
    int slot = static_cast<int>(names.size()) - 1;
    while (slot >= 0 && names[slot] != name) --slot;
    return slot;
  }
  // Unbound if it has none.
  Value get(Symbol name) const {
    const int slot = find(name);
    return slot < 0 ? Value() : items[slot];
  }
  // Adds an Unbound slot if it has none.
  uint32_t slotFor(Symbol name);
  // Bypasses the journal: only for an object that is being made.
  void init(Symbol name, Value value) {
    const uint32_t slot = slotFor(name);
    items[slot] = value;
  }

 private:
  static constexpr size_t linearLimit = 8;
  // Most searches are for a name that another class of the MRO has, or the instance.
  uint64_t nameBits_ = 0;
  llvm::DenseMap<Symbol, int> index_;
};

struct Instance : ObjectOf<Kind::Instance, Table> {
  Class* type;
  // If its class derives from int, float, str, tuple, list, dict or set: the value of that type.
  Value base;
};

struct Class : ObjectOf<Kind::Class, Table> {
  Class* type;  // Its metaclass.
  Symbol name;
  llvm::SmallVector<Class*, 2> bases;
  llvm::SmallVector<Class*, 4> mro;  // Starts with itself.
  // Defined in C++, so a program cannot change it.
  bool isBuiltin = false;
  // Defined in stdlib.
  bool isLibrary = false;
  // For Int32 and its like: the cutec::DType of its dynamic values, or -1.
  int8_t dtype = -1;

  // Searches the MRO. Unbound if no class has it.
  Value lookup(Symbol attribute) const {
    for (const Class* owner : mro)
      if (const Value found = owner->get(attribute); found.isBound()) return found;
    return {};
  }
  bool derivesFrom(const Class* other) const { return llvm::is_contained(mro, other); }
};

// The unknown that a value is, or reads as; otherwise Unbound.
inline Value unknownIn(Value value) {
  if (value.kind() < Kind::Unknown) return {};
  const auto* cells = value.as<Cells>();
  if (!cells) return value.isUnknown() ? value : Value();
  const auto* instance = cells->poison.isBound() ? nullptr : value.as<Instance>();
  const auto* wrapped = instance ? instance->base.as<Cells>() : nullptr;
  return (wrapped ? wrapped : cells)->poison;
}

// The value of a builtin type that an instance of a subclass wraps; any other value itself.
inline Value unwrap(Value value) {
  const auto* instance = value.as<Instance>();
  return instance && instance->base.isBound() ? instance->base : value;
}

}  // namespace cutec::sema
