// The few places where Python's own parser looks far ahead.
#include "frontend/syntax/tokenizer.h"

namespace cutec::syntax {
namespace {

using enum TokenType;

// Whether the `(` at `open` encloses all the items of a `with`, rather than an expression.
bool enclosesWithItems(const std::vector<Lexeme>& tokens, size_t open) {
  int depth = 0;
  int lambdas = 0;  // Those whose parameters are being read.
  for (size_t i = open + 1; tokens[i].type != Newline; ++i) {
    const TokenType type = tokens[i].type;
    if (type == OpenParen || type == OpenBracket || type == OpenBrace || type == FieldOpen) {
      ++depth;
    } else if (isCloser(type) || type == FieldClose) {
      const TokenType next = tokens[i + 1].type;
      if (depth-- == 0) return i > open + 1 && (next == Colon || next == Newline);
    } else if (depth == 0) {
      lambdas += (type == Lambda) - (type == Colon);
      const bool startsItem = lambdas == 0 && (i == open + 1 || tokens[i - 1].type == Comma);
      if (type == For || type == Yield || type == Walrus || (type == Star && startsItem)) break;
    }
  }
  return false;
}

}  // namespace

void markSoftKeywords(std::vector<Lexeme>& tokens, llvm::StringRef text) {
  const auto spells = [&](const Lexeme& token, llvm::StringRef word) {
    return token.type == Name && text.slice(token.begin, token.end) == word;
  };

  // No expression has two words in a row, and no simple statement ends with a colon.
  Lexeme& first = tokens[0];
  const TokenType second = tokens[1].type;
  if (isWord(second) || tokens[tokens.size() - 2].type == Colon) {
    if (spells(first, "match")) first.type = Match;
    // A `case` with its body on the same line is known only by the `match` that it is in.
    if (spells(first, "case")) first.type = Case;
  }

  const size_t with = first.type == Async ? 1 : 0;
  if (tokens[with].type == With && tokens[with + 1].type == OpenParen &&
      enclosesWithItems(tokens, with + 1)) {
    tokens[with + 1].type = WithParen;
  }

  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i + 1].type == Name && spells(tokens[i], "type") &&
        (i == 0 || tokens[i - 1].type == Semicolon || tokens[i - 1].type == Colon)) {
      tokens[i].type = Type;
    }
  }
}

}  // namespace cutec::syntax
