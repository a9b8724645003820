// The parser's error messages.
#include "frontend/syntax/parser_base.h"

#include <llvm/ADT/StringExtras.h>

#include "CuteParser.h"

namespace cutec::syntax {
namespace {

std::string describe(const LineToken& token) {
  switch (token.type) {
    case TokenType::Newline: return "the end of the line";
    case TokenType::String:
    case TokenType::FormatStart: return "a string";
    default: return fmt::format("`{}`", token.text);
  }
}

[[noreturn]] void failExpecting(llvm::StringRef what, const LineToken& found,
                                std::string help = {}) {
  fail(found.span, fmt::format("expected {}, found {}", what, describe(found)), std::move(help));
}

}  // namespace

void ParserBase::failToMatch(TokenType expected) {
  using enum TokenType;
  const LineToken& found = *_input->LT(1);
  const LineToken& first = *_input->get(0);
  if (expected == Newline) {
    const bool isOldPrint = &found == &first + 1 && first.text == "print" && isWord(found.type);
    failExpecting("the end of the statement", found, isOldPrint ? "write `print(...)`" : "");
  }
  if (expected == Name) failExpecting("a name", found);
  if (expected == FieldClose) failExpecting("`}`", found);

  const std::string quoted(getVocabulary().getLiteralName(static_cast<size_t>(expected)));
  const std::string what = fmt::format("`{}`", llvm::StringRef(quoted).trim('\''));
  if (isCloser(expected) && _input->LT(-1)->type != Comma) failExpecting("`,` or " + what, found);
  if (expected == Colon && found.type == Assign) failExpecting(what, found, "compare with `==`");
  if (expected == Colon && found.type == Comma && first.type == Except) {
    failExpecting(what, found, "put several exception types in parentheses");
  }
  if (expected == Colon && found.type == If && first.type == Else) {
    failExpecting(what, found, "write `elif`");
  }
  failExpecting(what, found);
}

void ParserBase::failInRule() {
  const LineToken& found = *_input->LT(1);
  switch (_ctx->getRuleIndex()) {
    case CuteParser::RuleLine:
    case CuteParser::RuleStatement: failExpecting("a statement", found);
    case CuteParser::RuleHeader: failExpecting("`def`, `for` or `with`", found);
    case CuteParser::RuleParameterName:
    case CuteParser::RuleTypeParameter:
    case CuteParser::RuleFromImport: failExpecting("a name", found);
    case CuteParser::RulePattern:
    case CuteParser::RuleClosedPattern:
    case CuteParser::RuleEntryPattern: failExpecting("a pattern", found);
    case CuteParser::RuleNumber: failExpecting("a number", found);
    default: failExpecting("an expression", found);
  }
}

}  // namespace cutec::syntax
