#pragma once

#include <optional>
#include <vector>

#include "CuteTokens.h"
#include "frontend/diagnostic.h"

namespace cutec::syntax {

struct Lexeme {
  TokenType type;
  uint32_t begin;
  uint32_t end;
};

// As in Python, indentation is measured twice, and must mean the same both ways.
struct Indent {
  int columns = 0;     // A tab reaches the next multiple of 8.
  int characters = 0;  // A tab is 1.

  bool operator==(const Indent&) const = default;
};

struct LogicalLine {
  // They end with a Newline. There are none at the end of the file.
  std::vector<Lexeme> tokens;
  Indent indent;
  // The first thing wrong with the tokens.
  std::optional<Diagnostic> error;
};

inline Diagnostic syntaxError(Span span, std::string message, std::string help = {}) {
  return {.code = "syntax", .span = span, .message = std::move(message), .help = std::move(help)};
}

inline Diagnostic limitError(Span span, std::string message) {
  return {.code = "limit", .span = span, .message = std::move(message)};
}

// Thrown while a line is parsed or built, to give up on that line.
struct BrokenLine {
  Diagnostic error;
};

[[noreturn]] inline void fail(Span span, std::string message, std::string help = {}) {
  throw BrokenLine{syntaxError(span, std::move(message), std::move(help))};
}

[[noreturn]] inline void failTooDeep(Span span) {
  throw BrokenLine{limitError(span, "this expression nests or chains too many operations")};
}

inline bool isCloser(TokenType type) {
  using enum TokenType;
  return type == CloseParen || type == CloseBracket || type == CloseBrace;
}

inline bool isNumber(TokenType type) {
  return type == TokenType::Integer || type == TokenType::Float || type == TokenType::Imaginary;
}

// Whether it is a name or a literal, or begins one.
inline bool isWord(TokenType type) {
  using enum TokenType;
  return type == Name || isNumber(type) || type == String || type == FormatStart || type == None ||
         type == True || type == False;
}

// How a string literal opens.
struct Quoting {
  explicit Quoting(llvm::StringRef literal) {
    prefix = literal.take_front(literal.find_first_of("'\""));
    const llvm::StringRef rest = literal.drop_front(prefix.size());
    quote = rest.take_front(rest.starts_with("'''") || rest.starts_with(R"(""")") ? 3 : 1);
  }
  bool isRaw() const { return prefix.contains_insensitive('r'); }
  bool isBytes() const { return prefix.contains_insensitive('b'); }

  llvm::StringRef prefix;
  llvm::StringRef quote;
};

}  // namespace cutec::syntax
