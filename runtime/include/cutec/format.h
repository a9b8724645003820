// Messages and printf for host code.
#pragma once

#include <cstdio>
#include <initializer_list>
#include <string_view>

#include "scalar.h"
#include "status.h"

namespace cutec::rt {

// A pointer, which host code holds as a uint64_t.
struct Address {
  uint64_t bits;
};

// An argument of a message or of printf.
struct Number {
  enum Kind : uint8_t { Boolean, Signed, Unsigned, Real, Pointer };
  Kind kind;
  uint64_t bits;  // A Real's are those of a double.

  Number(bool value) : kind(Boolean), bits(value) {}
  Number(Address address) : kind(Pointer), bits(address.bits) {}
  template <class T>
  Number(T value) {
    if constexpr (std::is_integral_v<T>) {
      kind = std::is_signed_v<T> ? Signed : Unsigned;
      bits = detail::extend(value);
    } else {
      kind = Real;
      bits = bitcast<uint64_t>(static_cast<double>(value));
    }
  }
};

class Numbers {
 public:
  Numbers() = default;
  Numbers(const Number* first, size_t count) : next_(first), end_(first + count) {}

  // Past the end there are zeros.
  Number take() { return next_ == end_ ? Number(0) : *next_++; }

 private:
  const Number* next_ = nullptr;
  const Number* end_ = nullptr;
};

template <class T>
void appendConversion(std::string& text, const char* conversion, T value) {
  const int length = std::snprintf(nullptr, 0, conversion, value);
  if (length <= 0) return;
  const size_t start = text.size();
  const auto added = static_cast<size_t>(length);
  text.resize(start + added);
  std::snprintf(&text[start], added + 1, conversion, value);
}

inline void appendNumber(std::string& text, Number number) {
  const unsigned long long bits = number.bits;
  switch (number.kind) {
    case Number::Boolean: text += bits ? "True" : "False"; break;
    case Number::Signed: appendConversion(text, "%lld", static_cast<long long>(bits)); break;
    case Number::Unsigned: appendConversion(text, "%llu", bits); break;
    case Number::Real: appendConversion(text, "%g", bitcast<double>(bits)); break;
    case Number::Pointer: appendConversion(text, "0x%llx", bits); break;
  }
}

// Each `{}` is the next argument, and `{{` and `}}` are braces.
inline std::string formatMessage(std::string_view format, Numbers arguments) {
  std::string text;
  for (size_t i = 0; i < format.size(); ++i) {
    const std::string_view pair(&format[i], i + 1 < format.size() ? 2 : 1);
    if (pair == "{}") {
      appendNumber(text, arguments.take());
    } else {
      text += format[i];
    }
    if (pair == "{}" || pair == "{{" || pair == "}}") ++i;
  }
  return text;
}

[[gnu::cold, gnu::noinline]] inline Status fail(Status::Code code, Location where,
                                                std::string_view format,
                                                std::initializer_list<Number> arguments = {}) {
  return {code, formatMessage(format, {arguments.begin(), arguments.size()}), where};
}

// Appends the printf conversion whose `%` is at `start`, and returns where it ends. One that does
// not take a number stays as text.
inline size_t appendPrintfConversion(std::string& text, std::string_view format, size_t start,
                                     Numbers& arguments) {
  const auto at = [&](size_t i, std::string_view letters) {
    return i < format.size() && letters.find(format[i]) != letters.npos;
  };
  std::string conversion = "%";
  size_t i = start + 1;
  for (; at(i, "-+ #0123456789.*"); ++i) {
    if (format[i] != '*') {
      conversion += format[i];
    } else if (const int size = static_cast<int>(arguments.take().bits);
               size < 0 && conversion.back() == '.') {
      conversion.pop_back();
    } else {
      conversion += std::to_string(size);
    }
  }
  bool wide = false;
  for (; at(i, "hlLjzt"); ++i) {
    if (format[i] == 'h') conversion += 'h';
    wide = format[i] != 'h';
  }
  if (!at(i, "diouxXcpeEfFgGaA")) {
    text += '%';
    return at(start + 1, "%") ? start + 2 : start + 1;
  }

  wide = wide && at(i, "diouxX");
  conversion += wide ? "ll" : "";
  conversion += format[i];
  const unsigned long long bits = arguments.take().bits;
  if (at(i, "eEfFgGaA")) {
    appendConversion(text, conversion.c_str(), bitcast<double>(bits));
  } else if (at(i, "p")) {
    appendConversion(text, conversion.c_str(), bitcast<void*>(bits));
  } else if (wide) {
    appendConversion(text, conversion.c_str(), bits);
  } else {
    appendConversion(text, conversion.c_str(), static_cast<unsigned>(bits));
  }
  return i + 1;
}

// C's sprintf, with a format that may hold NULs.
inline std::string formatPrintf(std::string_view format, Numbers arguments) {
  std::string text;
  for (size_t i = 0; i < format.size();) {
    if (format[i] == '%') {
      i = appendPrintfConversion(text, format, i, arguments);
    } else {
      text += format[i++];
    }
  }
  return text;
}

inline void printNumbers(std::string_view format, Numbers arguments) {
  const std::string text = formatPrintf(format, arguments);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

inline void print(std::string_view format, std::initializer_list<Number> arguments = {}) {
  printNumbers(format, {arguments.begin(), arguments.size()});
}

}  // namespace cutec::rt
