// `str` and `repr` of any value.
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Unicode.h>

#include <cmath>

#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;
using llvm::StringRef;

namespace {

std::string textOfUnknown(const Evaluator& ev, Value unknown) {
  if (!ev.showsUnknowns || unknown.as<Unknown>()->origin == Unknown::Stale)
    throw UnknownOperand{unknown};
  return "<unknown>";
}

std::string escape(uint32_t code) {
  if (code <= 0xff) return fmt::format("\\x{:02x}", code);
  return code <= 0xffff ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

bool isShown(uint32_t code) {
  if (code < 0x80) return llvm::isPrint(static_cast<char>(code));
  constexpr uint32_t noBreakSpace = 0xa0, softHyphen = 0xad;
  return code != noBreakSpace && code != softHyphen &&
         llvm::sys::unicode::isPrintable(static_cast<int>(code));
}

std::string quote(Evaluator& ev, StringRef text, bool isBytes) {
  allocate(ev, text.size(), 4);
  ev.step(std::ssize(text));
  const char mark = text.contains('\'') && !text.contains('"') ? '"' : '\'';
  std::string out = isBytes ? "b" : "";
  out += mark;
  while (!text.empty()) {
    const StringRef character = isBytes ? text.take_front() : takeCharacters(text, 1);
    text = text.substr(character.size());
    const uint32_t code = isBytes ? *character.bytes_begin() : firstCodePoint(character);
    if (const size_t control = StringRef("\n\r\t").find(character[0]); control != StringRef::npos) {
      out += {'\\', "nrt"[control]};
    } else if (character[0] == mark || character[0] == '\\') {
      out += {'\\', character[0]};
    } else {
      out += isShown(code) && !(isBytes && code >= 0x80) ? character.str() : escape(code);
    }
  }
  return out + mark;
}

std::string containerRepr(Evaluator& ev, Value container, StringRef open, StringRef close) {
  static thread_local llvm::SmallPtrSet<const Object*, 8> unfinished;
  if (!unfinished.insert(container.asObject()).second) return fmt::format("{}...{}", open, close);
  const auto finish = llvm::make_scope_exit([&] { unfinished.erase(container.asObject()); });
  std::string out = open.str();
  StringRef separator;
  const auto add = [&](Value item, StringRef nextSeparator) {
    out += std::exchange(separator, nextSeparator);
    appendText(ev, out, reprOf(ev, item));
    return true;
  };
  if (const auto* dict = container.as<Dict>()) {
    forEachEntry(ev, dict,
                 [&](Value key, Value item) { return add(key, ": ") && add(item, ", "); });
  } else {
    forEach(ev, container, [&](Value item) { return add(item, ", "); });
  }
  return out.append(close);
}

std::string setRepr(Evaluator& ev, Value self, Set* set) {
  if (set->size == 0) return fmt::format("{}()", typeName(ev, self));
  const std::string items = containerRepr(ev, set, "{", "}");
  return typeOf(ev, self) == ev.types.set ? items
                                          : fmt::format("{}({})", typeName(ev, self), items);
}

std::string rangeRepr(Evaluator& ev, const Range* range) {
  const Value bounds[] = {range->start, range->stop, range->step};
  const Values shown = Values(bounds).drop_back(range->step.same(Value::integer(1)));
  return containerRepr(ev, makeTuple(ev, shown), "range(", ")");
}

std::string textFromMethod(Evaluator& ev, Value value, Symbol method) {
  ev.step();
  ev.checkStack();
  Value text;
  try {
    text = known(ev.callSpecial(value, method));
  } catch (const UnknownOperand& operand) {
    return textOfUnknown(ev, operand.unknown);
  }
  if (!text.isBound()) return fmt::format("<{} object>", typeName(ev, value));
  if (!unwrap(text).is(Kind::Str))
    raise(ev, ev.types.typeError, "{} returned non-string (type {})", method, typeName(ev, text));
  return toText(ev, text).str();
}

bool hasPlainText(Value value) {
  return isPlain(value) || value.isUnknown() || value.is(Kind::Singleton);
}

}  // namespace

std::string python::digitsOf(Evaluator& ev, Value integer, unsigned radix) {
  const llvm::APInt value = magnitude(integer);
  // Python's limit, which keeps this quadratic conversion quick.
  constexpr size_t mostDigits = 4300;
  llvm::SmallString<32> digits;
  scan(ev, uint64_t{value.getActiveWords()} * value.getActiveBits());
  if (radix != 10 || value.getActiveBits() < mostDigits * 4)
    value.toString(digits, radix, false, false, false);
  if (radix == 10 && (digits.empty() || digits.size() > mostDigits))
    raise(ev, ev.types.valueError, "Exceeds the limit ({} digits) for integer string conversion",
          mostDigits);
  return std::string(digits);
}

std::string python::floatRepr(double value) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

std::string python::plainRepr(Evaluator& ev, Value self) {
  ev.checkStack();
  const Value value = unwrap(self);
  if (const Value unknown = unknownIn(value); unknown.isBound()) return textOfUnknown(ev, unknown);
  switch (value.kind()) {
    case Kind::None: return "None";
    case Kind::Bool: return value.asBool() ? "True" : "False";
    case Kind::Int: return std::to_string(value.asInt());
    case Kind::BigInt: return (isNegative(value) ? "-" : "") + digitsOf(ev, value, 10);
    case Kind::Float: return floatRepr(value.asFloat());
    case Kind::Dynamic: return describeDynamic(ev, value);
    case Kind::Singleton: return value.as<Singleton>()->name.str();
    case Kind::Str: return quote(ev, value.as<Str>()->text, false);
    case Kind::Bytes: return quote(ev, value.as<Bytes>()->data, true);
    case Kind::Tuple: return containerRepr(ev, value, "(", itemsOf(value).size() == 1 ? ",)" : ")");
    case Kind::List: return containerRepr(ev, value, "[", "]");
    case Kind::Dict: return containerRepr(ev, value, "{", "}");
    case Kind::Set: return setRepr(ev, self, value.as<Set>());
    case Kind::Range: return rangeRepr(ev, value.as<Range>());
    case Kind::Slice: {
      const auto* slice = value.as<Slice>();
      return containerRepr(ev, makeTuple(ev, {slice->start, slice->stop, slice->step}), "slice(",
                           ")");
    }
    default: return fmt::format("<{} object>", typeName(ev, self));
  }
}

std::string reprOf(Evaluator& ev, Value value) {
  return hasPlainText(value) ? plainRepr(ev, value) : textFromMethod(ev, value, "__repr__"_sym);
}

std::string strOf(Evaluator& ev, Value value) {
  if (value.is(Kind::Str)) return toText(ev, value).str();
  return hasPlainText(value) ? plainRepr(ev, value) : textFromMethod(ev, value, "__str__"_sym);
}

std::string python::asciiOf(Evaluator& ev, Value value) {
  const std::string text = reprOf(ev, value);
  std::string out;
  for (StringRef rest = text; !rest.empty();) {
    const StringRef character = takeCharacters(rest, 1);
    out += character.size() == 1 ? character.str() : escape(firstCodePoint(character));
    rest = rest.substr(character.size());
  }
  return out;
}

}  // namespace cutec::sema
