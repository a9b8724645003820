// Format specifications, `str.format` and `%`.
#include <llvm/ADT/StringExtras.h>

#include <cmath>

#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;
using llvm::StringRef;

namespace {

struct Spec {
  StringRef fill = " ";
  char align = 0;
  char sign = 0;
  bool noNegativeZero = false;
  bool alternate = false;
  int64_t width = 0;
  char grouping = 0;
  int64_t precision = -1;
  char type = 0;
};

[[noreturn]] void raiseValue(Evaluator& ev, StringRef message) {
  raiseMessage(ev, ev.types.valueError, message);
}

// The next character if it is one of `choices`, or 0.
char consumeAny(StringRef& text, StringRef choices) {
  if (text.empty() || !choices.contains(text[0])) return 0;
  return std::exchange(text, text.drop_front())[0];
}

int64_t consumeNumber(Evaluator& ev, StringRef& text, int64_t fallback) {
  if (text.empty() || !llvm::isDigit(text[0])) return fallback;
  int32_t number = 0;
  if (text.consumeInteger(10, number)) raiseValue(ev, "Too many decimal digits in format string");
  return number;
}

Spec parseSpec(Evaluator& ev, const StringRef whole, Value value) {
  constexpr StringRef alignments = "<>^=";
  Spec spec;
  StringRef text = whole;
  const StringRef first = takeCharacters(text, 1);
  const bool hasFill = text.size() > first.size() && alignments.contains(text[first.size()]);
  if (hasFill) {
    spec.fill = first;
    text = text.substr(first.size());
  }
  spec.align = consumeAny(text, alignments);
  spec.sign = consumeAny(text, "+- ");
  spec.noNegativeZero = text.consume_front("z");
  spec.alternate = text.consume_front("#");
  if (!hasFill && text.consume_front("0")) {
    spec.fill = "0";
    if (!spec.align && !value.is(Kind::Str)) spec.align = '=';
  }
  spec.width = consumeNumber(ev, text, 0);
  spec.grouping = consumeAny(text, ",_");
  if (text.consume_front(".") && (spec.precision = consumeNumber(ev, text, -1)) < 0)
    raiseValue(ev, "Format specifier missing precision");
  if (text.size() > 1)
    raise(ev, ev.types.valueError, "Invalid format specifier '{}' for object of type '{}'", whole,
          typeName(ev, value));
  if (!text.empty()) spec.type = text[0];
  return spec;
}

[[noreturn]] void raiseUnknownCode(Evaluator& ev, const Spec& spec, StringRef type) {
  raise(ev, ev.types.valueError, "Unknown format code '{}' for object of type '{}'", spec.type,
        type);
}

// `prefix` is a number's sign and radix.
std::string pad(Evaluator& ev, const Spec& spec, char defaultAlign, StringRef prefix,
                StringRef body) {
  const auto size = static_cast<int64_t>(prefix.size() + characterCount(body));
  const int64_t gap = std::max<int64_t>(spec.width - size, 0);
  allocate(ev, gap, spec.fill.size());
  ev.step(gap / 4);
  const char align = spec.align ? spec.align : defaultAlign;
  const int64_t before = align == '<' ? 0 : align == '^' ? gap / 2 : gap;
  std::string out;
  if (align == '=') out += prefix;
  for (int64_t i = 0; i < before; ++i) out += spec.fill;
  if (align != '=') out += prefix;
  out += body;
  for (int64_t i = before; i < gap; ++i) out += spec.fill;
  return out;
}

// Groups `digits`, adds the sign and pads.
std::string layOutNumber(Evaluator& ev, const Spec& spec, bool negative, StringRef radix,
                         StringRef digits, StringRef suffix, size_t groupSize) {
  std::string prefix = negative ? "-" : spec.sign == '+' ? "+" : spec.sign == ' ' ? " " : "";
  prefix += radix;
  std::string body;
  // Leading zeros are grouped like any other digit.
  const bool padsWithZeros =
      spec.grouping && spec.fill == "0" && spec.align == '=' && !digits.empty();
  const int64_t least = padsWithZeros ? spec.width - std::ssize(prefix) - std::ssize(suffix) : 0;
  ev.step(std::max<int64_t>(least, 0) / 4);
  for (size_t i = 0; i < digits.size() || std::ssize(body) < least; ++i) {
    if (spec.grouping && i > 0 && i % groupSize == 0) body += spec.grouping;
    body += i < digits.size() ? digits[digits.size() - 1 - i] : '0';
  }
  std::ranges::reverse(body);
  return pad(ev, spec, '>', prefix, body.append(suffix));
}

// Python's 'g', and with `keepsPoint` its form with no type.
std::string generalForm(double size, int precision, bool alternate, bool keepsPoint) {
  precision = std::max(precision, 1);
  const std::string scientific = fmt::format("{:#.{}e}", size, precision - 1);
  const size_t mark = scientific.find('e');
  const int exponent = std::stoi(scientific.substr(mark + 1));
  const bool isFixed = exponent >= -4 && exponent < precision - keepsPoint;
  std::string text = isFixed ? fmt::format("{:#.{}f}", size, precision - 1 - exponent)
                             : scientific.substr(0, mark);
  if (!alternate) text = StringRef(text).rtrim('0').rtrim('.').str();
  if (!isFixed) return text + scientific.substr(mark);
  return keepsPoint && text.find('.') == text.npos ? text + ".0" : text;
}

std::string floatDigits(const Spec& spec, double size) {
  if (!std::isfinite(size) || (!spec.type && spec.precision < 0)) return floatRepr(size);
  const int precision = spec.precision < 0 ? 6 : static_cast<int>(spec.precision);
  const char type = spec.type == '%' ? 'f' : llvm::toLower(spec.type);
  if (type != 'e' && type != 'f') return generalForm(size, precision, spec.alternate, !type);
  const std::string format =
      fmt::format("{{:{}.{}{}}}", spec.alternate ? "#" : "", precision, type);
  return fmt::format(fmt::runtime(format), size);
}

std::string formatFloat(Evaluator& ev, const Spec& spec, double value) {
  if (spec.type && !StringRef("eEfFgGn%").contains(spec.type)) raiseUnknownCode(ev, spec, "float");
  constexpr int64_t mostPrecision = 1 << 20;
  if (spec.precision > mostPrecision) raiseValue(ev, "precision too big");
  ev.step(std::max<int64_t>(spec.precision, 0));
  std::string text = floatDigits(spec, std::abs(value) * (spec.type == '%' ? 100 : 1));
  const bool isZero = text.find_first_not_of("0.e+") == text.npos;
  if (spec.type == '%') text += '%';
  if (llvm::isUpper(spec.type)) text = StringRef(text).upper();
  const bool negative =
      std::signbit(value) && !std::isnan(value) && !(spec.noNegativeZero && isZero);
  const StringRef whole = StringRef(text).take_while(llvm::isDigit);
  return layOutNumber(ev, spec, negative, "", whole, StringRef(text).substr(whole.size()), 3);
}

// A precision is the least number of digits, as for `%`.
std::string formatInt(Evaluator& ev, const Spec& spec, Value value) {
  const char type = spec.type ? spec.type : 'd';
  if (type == 'c') return pad(ev, spec, '>', "", encodeCodePoint(ev, toIndex(ev, value)));
  if (!StringRef("bodnxX").contains(type)) raiseUnknownCode(ev, spec, "int");
  const unsigned radix = type == 'b' ? 2 : type == 'o' ? 8 : llvm::toLower(type) == 'x' ? 16 : 10;
  if (spec.grouping == ',' && type != 'd')
    raise(ev, ev.types.valueError, "Cannot specify ',' with '{}'.", type);
  std::string digits = digitsOf(ev, value, radix);
  if (type == 'X') digits = StringRef(digits).upper();
  if (spec.precision > std::ssize(digits)) {
    allocate(ev, spec.precision, 1);
    digits.insert(0, spec.precision - digits.size(), '0');
  }
  const std::string prefix = spec.alternate && radix != 10 ? std::string{'0', type} : "";
  return layOutNumber(ev, spec, isNegative(value), prefix, digits, "", radix == 10 ? 3 : 4);
}

std::string formatText(Evaluator& ev, const Spec& spec, StringRef text) {
  return pad(ev, spec, '<', "", spec.precision < 0 ? text : takeCharacters(text, spec.precision));
}

std::string converted(Evaluator& ev, Value value, char conversion) {
  return conversion == 's'   ? strOf(ev, value)
         : conversion == 'r' ? reprOf(ev, value)
                             : asciiOf(ev, value);
}

class PercentFormatter {
 public:
  PercentFormatter(Evaluator& ev, StringRef format, const Value& arguments)
      : ev_(ev),
        rest_(format),
        source_(arguments),
        pending_(unwrap(arguments).is(Kind::Tuple) ? itemsOf(unwrap(arguments))
                                                   : Values(arguments)) {}

  std::string run() {
    scan(ev_, rest_.size());
    std::string out;
    while (true) {
      const StringRef literal = rest_.substr(0, rest_.find('%'));
      out += literal;
      rest_ = rest_.substr(literal.size());
      if (!rest_.consume_front("%")) break;
      appendText(ev_, out, rest_.consume_front("%") ? "%" : field());
    }
    if (!pending_.empty() && !unwrap(source_).is(Kind::Dict))
      raiseMessage(ev_, ev_.types.typeError,
                   "not all arguments converted during string formatting");
    return out;
  }

 private:
  Value nextArgument() {
    if (pending_.empty())
      raiseMessage(ev_, ev_.types.typeError, "not enough arguments for format string");
    return std::exchange(pending_, pending_.drop_front()).front();
  }

  int64_t count() {
    return rest_.consume_front("*") ? toClampedIndex(ev_, nextArgument())
                                    : consumeNumber(ev_, rest_, 0);
  }

  Spec parse() {
    const StringRef flags = rest_.take_while([](char c) { return StringRef("-+ #0").contains(c); });
    rest_ = rest_.substr(flags.size());
    const int64_t width = count();
    Spec spec{.align = flags.contains('-') || width < 0 ? '<' : '>',
              .sign = flags.contains('+')   ? '+'
                      : flags.contains(' ') ? ' '
                                            : '-',
              .alternate = flags.contains('#'),
              .width = std::abs(width)};
    if (rest_.consume_front(".")) spec.precision = std::max<int64_t>(count(), 0);
    consumeAny(rest_, "hlL");
    spec.type = consumeAny(rest_, "diuoxXeEfFgGcsra");
    if (!spec.type)
      raiseValue(ev_, rest_.empty() ? "incomplete format" : "unsupported format character");
    if (flags.contains('0') && spec.align == '>' && !StringRef("csra").contains(spec.type)) {
      spec.fill = "0";
      spec.align = '=';
    }
    return spec;
  }

  std::string field() {
    Value value;
    if (rest_.consume_front("(")) {
      const auto [key, after] = rest_.split(')');
      rest_ = after;
      value = getItem(ev_, source_, makeStr(ev_, key));
      pending_ = {};
    }
    Spec spec = parse();
    value = known(staticValue(ev_, value.isBound() ? value : nextArgument()));
    if (value.isDynamic()) return describeDynamic(ev_, value);
    if (StringRef("sra").contains(spec.type))
      return formatText(ev_, spec, converted(ev_, value, spec.type));
    if (StringRef("eEfFgG").contains(spec.type))
      return formatFloat(ev_, spec, toDouble(ev_, value));
    if (spec.type == 'c' && value.is(Kind::Str)) return formatText(ev_, spec, toText(ev_, value));
    if (StringRef("diu").contains(spec.type)) {
      spec.type = 'd';
      if (unwrap(value).is(Kind::Float)) value = intFromDouble(ev_, unwrap(value).asFloat());
    }
    return formatInt(ev_, spec, toInteger(ev_, value));
  }

  Evaluator& ev_;
  StringRef rest_;
  Value source_;
  Values pending_;
};

class BraceFormatter {
 public:
  BraceFormatter(Evaluator& ev, Values positional, Value mapping)
      : ev_(ev), positional_(positional), mapping_(mapping) {}

  std::string expand(StringRef text) {
    ev_.checkStack();
    std::string out;
    while (true) {
      const StringRef literal = text.substr(0, text.find_first_of("{}"));
      out += literal;
      text = text.substr(literal.size());
      if (text.empty()) return out;
      if (text.starts_with("{{") || text.starts_with("}}")) {
        out += text[0];
        text = text.drop_front(2);
        continue;
      }
      const size_t end = closingBrace(text);
      appendText(ev_, out, field(text.slice(1, end)));
      text = text.substr(end + 1);
    }
  }

 private:
  size_t closingBrace(StringRef text) {
    scan(ev_, text.size());
    int depth = 0;
    for (size_t i = 0; text[0] == '{' && i < text.size(); ++i) {
      depth += (text[i] == '{') - (text[i] == '}');
      if (depth == 0) return i;
    }
    raise(ev_, ev_.types.valueError, "Single '{}' encountered in format string", text[0]);
  }

  static StringRef consumeName(StringRef& text) {
    const StringRef name = text.substr(0, text.find_first_of(".[!:"));
    text = text.substr(name.size());
    return name;
  }

  Value argument(StringRef name) {
    size_t index = automatic_;
    if (!name.empty() && name.getAsInteger(10, index))
      return getItem(ev_, mapping_, makeStr(ev_, name));
    ++(name.empty() ? automatic_ : manual_);
    if (automatic_ > 0 && manual_ > 0)
      raiseValue(ev_, "cannot mix automatic and manual field numbering");
    if (index >= positional_.size())
      raise(ev_, ev_.types.indexError,
            "Replacement index {} out of range for positional args tuple", index);
    return positional_[index];
  }

  std::string field(StringRef text) {
    Value value = argument(consumeName(text));
    while (const char accessor = consumeAny(text, ".[")) {
      if (accessor == '.') {
        value = ev_.getAttribute(value, Symbol(consumeName(text)));
        continue;
      }
      const auto [key, after] = text.split(']');
      text = after;
      uint32_t index = 0;
      value = getItem(ev_, value,
                      key.getAsInteger(10, index) ? makeStr(ev_, key) : Value::integer(index));
    }
    const bool converts = text.consume_front("!");
    const char conversion = converts ? consumeAny(text, "rsa") : '\0';
    if ((converts && !conversion) || (!text.empty() && !text.consume_front(":")))
      raiseValue(ev_, "invalid conversion in format string");
    return formatField(ev_, value, conversion, expand(text));
  }

  Evaluator& ev_;
  Values positional_;
  Value mapping_;
  size_t automatic_ = 0;
  size_t manual_ = 0;
};

}  // namespace

std::string python::plainFormat(Evaluator& ev, Value value, StringRef text) {
  value = unwrap(value);
  if (!value.isPythonNumber() && !value.is(Kind::Str))
    raiseType(ev, "unsupported format string passed to {}.__format__", value);
  const Spec spec = parseSpec(ev, text, value);
  if (const auto* str = value.as<Str>()) {
    if (spec.type && spec.type != 's') raiseUnknownCode(ev, spec, "str");
    if (spec.sign || spec.alternate || spec.grouping || spec.noNegativeZero || spec.align == '=')
      raise(ev, ev.types.valueError, "Invalid format specifier '{}' for object of type 'str'",
            text);
    return formatText(ev, spec, str->text);
  }
  if (value.is(Kind::Float) || StringRef("eEfFgG%").contains(spec.type))
    return formatFloat(ev, spec, numberToDouble(ev, value));
  if (spec.precision >= 0) raiseValue(ev, "Precision not allowed in integer format specifier");
  return formatInt(ev, spec, value);
}

std::string formatField(Evaluator& ev, Value value, char conversion, StringRef spec) {
  known(value);
  if (conversion) value = makeStr(ev, converted(ev, value, conversion));
  if (!isPlain(value) && !value.is(Kind::Singleton))
    return toText(ev, ev.callSpecial(value, "__format__"_sym, {makeStr(ev, spec)})).str();
  if (spec.empty() || (value.isDynamic() && !value.isLiteral())) return strOf(ev, value);
  return plainFormat(ev, staticValue(ev, value), spec);
}

std::string python::percentFormat(Evaluator& ev, StringRef format, Value arguments) {
  return PercentFormatter(ev, format, arguments).run();
}

std::string python::braceFormat(Evaluator& ev, StringRef format, Values positional, Value mapping) {
  return BraceFormatter(ev, positional, mapping).expand(format);
}

}  // namespace cutec::sema
