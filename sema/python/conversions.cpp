// Makes builtin values, and reads C++ values out of any value.
#include <limits>

#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;

void python::allocate(Evaluator& ev, uint64_t count, uint64_t size) {
  // The step budget bounds the sum of small allocations.
  constexpr uint64_t smallBytes = 256;
  if (count <= smallBytes && count * size <= smallBytes) return;
  ev.reserve(count, size);
  scan(ev, count * size);
}

Value python::viewStr(Evaluator& ev, llvm::StringRef text) {
  auto* str = ev.make<Str>();
  str->text = text;
  return str;
}

Value makeStr(Evaluator& ev, llvm::StringRef text) {
  allocate(ev, text.size(), 1);
  return viewStr(ev, text.copy(ev.heap.arena()));
}

Value makeBytes(Evaluator& ev, llvm::StringRef data) {
  allocate(ev, data.size(), 1);
  auto* bytes = ev.make<Bytes>();
  bytes->data = data.copy(ev.heap.arena());
  return bytes;
}

Value makeTuple(Evaluator& ev, Values items) {
  allocate(ev, items.size());
  auto* tuple = ev.make<Tuple>();
  if (!items.empty()) tuple->items = items.copy(ev.heap.arena());
  return tuple;
}

List* makeList(Evaluator& ev, Values items) {
  allocate(ev, items.size());
  auto* list = ev.make<List>();
  list->items.assign(items.begin(), items.end());
  return list;
}

Dict* makeDict(Evaluator& ev) { return ev.make<Dict>(); }
Set* makeSet(Evaluator& ev) { return ev.make<Set>(); }

void python::raiseType(Evaluator& ev, llvm::StringRef problem, Value value) {
  const auto [before, after] = problem.split("{}");
  raise(ev, ev.types.typeError, "{}{}{}", before, typeName(ev, known(value)), after);
}

void python::raiseKeyError(Evaluator& ev, Value key) {
  raiseException(ev, ev.call(ev.types.keyError, {key}));
}

void python::rejectUnsupported(Evaluator& ev, llvm::StringRef what) {
  reject(ev, {.code = "unsupported",
              .message = fmt::format("{} is not available at compile time", what)});
}

void python::mutate(Evaluator& ev, Value container, llvm::function_ref<void()> change) {
  try {
    change();
  } catch (const UnknownOperand& lost) {
    if (auto* cells = unwrap(container).as<Cells>()) poison(ev, cells, lost.unknown);
    throw;
  }
}

Value python::constant(Evaluator& ev, Value value, llvm::StringRef need) {
  if (!value.isDynamic()) return known(value);
  if (value.isLiteral()) return staticValue(ev, value);
  rejectDynamic(
      ev, value, "not-constexpr",
      fmt::format("{} must be known at compile time, but this `{}` is only known at run time", need,
                  typeName(ev, value)),
      "make it a `Constexpr`; for a run-time number, convert with `Int32(x)` or `Float32(x)` and "
      "compute with `cute.math`");
}

Value python::findInteger(Evaluator& ev, Value value) {
  value = unwrap(constant(ev, value, "a Python integer"));
  if (!isPlain(value)) {
    value = ev.callSpecial(value, "__index__"_sym);
    if (!value.isBound()) return {};
    value = unwrap(constant(ev, value, "a Python integer"));
    if (!isInt(value)) raiseType(ev, "__index__ returned non-int (type {})", value);
  }
  if (value.isSmallInt()) return Value::integer(value.asInt());
  scanNumber(ev, value);
  return value.is(Kind::BigInt) ? value : Value();
}

Value python::toInteger(Evaluator& ev, Value value) {
  const Value integer = findInteger(ev, value);
  if (!integer.isBound()) raiseType(ev, "'{}' object cannot be interpreted as an integer", value);
  return integer;
}

int64_t python::toClampedIndex(Evaluator& ev, Value value) {
  constexpr int64_t limit = std::numeric_limits<int64_t>::max();
  const Value integer = toInteger(ev, value);
  if (integer.isSmallInt()) return std::max(integer.asInt(), -limit);
  return isNegative(integer) ? -limit : limit;
}

int64_t toIndex(Evaluator& ev, Value value) {
  if (value.isSmallInt()) return value.asInt();
  const Value integer = toInteger(ev, value);
  if (!integer.isSmallInt())
    raiseMessage(ev, ev.types.overflowError, "cannot fit 'int' into an index-sized integer");
  return integer.asInt();
}

double toDouble(Evaluator& ev, Value value) {
  Value number = unwrap(constant(ev, value, "a Python number"));
  if (!isPlain(number)) {
    const Value real = ev.callSpecial(number, "__float__"_sym);
    number =
        real.isBound() ? unwrap(constant(ev, real, "a Python number")) : findInteger(ev, value);
  }
  if (!number.isPythonNumber()) raiseType(ev, "must be real number, not {}", value);
  return numberToDouble(ev, number);
}

llvm::StringRef toText(Evaluator& ev, Value value) {
  const auto* str = unwrap(value).as<Str>();
  if (!str) raiseType(ev, "must be str, not {}", value);
  scan(ev, str->text.size());
  return str->text;
}

bool truth(Evaluator& ev, Value value) {
  switch (value.kind()) {
    case Kind::None: return false;
    case Kind::Bool:
    case Kind::Int: return value.asBool();
    case Kind::Float: return value.asFloat() != 0;
    case Kind::BigInt:
    case Kind::Slice: return true;
    case Kind::Str: return !value.as<Str>()->text.empty();
    case Kind::Unknown: throw UnknownOperand{value};
    case Kind::Dynamic:
      if (value.isLiteral()) return truth(ev, staticValue(ev, value));
      rejectDynamic(ev, value, "not-constexpr",
                    "this condition is only known at run time, but Python needs it now",
                    "branch on it in a function marked `@cute.jit`");
    default: break;
  }
  if (isPlain(value)) return plainLength(ev, value).asBool();
  if (const Value result = ev.callSpecial(value, "__bool__"_sym); result.isBound()) {
    if (!result.is(Kind::Bool) && !result.isDynamic())
      raiseType(ev, "__bool__ should return bool, returned {}", result);
    return truth(ev, result);
  }
  return !typeOf(ev, value)->lookup("__len__"_sym).isBound() || length(ev, value) != 0;
}

}  // namespace cutec::sema
