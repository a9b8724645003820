#include "frontend/syntax/tokenizer.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Unicode.h>

#include "CuteLexerTables.h"
#include "frontend/limits.h"

namespace cutec::syntax {
namespace {

using enum TokenType;

TokenType closerOf(TokenType opener) {
  return opener == OpenParen ? CloseParen : opener == OpenBracket ? CloseBracket : CloseBrace;
}

Diagnostic invalidCharacter(Span span, llvm::StringRef text, llvm::UTF32 code) {
  const bool isVisible = llvm::sys::unicode::isPrintable(static_cast<int>(code));
  return syntaxError(span, isVisible ? fmt::format("invalid character `{}` (U+{:04X})", text, code)
                                     : fmt::format("invalid character U+{:04X}", code));
}

llvm::StringRef dropAscii(llvm::StringRef text) {
  constexpr uint64_t highBits = 0x8080808080808080;
  while (text.size() >= 8 && !(llvm::support::endian::read64le(text.data()) & highBits))
    text = text.drop_front(8);
  return text.drop_while([](char byte) { return llvm::isASCII(byte); });
}

// LLVM's check takes a byte at a time, so it gets only what is not ASCII.
bool isUtf8(llvm::StringRef text) {
  while (!(text = dropAscii(text)).empty()) {
    const llvm::StringRef run = text.take_until([](char byte) { return llvm::isASCII(byte); });
    if (!llvm::json::isUTF8(run)) return false;
    text = text.drop_front(run.size());
  }
  return true;
}

}  // namespace

Tokenizer::Tokenizer(const SourceFile& file, Span lines, Diagnostics& diagnostics)
    : file_(file.id()),
      text_(file.text().take_front(lines.end)),
      diagnostics_(diagnostics),
      offset_(lines.begin) {
  const llvm::StringRef text = text_.drop_front(offset_), rest = dropAscii(text);
  isAscii_ = rest.empty();
  isWellEncoded_ = !text.contains('\0') && isUtf8(rest);
}

void Tokenizer::nextLine() {
  line_.tokens.clear();
  while (offset_ < text_.size()) {
    readLine();
    if (!line_.tokens.empty()) {
      const uint32_t end = line_.tokens.back().end;
      line_.tokens.push_back({Newline, end, end});
      markSoftKeywords(line_.tokens, text_);
      return;
    }
    if (line_.error) diagnostics_.push_back(*line_.error);
  }
}

void Tokenizer::readLine() {
  lineBegin_ = offset_;
  line_.error.reset();
  restart_.reset();
  line_.indent = indentAt(offset_);
  bool continues = true;
  while (continues && offset_ < text_.size()) {
    const bool inCode = open_.empty() || open_.back().form == Opening::Bracket || inField();
    continues = inCode ? readCode() : readFormatText();
  }
  if (!open_.empty()) abandonOpenings();
  if (!isWellEncoded_) checkEncoding(lineBegin_);
}

// The longest token at the current offset. Every byte starts one.
Lexeme Tokenizer::scan(Mode mode) const {
  const unsigned char* text = text_.bytes_begin();
  Lexeme token{};
  token.begin = offset_;
  unsigned state = startStates[static_cast<int>(mode)];
  for (size_t at = offset_; at < text_.size();) {
    const uint16_t* row = nextStates[state];
    const auto next = [&] { return row[std::min<unsigned>(text[at], 128)]; };
    // Names, strings and comments stay in one state; then no step waits for the one before it.
    if (next() == state) {
      while (++at < text_.size() && next() == state) {
      }
    } else if ((state = next())) {
      ++at;
    } else {
      break;
    }
    if (acceptedTokens[state]) {
      token.type = static_cast<TokenType>(acceptedTokens[state]);
      token.end = at;
    }
  }
  return token;
}

Indent Tokenizer::indentAt(uint32_t& offset) const {
  constexpr llvm::StringLiteral level = "    ";
  const uint32_t begin = offset;
  while (text_.drop_front(offset).starts_with(level)) offset += level.size();
  const int spaces = static_cast<int>(offset - begin);
  Indent indent{spaces, spaces};
  for (; offset < text_.size(); ++offset) {
    switch (text_[offset]) {
      case ' ': indent = {indent.columns + 1, indent.characters + 1}; break;
      case '\t': indent = {(indent.columns / 8 + 1) * 8, indent.characters + 1}; break;
      case '\f': indent = {}; break;
      case '\\':
        // As in CPython, a line that starts with a continuation is indented as the next one is.
        if (llvm::StringRef rest = text_.drop_front(offset + 1);
            indent.columns == 0 && (rest.consume_front("\n") || rest.consume_front("\r\n")) &&
            !rest.empty()) {
          offset = text_.size() - rest.size() - 1;
          break;
        }
        return indent;
      default: return indent;
    }
  }
  return indent;
}

bool Tokenizer::readCode() {
  Lexeme token = scan(Mode::Code);
  offset_ = token.end;
  switch (token.type) {
    case Space:
      if (offset_ == text_.size() && text_.back() == '\n')
        reportStray({Stray, token.begin, offset_ - 1});
      return true;
    case Comment: return true;
    case Newline: return !open_.empty() && continueAfterNewline();
    case OpenParen:
    case OpenBracket:
    case OpenBrace: open({Opening::Bracket, token}); break;
    case CloseParen:
    case CloseBracket:
    case CloseBrace: return close(token);
    case FormatStart: {
      const Quoting quoting(spelling(token));
      open({Opening::FormatString, token, quoting.quote, quoting.isRaw()});
      break;
    }
    case Colon:
    case Walrus:
      if (inField()) {
        offset_ = token.begin + 1;
        token = {Colon, token.begin, offset_};
        open_.back().form = Opening::Specification;
      }
      break;
    case Comma:
    case Semicolon:
      if (!line_.tokens.empty() && line_.tokens.back().type == token.type) {
        report(syntaxError(span(token), fmt::format("repeated `{}`", spelling(token))));
      }
      break;
    case Name:
      if (!isAscii_) checkName(token);
      break;
    case Integer:
    case Float:
    case Imaginary: checkNumber(token); break;
    case UnterminatedString: {
      const Quoting quoting(spelling(token));
      if (inField() && quoting.quote == open_.back().quote) {
        report(syntaxError(span(open_.back().token), "`{` is never closed"));
        open_.pop_back();
        offset_ = token.begin + quoting.prefix.size();
        return true;
      }
      const uint32_t end = token.begin + quoting.prefix.size() + quoting.quote.size();
      report(syntaxError({file_, token.begin, end}, "unterminated string"));
      break;
    }
    case Stray: reportStray(token); break;
    default: break;
  }
  line_.tokens.push_back(token);
  return true;
}

bool Tokenizer::readFormatText() {
  const Opening within = open_.back();
  const bool inSpecification = within.form == Opening::Specification;
  const llvm::StringRef rest = text_.drop_front(offset_);
  const bool endsString = rest.starts_with(within.quote);
  if (endsString || (rest.front() == '\n' && within.quote.size() == 1)) {
    open_.pop_back();
    if (inSpecification) {
      report(syntaxError(span(within.token), "`{` is never closed"));
    } else if (endsString) {
      const uint32_t begin = std::exchange(offset_, offset_ + within.quote.size());
      line_.tokens.push_back({FormatEnd, begin, offset_});
    } else {
      report(syntaxError(span(within.token), "unterminated string"));
    }
    return true;
  }

  Lexeme token = scan(Mode::Format);
  if (token.type == NamedEscape && within.isRaw) token.end = token.begin + 2;
  offset_ = token.end;
  if (token.type == FormatText || token.type == NamedEscape) {
    addText(token);
  } else if (!inSpecification && (rest.starts_with("{{") || rest.starts_with("}}"))) {
    addText(token);
    ++offset_;
  } else {
    line_.tokens.push_back(token);
    if (token.type == FieldOpen) {
      open({Opening::Field, token, within.quote, within.isRaw});
    } else if (inSpecification) {
      open_.pop_back();
    } else {
      report(syntaxError(span(token), "unmatched `}` in an f-string", "write `}}` for a brace"));
    }
  }
  return true;
}

// Joins neighbouring pieces, so that no escape is cut in two.
void Tokenizer::addText(Lexeme text) {
  Lexeme& last = line_.tokens.back();
  if (last.type == FormatText && last.end == text.begin) {
    last.end = text.end;
  } else {
    line_.tokens.push_back({FormatText, text.begin, text.end});
  }
}

bool Tokenizer::continueAfterNewline() {
  const uint32_t lineStart = offset_;
  const bool isDeeper = indentAt(offset_).columns > line_.indent.columns;
  if (isDeeper || restart_ || offset_ == text_.size()) return true;
  const TokenType first = scan(Mode::Code).type;
  if (first == Newline || first == Comment || isCloser(first)) return true;
  restart_ = {lineStart, line_.tokens.size(), open_.back()};
  return llvm::none_of(open_, [&](const Opening& x) { return unmatched_.contains(x.token.begin); });
}

void Tokenizer::open(Opening opening) {
  if (open_.size() == limits::bracketDepth) {
    report(limitError(span(opening.token),
                      fmt::format("brackets nest more than {} deep", limits::bracketDepth)));
  }
  open_.push_back(opening);
}

bool Tokenizer::close(Lexeme closer) {
  if (open_.empty()) {
    report(syntaxError(span(closer), fmt::format("unmatched `{}`", spelling(closer))));
  } else if (closer.type == closerOf(open_.back().token.type)) {
    if (inField()) closer.type = FieldClose;
    open_.pop_back();
  } else {
    return closeMismatched(closer);
  }
  line_.tokens.push_back(closer);
  return true;
}

bool Tokenizer::closeMismatched(Lexeme closer) {
  const Lexeme opener = open_.back().token;
  if (restart_ && opener.begin < restart_->offset) return false;
  unmatched_.insert(opener.begin);
  Diagnostic error = syntaxError(
      span(closer), fmt::format("`{}` does not close `{}`", spelling(closer), spelling(opener)));
  error.notes.push_back({span(opener), "opened here"});
  report(std::move(error));
  // If it fits the next opening out, a closer was forgotten. Otherwise it is one too many.
  if (inField() || open_.size() == 1 || closer.type != closerOf(open_.end()[-2].token.type)) {
    return true;
  }
  open_.pop_back();
  return close(closer);
}

void Tokenizer::abandonOpenings() {
  const Opening culprit = restart_ ? restart_->innermost : open_.back();
  for (const Opening& opening : open_) unmatched_.insert(opening.token.begin);
  open_.clear();
  if (restart_) {
    offset_ = restart_->offset;
    line_.tokens.resize(restart_->tokenCount);
    if (line_.error && line_.error->span.begin >= offset_) line_.error.reset();
  }
  report(syntaxError(span(culprit.token),
                     culprit.form == Opening::FormatString
                         ? "unterminated string"
                         : fmt::format("`{}` is never closed", spelling(culprit.token))));
}

void Tokenizer::checkName(Lexeme name) {
  const llvm::StringRef text = spelling(name);
  if (llvm::isASCII(text)) return;
  static const llvm::sys::UnicodeCharSet starts(rangesOfNameStart);
  static const llvm::sys::UnicodeCharSet continues(rangesOfNameContinue);
  for (const llvm::UTF8* at = text.bytes_begin(); at != text.bytes_end();) {
    const uint32_t begin = at - text_.bytes_begin();
    llvm::UTF32 code = 0;
    // checkEncoding reports what does not decode.
    if (llvm::convertUTF8Sequence(&at, text.bytes_end(), &code, llvm::strictConversion)) return;
    if (!(begin == name.begin ? starts : continues).contains(code)) {
      const Lexeme character{Stray, begin, static_cast<uint32_t>(at - text_.bytes_begin())};
      return report(invalidCharacter(span(character), spelling(character), code));
    }
  }
}

// `1abc`, `0x` and `007` each scan as a number with something stuck to it.
void Tokenizer::checkNumber(Lexeme number) {
  if (offset_ == text_.size() || line_.error) return;
  const Lexeme next = scan(Mode::Code);
  if (next.type != Name && !isNumber(next.type)) return;
  number.end = next.end;
  const llvm::StringRef text = spelling(number);
  const bool looksOctal = text.front() == '0' && llvm::all_of(text, llvm::isDigit);
  report(syntaxError(span(number), "invalid number",
                     looksOctal ? "drop the leading zeros, or write `0o` for octal" : ""));
}

// A bad byte explains whatever else went wrong in its line, so it replaces that error.
void Tokenizer::checkEncoding(uint32_t begin) {
  const llvm::StringRef text = text_.slice(begin, offset_);
  const auto at = [&](uint32_t bad) { return Span{file_, begin + bad, begin + bad + 1}; };
  size_t bad = text.find('\0');
  if (bad != llvm::StringRef::npos) {
    line_.error = syntaxError(at(bad), "source code cannot contain a NUL byte");
  } else if (!llvm::json::isUTF8(text, &bad)) {
    line_.error =
        syntaxError(at(bad), fmt::format("invalid UTF-8 (byte 0x{:02X})", text.bytes_begin()[bad]),
                    "save the file as UTF-8");
  }
}

void Tokenizer::reportStray(Lexeme stray) {
  const llvm::StringRef text = spelling(stray);
  if (text != "\\") return report(invalidCharacter(span(stray), text, text.front()));
  report(
      syntaxError(span(stray), stray.end + 1 >= text_.size()
                                   ? "the file ends after a line-joining `\\`"
                                   : "a line-joining `\\` must be the last character of its line"));
}

void Tokenizer::report(Diagnostic error) {
  if (!line_.error) line_.error = std::move(error);
}

}  // namespace cutec::syntax
