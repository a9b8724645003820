// Finds where a block ends. Only strings, comments and brackets bear on that, so it is many times
// quicker than reading tokens.
#include <array>

#include "frontend/syntax/tokenizer.h"

namespace cutec::syntax {
namespace {

constexpr auto mattersToSkimming = [] {
  std::array<bool, 256> table{};
  for (const unsigned char byte : std::string_view("\n#'\"\\()[]{}")) table[byte] = true;
  return table;
}();

bool endsLikeFormatPrefix(llvm::StringRef text) {
  return text.ends_with_insensitive("f") || text.ends_with_insensitive("fr");
}

}  // namespace

Span Tokenizer::skimBlock(int outerColumns) {
  if (!isWellEncoded_ || line_.error) return {};
  Span lines{file_, lineBegin_, line_.tokens.back().end};
  const bool isSure = skimLines(outerColumns, lines.end);
  if (!isSure) offset_ = lines.begin;
  nextLine();
  return isSure ? lines : Span();
}

bool Tokenizer::skimLines(int outerColumns, uint32_t& end) {
  while (true) {
    const uint32_t begin = offset_;
    const int columns = indentAt(offset_).columns;
    if (offset_ == text_.size()) return true;
    const char first = text_[offset_];
    const bool isBlank = first == '\n' || first == '#';
    if (!isBlank && columns <= outerColumns) {
      offset_ = begin;
      return first != '\\';
    }
    if (!skimLine(outerColumns)) {
      offset_ = begin;
      line_.tokens.clear();
      readLine();
      if (line_.error) return false;
    }
    if (!isBlank) end = offset_;
  }
}

bool Tokenizer::skimLine(int outerColumns) {
  const unsigned char* text = text_.bytes_begin();
  const size_t size = text_.size();
  int depth = 0;
  while (true) {
    size_t at = offset_;
    while (at < size && !mattersToSkimming[text[at]]) ++at;
    offset_ = std::min(at + 1, size);
    if (at == size) return depth == 0;
    switch (text[at]) {
      case '\n':
        if (depth == 0) return true;
        // A bracket that is never closed must not swallow the next function.
        if (indentAt(offset_).columns <= outerColumns) return false;
        break;
      case '#': offset_ = std::min(text_.find('\n', at), size); break;
      case '\\': offset_ = std::min(at + 2, size); break;
      case '(':
      case '[':
      case '{': ++depth; break;
      case ')':
      case ']':
      case '}':
        if (--depth < 0) return false;
        break;
      default:
        offset_ = at;
        if (!skimString()) return false;
    }
  }
}

// An f-string can hold code with its own quotes, so it is left to the tokenizer.
bool Tokenizer::skimString() {
  if (endsLikeFormatPrefix(text_.take_front(offset_))) return false;
  const Lexeme literal = scan(Mode::Code);
  offset_ = literal.end;
  return literal.type == TokenType::String;
}

}  // namespace cutec::syntax
