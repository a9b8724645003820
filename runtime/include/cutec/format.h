// Messages and printf for host code. Every message is built here: joining strings in place would
// double the time to compile a file that calls a generated function.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <initializer_list>
#include <string_view>

#include "dtype.h"
#include "scalar.h"
#include "status.h"

namespace cutec::rt {

// A pointer, which host code holds as a uint64_t.
struct Address {
  uint64_t bits;
};

// An argument of a message or of printf.
struct Printable {
  enum Kind : uint8_t { Boolean, Signed, Unsigned, Real, Pointer, Text };
  Kind kind;
  uint64_t bits;  // A Real's are those of a double, and a Text's are its address.

  Printable(bool value) : kind(Boolean), bits(value) {}
  Printable(Address address) : kind(Pointer), bits(address.bits) {}
  Printable(const char* text) : kind(Text), bits(bitcast<uint64_t>(text)) {}
  template <class T>
  Printable(T value) {
    if constexpr (std::is_integral_v<T>) {
      kind = std::is_signed_v<T> ? Signed : Unsigned;
      bits = detail::extend(value);
    } else {
      kind = Real;
      bits = bitcast<uint64_t>(static_cast<double>(value));
    }
  }
};

class Printables {
 public:
  Printables() = default;
  Printables(const Printable* first, size_t count) : next_(first), end_(first + count) {}

  // Past the end there are zeros.
  Printable take() { return next_ == end_ ? Printable(0) : *next_++; }

 private:
  const Printable* next_ = nullptr;
  const Printable* end_ = nullptr;
};

[[gnu::noinline]] inline void appendConversion(std::string& text, const char* conversion, ...) {
  std::va_list first, second;
  va_start(first, conversion);
  va_copy(second, first);
  if (const int length = std::vsnprintf(nullptr, 0, conversion, first); length > 0) {
    const size_t start = text.size();
    const auto added = static_cast<size_t>(length);
    text.resize(start + added);
    std::vsnprintf(&text[start], added + 1, conversion, second);
  }
  va_end(second);
  va_end(first);
}

inline void appendPrintable(std::string& text, Printable number) {
  const unsigned long long bits = number.bits;
  switch (number.kind) {
    case Printable::Boolean: text += bits ? "True" : "False"; break;
    case Printable::Signed: appendConversion(text, "%lld", static_cast<long long>(bits)); break;
    case Printable::Unsigned: appendConversion(text, "%llu", bits); break;
    case Printable::Real: appendConversion(text, "%g", bitcast<double>(bits)); break;
    case Printable::Pointer: appendConversion(text, "0x%llx", bits); break;
    case Printable::Text: text += bitcast<const char*>(bits); break;
  }
}

// Each `{}` is the next argument, `{dtype}` is the DType that it numbers, and `{{` and `}}` are
// braces.
[[gnu::cold, gnu::noinline]] inline std::string formatMessage(std::string_view format,
                                                              Printables arguments) {
  std::string text;
  for (size_t i = 0; i < format.size(); ++i) {
    if (constexpr std::string_view field = "{dtype}"; format.substr(i, field.size()) == field) {
      const uint64_t type = arguments.take().bits;
      text += type < std::size(dtypeInfos) ? dtypeInfos[type].name : "an unknown type";
      i += field.size() - 1;
      continue;
    }
    const char letter = format[i];
    const char next = i + 1 < format.size() ? format[i + 1] : ' ';
    const bool isField = letter == '{' && next == '}';
    if (isField) {
      appendPrintable(text, arguments.take());
    } else {
      text.append(1, letter);
    }
    if (isField || (next == letter && (letter == '{' || letter == '}'))) ++i;
  }
  return text;
}

inline std::string formatted(std::string_view format, std::initializer_list<Printable> arguments) {
  return formatMessage(format, {arguments.begin(), arguments.size()});
}

[[gnu::cold, gnu::noinline]] inline Status fail(Status::Code code, Location where,
                                                std::string_view format,
                                                std::initializer_list<Printable> arguments = {}) {
  return {code, formatted(format, arguments), where};
}

// A parameter's name may hold NULs, so it is no Printable.
[[gnu::cold, gnu::noinline]] inline Status failArgument(
    std::string_view name, std::string_view format, std::initializer_list<Printable> arguments) {
  std::string reason = formatted(format, arguments);
  return {Status::InvalidArgument, reason.insert(0, ": ").insert(0, name.data(), name.size())};
}

// Appends the printf conversion whose `%` is at `start`, and returns where it ends. One that does
// not take a number stays as text.
inline size_t appendPrintfConversion(std::string& text, std::string_view format, size_t start,
                                     Printables& arguments) {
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
inline std::string formatPrintf(std::string_view format, Printables arguments) {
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

inline void printAll(std::string_view format, Printables arguments) {
  const std::string text = formatPrintf(format, arguments);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

inline void print(std::string_view format, std::initializer_list<Printable> arguments = {}) {
  printAll(format, {arguments.begin(), arguments.size()});
}

}  // namespace cutec::rt
