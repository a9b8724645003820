// The constructors and named methods of int, bool and float.
#include <llvm/ADT/StringExtras.h>

#include <cmath>

#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

using llvm::APInt;
using llvm::StringRef;

Value selfNumber(Evaluator& ev, const Args& args) {
  const Value self = unwrap(args[0]);
  if (!self.isPythonNumber()) raiseType(ev, "'{}' object does not hold a number", args[0]);
  return self.is(Kind::Bool) ? Value::integer(self.asInt()) : self;
}

// Empty if an underscore is not between two digits.
std::string withoutUnderscores(StringRef text, bool (*isDigit)(char)) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_') {
      result += text[i];
    } else if (i == 0 || i + 1 == text.size() || !isDigit(text[i - 1]) || !isDigit(text[i + 1])) {
      return {};
    }
  }
  return result;
}

bool consumeSign(StringRef& text) { return !text.consume_front("+") && text.consume_front("-"); }

Value parseInt(Evaluator& ev, Value source, int64_t base) {
  if (base < 0 || base == 1 || base > 36)
    raiseMessage(ev, ev.types.valueError, "int() base must be >= 2 and <= 36, or 0");
  StringRef text = toText(ev, source).trim();
  const bool negative = consumeSign(text);
  int64_t radix = base;
  for (auto [prefix, implied] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if ((base == 0 || base == implied) && text.consume_front_insensitive(prefix)) {
      radix = implied;
      text.consume_front("_");
      break;
    }
  }
  const std::string digits = withoutUnderscores(text, llvm::isAlnum);
  ev.step(static_cast<int64_t>(digits.size() * digits.size() / 512));
  APInt value;
  if (StringRef(digits).getAsInteger(radix ? radix : 10, value) ||
      (radix == 0 && digits[0] == '0' && !value.isZero()))
    raise(ev, ev.types.valueError, "invalid literal for int() with base {}: {}", base,
          reprOf(ev, source));
  value = value.zext(value.getBitWidth() + 1);
  return makeInt(ev, negative ? -value : value);
}

Value convertedBy(Evaluator& ev, Value value, Symbol method, StringRef need) {
  return isPlain(value) ? value : constant(ev, orElse(ev.callSpecial(value, method), value), need);
}

Value newInt(Evaluator& ev, const Args& args) {
  if (!args[1].isBound()) return Value::integer(0);
  Value value = constant(ev, args[1], "the argument of `int`");
  if (args[2].isBound()) return parseInt(ev, value, toIndex(ev, args[2]));
  value = convertedBy(ev, value, "__int__"_sym, "the argument of `int`");
  if (unwrap(value).is(Kind::Str)) return parseInt(ev, value, 10);
  if (value.is(Kind::Float)) return intFromDouble(ev, value.asFloat());
  const Value integer = findInteger(ev, value);
  if (!integer.isBound())
    raiseType(ev, "int() argument must be a string or a real number, not '{}'", value);
  return integer;
}

Value newFloat(Evaluator& ev, const Args& args) {
  if (!args[1].isBound()) return Value::real(0);
  Value value = constant(ev, args[1], "the argument of `float`");
  value = convertedBy(ev, value, "__float__"_sym, "the argument of `float`");
  if (!unwrap(value).is(Kind::Str)) return Value::real(toDouble(ev, value));
  const std::string text = withoutUnderscores(toText(ev, value).trim(), llvm::isDigit);
  char* end = nullptr;
  const double result = std::strtod(text.c_str(), &end);
  // strtod also reads hexadecimal numbers and NaN payloads.
  if (text.empty() || end != text.data() + text.size() || text.find_first_of("xX(") != text.npos)
    raise(ev, ev.types.valueError, "could not convert string to float: {}", reprOf(ev, value));
  return Value::real(result);
}

Value newBool(Evaluator& ev, const Args& args) {
  return args[1].isBound() ? condition(ev, staticValue(ev, args[1])) : Value::boolean(false);
}

bool isLittleEndian(Evaluator& ev, Value order) {
  const StringRef name = order.isBound() ? toText(ev, order) : "big";
  if (name != "big" && name != "little")
    raiseMessage(ev, ev.types.valueError, "byteorder must be either 'little' or 'big'");
  return name == "little";
}

Value toBytes(Evaluator& ev, const Args& args) {
  const APInt value = bigValue(toInteger(ev, args[0]));
  const int64_t size = toIndex(ev, orElse(args[1], Value::integer(1)));
  if (size < 0) raiseMessage(ev, ev.types.valueError, "length argument must be non-negative");
  allocate(ev, size, 1);
  const bool isSigned = flag(ev, args[3]);
  if (!isSigned && value.isNegative())
    raiseMessage(ev, ev.types.overflowError, "can't convert negative int to unsigned");
  if (!value.isZero() && value.getSignificantBits() - !isSigned > size * 8)
    raiseMessage(ev, ev.types.overflowError, "int too big to convert");
  const APInt padded = value.sext(llvm::alignTo(value.getBitWidth(), 8));
  std::string data(size, value.isNegative() ? '\xff' : '\0');
  for (int64_t i = 0; i < size && i * 8 < padded.getBitWidth(); ++i)
    data[i] = static_cast<char>(padded.extractBitsAsZExtValue(8, i * 8));
  if (!isLittleEndian(ev, args[2])) std::ranges::reverse(data);
  return makeBytes(ev, data);
}

Value fromBytes(Evaluator& ev, const Args& args) {
  std::string data = known(ev.call(ev.types.bytes, {args[1]})).as<Bytes>()->data.str();
  if (!isLittleEndian(ev, args[2])) std::ranges::reverse(data);
  ev.reserve(data.size(), 8);
  APInt value(std::max<size_t>(data.size(), 1) * 8, 0);
  for (size_t i = 0; i < data.size(); ++i)
    value.insertBits(static_cast<uint8_t>(data[i]), i * 8, 8);
  return ev.call(args[0],
                 {makeInt(ev, flag(ev, args[3]) ? value : value.zext(value.getBitWidth() + 1))});
}

Value integerRatio(Evaluator& ev, const Args& args) {
  const Value self = selfNumber(ev, args);
  if (isInt(self)) return makeTuple(ev, {self, Value::integer(1)});
  double numerator = self.asFloat();
  int64_t shift = 0;
  for (; std::isfinite(numerator) && numerator != std::floor(numerator); ++shift) numerator *= 2;
  return makeTuple(ev, {intFromDouble(ev, numerator),
                        numberBinary(ev, BinaryOp::Shl, Value::integer(1), Value::integer(shift))});
}

template <double (*Round)(double)>
Value toWhole(Evaluator& ev, const Args& args) {
  const Value self = selfNumber(ev, args);
  return isInt(self) ? self : intFromDouble(ev, Round(self.asFloat()));
}

template <bool Reflected>
Value divideWithRemainder(Evaluator& ev, const Args& args) {
  Value left = selfNumber(ev, args), right = unwrap(args[1]);
  if (!right.isPythonNumber()) return ev.types.notImplemented;
  if (Reflected) std::swap(left, right);
  return makeTuple(ev, {numberBinary(ev, BinaryOp::FloorDiv, left, right),
                        numberBinary(ev, BinaryOp::Mod, left, right)});
}

template <int64_t N>
Value always(Evaluator&, const Args&) {
  return Value::integer(N);
}

constexpr NativeSpec numberMethods[] = {
    {"__int__", "self", toWhole<::trunc>},
    {"__trunc__", "self", toWhole<::trunc>},
    {"__floor__", "self", toWhole<::floor>},
    {"__ceil__", "self", toWhole<::ceil>},
    {"__divmod__", "self, other", divideWithRemainder<false>},
    {"__rdivmod__", "self, other", divideWithRemainder<true>},
    {"as_integer_ratio", "self", integerRatio},
    {"conjugate", "self", selfNumber},
    {"__float__", "self",
     [](Evaluator& ev, const Args& args) {
       return Value::real(numberToDouble(ev, selfNumber(ev, args)));
     }},
    {"__bool__", "self",
     [](Evaluator& ev, const Args& args) {
       return Value::boolean(truth(ev, selfNumber(ev, args)));
     }},
    {"__abs__", "self",
     [](Evaluator& ev, const Args& args) { return numberAbs(ev, selfNumber(ev, args)); }},
    {"__round__", "self, ndigits=",
     [](Evaluator& ev, const Args& args) {
       return roundNumber(ev, selfNumber(ev, args), args[1]);
     }},
    {"is_integer", "self",
     [](Evaluator& ev, const Args& args) {
       const Value self = selfNumber(ev, args);
       return Value::boolean(isInt(self) || std::fmod(self.asFloat(), 1) == 0);
     }},
};

constexpr NativeSpec intMethods[] = {
    {"__new__", "cls, x=, /, base=", newInt},
    {"__index__", "self", selfNumber},
    {"to_bytes", "self, length=, byteorder=, *, signed=", toBytes},
    {"bit_length", "self",
     [](Evaluator& ev, const Args& args) {
       return makeSize(magnitude(toInteger(ev, args[0])).getActiveBits());
     }},
    {"bit_count", "self",
     [](Evaluator& ev, const Args& args) {
       return makeSize(magnitude(toInteger(ev, args[0])).popcount());
     }},
};

}  // namespace

void defineNumberMethods(Evaluator& ev) {
  const Types& types = ev.types;
  defineMethods(ev, types.integer, numberMethods);
  defineMethods(ev, types.integer, intMethods);
  defineClassMethods(ev, types.integer,
                     {{"from_bytes", "cls, bytes, byteorder=, *, signed=", fromBytes}});
  defineProperties(ev, types.integer,
                   {{"real", "self", selfNumber},
                    {"imag", "self", always<0>},
                    {"numerator", "self", selfNumber},
                    {"denominator", "self", always<1>}});
  defineMethods(ev, types.boolean, {{"__new__", "cls, x=, /", newBool}});
  defineMethods(ev, types.real, numberMethods);
  defineMethods(ev, types.real, {{"__new__", "cls, x=, /", newFloat}});
  defineProperties(ev, types.real,
                   {{"real", "self", selfNumber},
                    {"imag", "self", [](Evaluator&, const Args&) { return Value::real(0); }}});
}

}  // namespace cutec::sema::python
