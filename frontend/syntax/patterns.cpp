// The patterns of `case`.
#include <llvm/ADT/DenseSet.h>

#include "frontend/syntax/builder.h"

namespace cutec::syntax {
namespace {

bool isWildcard(const antlr4::Token* name) { return token(name).text == "_"; }

const antlr4::Token* checkNotWildcard(const antlr4::Token* name) {
  if (isWildcard(name)) fail(spanOf(name), "`_` cannot be a target here");
  return name;
}

}  // namespace

const ast::Pattern* Builder::patterns(const Rule::PatternsContext& rule) {
  if (rule.items[0]->stop == rule.stop) return pattern(*rule.items[0]);
  return sequencePattern(&rule, spanOf(rule));
}

const ast::Pattern* Builder::sequencePattern(const Rule::PatternsContext* rule, Span span) {
  if (!rule) return make<ast::SequencePattern>(span);
  bool sawStar = false;
  return make<ast::SequencePattern>(
      span, each(rule->items, [&](const auto& item) {
        if (firstType(item) == TokenType::Star && std::exchange(sawStar, true)) {
          fail(spanOf(item), "only one pattern of a sequence can be starred");
        }
        return pattern(item, true);
      }));
}

const ast::Pattern* Builder::pattern(const Rule::PatternContext& rule, bool inSequence) {
  const Span span = spanOf(rule);
  if (rule.alternatives.empty()) {
    if (!inSequence) fail(span, "a starred pattern must be in a sequence");
    return make<ast::StarPattern>(span, isWildcard(rule.name) ? nullptr : name(rule.name));
  }
  const ast::Patterns alternatives =
      each(rule.alternatives, [&](const auto& item) { return closedPattern(item); });
  const ast::Pattern* inner = alternatives[0];
  if (alternatives.size() > 1) {
    inner = make<ast::OrPattern>(join(span, spanOf(*rule.alternatives.back())), alternatives);
  }
  if (!rule.name) return inner;
  return make<ast::CapturePattern>(span, inner, name(checkNotWildcard(rule.name)));
}

const ast::Pattern* Builder::closedPattern(const Rule::ClosedPatternContext& rule) {
  const Span span = spanOf(rule);
  if (const antlr4::Token* captured = bareName(rule)) {
    return make<ast::CapturePattern>(span, nullptr,
                                     isWildcard(captured) ? nullptr : name(captured));
  }
  if (rule.call) return classPattern(rule);
  switch (firstType(rule)) {
    case TokenType::OpenParen:
      if (rule.items && rule.items->items[0]->stop == rule.items->stop)
        return patterns(*rule.items);
      [[fallthrough]];
    case TokenType::OpenBracket: return sequencePattern(rule.items, span);
    case TokenType::OpenBrace: return mappingPattern(rule);
    default: return make<ast::ValuePattern>(span, patternValue(rule));
  }
}

const ast::Expr* Builder::patternValue(const Rule::ClosedPatternContext& rule) {
  if (rule.path && !rule.call && rule.path->names.size() > 1) return dottedValue(*rule.path);
  if (rule.text) {
    const ast::Expr* text = strings(*rule.text);
    if (text->kind == ast::Kind::FormatString) fail(text->span, "an f-string is not a pattern");
    return text;
  }
  if (!rule.real) {
    if (rule.start != rule.stop || rule.path) {
      fail(spanOf(rule), "expected a literal or a dotted name");
    }
    return literal(token(rule.start));
  }

  const ast::Expr* real = literal(token(rule.real->start));
  if (firstType(rule) == TokenType::Minus) {
    real = make<ast::Unary>(join(spanOf(rule), real->span), ast::UnaryOp::Minus, real);
  }
  if (!rule.op) return real;
  if (firstType(*rule.real) == TokenType::Imaginary ||
      firstType(*rule.imaginary) != TokenType::Imaginary) {
    fail(spanOf(rule), "the only arithmetic in a pattern is a complex number, such as `1 + 2j`");
  }
  const auto op = token(rule.op).type == TokenType::Plus ? ast::BinaryOp::Add : ast::BinaryOp::Sub;
  return make<ast::Binary>(spanOf(rule), op, real, literal(token(rule.imaginary->start)));
}

const ast::Expr* Builder::dottedValue(const Rule::DottedNameContext& rule) {
  const Nesting nesting(*this, rule.names.size(), spanOf(rule));
  const ast::Expr* value = name(rule.start);
  for (const antlr4::Token* field : llvm::drop_begin(rule.names)) {
    value = make<ast::Attribute>(join(value->span, spanOf(field)), value,
                                 mangled(token(field).text), spanOf(field));
  }
  return value;
}

const ast::Pattern* Builder::classPattern(const Rule::ClosedPatternContext& rule) {
  const ast::Expr* type = dottedValue(*rule.path);
  llvm::SmallVector<const ast::Pattern*> positional;
  llvm::SmallVector<const ast::Pattern*> keywordPatterns;
  llvm::SmallVector<Symbol> keywordNames;
  llvm::SmallDenseSet<Symbol> seen;
  for (const auto* field : rule.fields) {
    const Span span = spanOf(*field->first);
    if (!field->value) {
      if (!keywordNames.empty()) fail(span, "a positional pattern follows a keyword pattern");
      positional.push_back(pattern(*field->first));
      continue;
    }
    if (!bareName(*field->first)) fail(span, "expected an attribute's name before `=`");
    const Symbol attribute(token(field->start).text);
    if (!seen.insert(attribute).second) {
      fail(span, fmt::format("the attribute `{}` is repeated", attribute));
    }
    keywordNames.push_back(attribute);
    keywordPatterns.push_back(pattern(*field->value));
  }
  return make<ast::ClassPattern>(spanOf(rule), type, keep(positional), keep(keywordNames),
                                 keep(keywordPatterns));
}

const ast::Pattern* Builder::mappingPattern(const Rule::ClosedPatternContext& rule) {
  llvm::SmallVector<const ast::Expr*> keys;
  llvm::SmallVector<const ast::Pattern*> values;
  const ast::Name* rest = nullptr;
  for (const auto* entry : rule.entries) {
    if (rest) fail(spanOf(*entry), "nothing can follow the `**` pattern");
    if (entry->name) {
      rest = name(checkNotWildcard(entry->name));
    } else {
      keys.push_back(patternValue(*entry->key));
      values.push_back(pattern(*entry->value));
    }
  }
  return make<ast::MappingPattern>(spanOf(rule), keep(keys), keep(values), rest);
}

}  // namespace cutec::syntax
