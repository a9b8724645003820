// Checks a printf format against its values, and gives each conversion the length of its type.
#include <fmt/printf.h>
#include <llvm/ADT/StringExtras.h>

#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

constexpr size_t maxDigitsInField = 3;

class Format {
 public:
  Format(Evaluator& ev, llvm::StringRef text, Values values) : ev_(ev), whole_(text) {
    if (text.contains('\0')) fail("it holds a NUL character");
    while (!text.empty()) {
      append(text.take_until([](char c) { return c == '%'; }));
      text = text.drop_until([](char c) { return c == '%'; });
      if (text.consume_front("%%")) {
        append("%");
      } else if (!text.empty()) {
        if (values.empty()) fail("it has more conversions than there are values");
        convert(text, known(values.consume_front()));
      }
    }
    if (!values.empty()) fail("there are more values than it has conversions");
  }

  std::string format;
  llvm::SmallVector<ir::Value*> operands;
  // What it prints, if every operand is a constant.
  std::string printed;

 private:
  [[noreturn]] void fail(llvm::StringRef why) {
    raise(ev_, ev_.types.valueError, "bad printf format {}: {}", reprOf(ev_, makeStr(ev_, whole_)),
          why);
  }

  void append(llvm::StringRef text) {
    printed += text;
    for (const char c : text) format.append(c == '%' ? 2 : 1, c);
  }

  // Consumes one conversion.
  void convert(llvm::StringRef& text, Value value) {
    const char* start = text.data();
    text = text.drop_front().ltrim("-+ #0");
    const auto number = [&] {
      if (text.take_while(llvm::isDigit).size() > maxDigitsInField)
        fail("a width or precision is too large");
      text = text.drop_while(llvm::isDigit);
    };
    number();
    if (text.consume_front(".")) number();
    const std::string head(start, text.data());
    text = text.ltrim("hlLjzt");
    if (text.empty()) fail("it ends inside a conversion");
    const char letter = text.front();
    text = text.drop_front();

    if (letter == 's') {
      if (value.isDynamic()) fail("%s needs a compile-time string");
      append(fmt::sprintf(head + "s", strOf(ev_, value)));
    } else if (llvm::StringRef("diuoxXcp").contains(letter)) {
      convertInteger(head, letter, value);
    } else if (llvm::StringRef("fFeEgGaA").contains(letter)) {
      ir::Value* real = scalar(cutec::sema::convert(ev_, value, DType::F64));
      add(head + letter, real, real->isConstant() ? ir::Builder::realOf(real) : 0.0);
    } else {
      fail("it has a conversion that is not one of d i u o x X c p s f F e E g G a A");
    }
  }

  void convertInteger(const std::string& head, char letter, Value value) {
    ir::Value* typed = scalar(toTyped(ev_, value));
    const DType own = typed->type.element;
    if (isFloat(widened(own)))
      fail(fmt::format("%{} needs an integer, not a {}", letter, info(own).name));
    if (isStorage(own)) return convertInteger(head, letter, sema::convert(ev_, value, DType::I32));
    if (letter == 'p') {
      append("0x");
      letter = 'x';
    }
    const bool isDecimal = letter == 'd' || letter == 'i';
    // The number is printed, not its bits read with another sign.
    if (isDecimal && isUnsigned(own)) letter = 'u';
    const bool isWide = bitWidth(own) == 64 && letter != 'c';
    const bool keepsSign = letter == 'd' || letter == 'i' || letter == 'c';
    const DType type =
        isWide ? (keepsSign ? DType::I64 : DType::U64) : (keepsSign ? DType::I32 : DType::U32);
    typed = ev_.builder.cast(typed, type);
    const std::string conversion = head + (isWide ? "ll" : "") + letter;
    keepsSign ? add(conversion, typed, static_cast<int64_t>(typed->bits))
              : add(conversion, typed, typed->bits);
  }

  ir::Value* scalar(Value value) {
    if (value.asDynamic()->type.isVector()) fail("a conversion takes one number, not a vector");
    return use(ev_, value);
  }

  template <class Number>
  void add(const std::string& conversion, ir::Value* operand, Number constant) {
    format += conversion;
    operands.push_back(operand);
    if (!isStaging(ev_)) printed += fmt::sprintf(conversion, constant);
  }

  Evaluator& ev_;
  llvm::StringRef whole_;
};

Value printAtRunTime(Evaluator& ev, const Args& args) {
  Format format(ev, toText(ev, args[0]), args.rest);
  if (isStaging(ev)) {
    std::ignore = ev.builder.add(ir::Opcode::Print, format.operands, {}, std::move(format.format));
  } else {
    printText(ev, format.printed);
  }
  return Value::none();
}

constexpr NativeSpec specs[] = {
    {"printf", "format, /, *values", printAtRunTime, OnUnknown::Report}};

}  // namespace

llvm::ArrayRef<NativeSpec> printfPrimitives() { return specs; }

}  // namespace cutec::sema
