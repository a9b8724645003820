#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Twine.h>

#include "frontend/syntax/builder.h"
#include "frontend/syntax/literals.h"

namespace cutec::syntax {
namespace {

constexpr Allowed inDisplay{.walrus = true, .star = true};
constexpr Allowed inArguments{.walrus = true, .star = true, .starOfAnything = true};

bool bindsLooserThanBar(const ast::Expr& value) {
  using enum ast::Kind;
  if (const auto* unary = value.dynCast<ast::Unary>()) return unary->op == ast::UnaryOp::Not;
  return llvm::is_contained({Logical, Compare, Conditional, Lambda}, value.kind);
}

}  // namespace

Symbol Builder::mangled(llvm::StringRef text) const {
  if (!text.starts_with("__") || text.ends_with("__")) return Symbol(text);
  const llvm::StringRef owner = className.ltrim('_');
  return owner.empty() ? Symbol(text) : Symbol(("_" + owner + text).str());
}

const ast::Name* Builder::name(llvm::StringRef text, Span span) {
  return make<ast::Name>(span, mangled(text), module_.nameCount++);
}

const ast::Name* Builder::name(const antlr4::Token* at) {
  return at ? name(token(at).text, spanOf(at)) : nullptr;
}

const ast::Expr* Builder::yieldOrElements(const Rule::YieldOrElementsContext* rule,
                                          Allowed allowed) {
  if (!rule) return nullptr;
  if (firstType(*rule) != TokenType::Yield) return elements(rule->values, allowed);
  const bool isFrom = rule->source != nullptr;
  return make<ast::Yield>(spanOf(*rule), isFrom ? expression(rule->source) : elements(rule->values),
                          isFrom);
}

const ast::Expr* Builder::elements(const Rule::ElementsContext* rule, Allowed allowed) {
  if (!rule) return nullptr;
  if (rule->rest.empty() && !endsWithComma(*rule)) return element(rule->first, allowed);
  allowed.star = true;
  return make<ast::Tuple>(spanOf(*rule), elementList(*rule, allowed));
}

ast::Exprs Builder::elementList(const Rule::ElementsContext& rule, Allowed allowed) {
  llvm::SmallVector<const ast::Expr*, 8> items{element(rule.first, allowed)};
  for (const auto* item : rule.rest) items.push_back(element(item, allowed));
  return keep(items);
}

const ast::Expr* Builder::element(const Rule::ElementContext* rule, Allowed allowed) {
  if (!rule) return nullptr;
  if (firstType(*rule) == TokenType::Star) {
    if (!allowed.star) fail(spanOf(*rule), "a starred expression cannot stand here");
    return make<ast::Starred>(
        spanOf(*rule), allowed.starOfAnything ? expression(rule->value) : unpacked(*rule->value));
  }
  if (!rule->assigned) return expression(rule->value);
  const antlr4::Token* variable = bareName(*rule->value);
  if (!variable) fail(spanOf(*rule->value), "`:=` can assign only to a name");
  if (!allowed.walrus) fail(spanOf(*rule), "`:=` needs parentheses around it here");
  const ast::Name* target = name(variable);
  return make<ast::Walrus>(spanOf(*rule), target, expression(rule->assigned));
}

const ast::Expr* Builder::unpacked(const Rule::ExpressionContext& rule) {
  const ast::Expr* value = expression(&rule);
  if (bindsLooserThanBar(*value) && value->span == spanOf(rule)) {
    fail(value->span, "this expression needs parentheses to be unpacked");
  }
  return value;
}

const ast::Expr* Builder::expression(const Rule::ExpressionContext* rule) {
  if (!rule) return nullptr;
  if (rule->value && !rule->condition) return operation(*rule->value);
  const Nesting nesting(*this, 1, spanOf(rule->start));
  if (rule->body) return lambda(*rule);
  const ast::Expr* ifTrue = operation(*rule->value);
  const ast::Expr* condition = operation(*rule->condition);
  return make<ast::Conditional>(spanOf(*rule), condition, ifTrue, expression(rule->otherwise));
}

const ast::Expr* Builder::lambda(const Rule::ExpressionContext& rule) {
  ast::Code code{"<lambda>"_sym, spanOf(rule.start), parameterList(rule.items)};
  code.scope = newScope();
  code.body =
      single<const ast::Stmt*>(make<ast::Return>(spanOf(*rule.body), expression(rule.body)));
  return make<ast::Lambda>(spanOf(rule), code);
}

llvm::ArrayRef<ast::Parameter> Builder::parameters(const Rule::FunctionHeaderContext& rule) {
  return parameterList(rule.items);
}

template <class ParameterRule>
llvm::ArrayRef<ast::Parameter> Builder::parameterList(const std::vector<ParameterRule*>& rules) {
  using enum ast::Parameter::Form;
  llvm::SmallVector<ast::Parameter, 8> list;
  ast::Parameter::Form plainForm = Normal;
  Span bareStar;  // Until a named parameter follows it.
  for (const ParameterRule* rule : rules) {
    const Span span = spanOf(*rule->head);
    const TokenType marker = firstType(*rule);
    if (!list.empty() && list.back().form == VarKeywords) {
      fail(span, "nothing can follow the `**` parameter");
    }
    if (!rule->head->name && rule->start != rule->stop) {
      fail(spanOf(*rule),
           fmt::format("`{}` takes no annotation or default", token(rule->start).text));
    }
    if (marker == TokenType::Slash) {
      if (plainForm == KeywordOnly) fail(span, "`/` must come before `*`");
      if (list.empty()) fail(span, "`/` needs a parameter before it");
      if (list.front().form == PositionalOnly) fail(span, "`/` may appear only once");
      for (ast::Parameter& earlier : list) earlier.form = PositionalOnly;
      continue;
    }
    if (marker == TokenType::Star) {
      if (plainForm == KeywordOnly) fail(span, "`*` may appear only once");
      plainForm = KeywordOnly;
      if (!rule->head->name) {
        bareStar = span;
        continue;
      }
    }

    ast::Parameter parameter{marker == TokenType::Star         ? VarArgs
                             : marker == TokenType::DoubleStar ? VarKeywords
                                                               : plainForm,
                             name(rule->head->name)};
    if constexpr (requires { rule->annotation; }) {
      parameter.annotation = element(rule->annotation, {.star = parameter.form == VarArgs});
    }
    parameter.defaultValue = expression(rule->initial);
    if (parameter.defaultValue && marker != TokenType::Name) {
      fail(parameter.defaultValue->span, "a `*` or `**` parameter cannot have a default");
    }
    if (parameter.form == Normal && !parameter.defaultValue && !list.empty() &&
        list.back().defaultValue) {
      fail(span, "a parameter without a default follows one with a default");
    }
    if (parameter.form == KeywordOnly) bareStar = {};
    list.push_back(parameter);
  }
  if (bareStar) fail(bareStar, "a named parameter must follow a bare `*`");
  return keep(list);
}

const ast::Expr* Builder::primary(const Rule::OperandContext& rule) {
  const Span first = spanOf(rule.value->start);
  const Nesting nesting(*this, rule.trailers.size() + 1, first);
  const ast::Expr* value = atom(*rule.value);
  for (const auto* trailer : rule.trailers) {
    const Span span = join(first, spanOf(trailer->stop));
    if (trailer->name) {
      const LineToken& field = token(trailer->name);
      value = make<ast::Attribute>(span, value, mangled(field.text), field.span);
    } else if (trailer->call) {
      value = make<ast::Call>(span, value, arguments(*trailer->call));
    } else {
      value = make<ast::Subscript>(span, value, index(*trailer));
    }
  }
  return value;
}

const ast::Expr* Builder::index(const Rule::TrailerContext& rule) {
  const ast::Exprs items = each(rule.slices, [&](const auto& slice) -> const ast::Expr* {
    if (!slice.bounds) return element(slice.lower, inArguments);
    const ast::Expr* start = element(slice.lower, {});
    const ast::Expr* stop = expression(slice.bounds->upper);
    return make<ast::Slice>(spanOf(slice), start, stop, expression(slice.bounds->step));
  });
  const LineToken& last = (&token(rule.stop))[-1];
  if (items.size() == 1 && last.type != TokenType::Comma && items[0]->kind != ast::Kind::Starred) {
    return items[0];
  }
  return make<ast::Tuple>(join(spanOf(rule.slices[0]->start), last.span), items);
}

ast::Arguments Builder::arguments(const Rule::ArgumentsContext& rule) {
  llvm::SmallVector<const ast::Expr*, 8> positional;
  llvm::SmallVector<ast::Keyword, 4> keywords;
  llvm::SmallDenseSet<Symbol, 8> keywordNames;
  bool sawDoubleStar = false;
  for (const auto* item : rule.items) {
    const Span span = spanOf(*item);
    if (!item->first) {
      keywords.push_back({Symbol(), spanOf(item->start), expression(item->value)});
      sawDoubleStar = true;
    } else if (item->value) {
      if (!bareName(*item->first)) {
        fail(spanOf(*item->first), "a keyword argument needs a plain name before `=`",
             "compare with `==`");
      }
      const LineToken& key = token(item->start);
      const Symbol symbol(key.text);
      if (!keywordNames.insert(symbol).second) {
        fail(key.span, fmt::format("the keyword argument `{}` is repeated", symbol));
      }
      keywords.push_back({symbol, key.span, expression(item->value)});
    } else if (!item->clauses.empty()) {
      if (&token(rule.start) + 1 != item->start || &token(rule.stop) - 1 != item->stop) {
        fail(span, "a generator expression needs parentheses unless it is the only argument");
      }
      positional.push_back(comprehension(spanOf(rule), ast::Comprehension::Generator, nullptr,
                                         element(item->first, inArguments), item->clauses));
    } else {
      if (sawDoubleStar || (!keywords.empty() && firstType(*item) != TokenType::Star)) {
        fail(span, "a positional argument follows a keyword argument");
      }
      positional.push_back(element(item->first, inArguments));
    }
  }
  return {keep(positional), keep(keywords)};
}

const ast::Expr* Builder::literal(const LineToken& at) {
  switch (at.type) {
    case TokenType::Integer: {
      auto* integer = make<ast::Integer>(at.span);
      decodeInteger(at.text, *integer, module_.arena);
      return integer;
    }
    case TokenType::Float: return make<ast::Float>(at.span, decodeFloat(at.text));
    case TokenType::Imaginary: return make<ast::Imaginary>(at.span, decodeFloat(at.text));
    case TokenType::None: return make<ast::Constant>(at.span, ast::Constant::None);
    case TokenType::True: return make<ast::Constant>(at.span, ast::Constant::True);
    case TokenType::False: return make<ast::Constant>(at.span, ast::Constant::False);
    default: return make<ast::Constant>(at.span, ast::Constant::Ellipsis);
  }
}

const ast::Expr* Builder::atom(const Rule::AtomContext& rule) {
  switch (firstType(rule)) {
    case TokenType::Name: return name(rule.start);
    case TokenType::String:
    case TokenType::FormatStart: return strings(*rule.text);
    case TokenType::OpenParen: return parenthesised(rule);
    case TokenType::OpenBrace: return braced(rule);
    case TokenType::OpenBracket:
      if (!rule.clauses.empty()) {
        return comprehension(spanOf(rule), ast::Comprehension::List, nullptr,
                             comprehensionItem(*rule.items), rule.clauses);
      }
      return make<ast::List>(spanOf(rule),
                             rule.items ? elementList(*rule.items, inDisplay) : ast::Exprs());
    default: return literal(token(rule.start));
  }
}

const ast::Expr* Builder::parenthesised(const Rule::AtomContext& rule) {
  if (!rule.group) return make<ast::Tuple>(spanOf(rule));
  const bool isYield = firstType(*rule.group) == TokenType::Yield;
  const Rule::ElementsContext* values = rule.group->values;
  if (!rule.clauses.empty()) {
    if (isYield) fail(spanOf(*rule.group), "`yield` cannot be used in a comprehension");
    return comprehension(spanOf(rule), ast::Comprehension::Generator, nullptr,
                         comprehensionItem(*values), rule.clauses);
  }
  if (isYield || (values->rest.empty() && !endsWithComma(*values))) {
    return yieldOrElements(rule.group, {.walrus = true});
  }
  return make<ast::Tuple>(spanOf(rule), elementList(*values, inDisplay));
}

const ast::Expr* Builder::braced(const Rule::AtomContext& rule) {
  const Span span = spanOf(rule);
  const bool isDict = rule.entries.empty() || rule.entries[0]->value;
  const llvm::ArrayRef<ast::DictItem> items = each(rule.entries, [&](const auto& entry) {
    if (isDict != (entry.value != nullptr)) {
      fail(spanOf(entry), isDict ? "expected `:` and a value after this key"
                                 : "a set cannot hold a dict's entries");
    }
    if (!isDict) return ast::DictItem{nullptr, element(entry.key, inDisplay)};
    if (!entry.key) return ast::DictItem{nullptr, unpacked(*entry.value)};
    return ast::DictItem{element(entry.key, {}), expression(entry.value)};
  });

  if (!rule.clauses.empty()) {
    const Span first = spanOf(*rule.entries[0]);
    if (&token(rule.entries[0]->stop) + 1 != rule.clauses[0]->start) {
      fail(first, "a comprehension has one item before `for`", "put a tuple in parentheses");
    }
    if (isDict && !items[0].key) fail(first, "a comprehension's item cannot be unpacked");
    return comprehension(span, isDict ? ast::Comprehension::Dict : ast::Comprehension::Set,
                         items[0].key, items[0].value, rule.clauses);
  }
  if (isDict) return make<ast::Dict>(span, items);
  llvm::SmallVector<const ast::Expr*> values;
  for (const ast::DictItem& item : items) values.push_back(item.value);
  return make<ast::Set>(span, keep(values));
}

const ast::Expr* Builder::comprehensionItem(const Rule::ElementsContext& rule) {
  if (rule.first->stop != rule.stop) {
    fail(spanOf(rule), "a comprehension has one item before `for`", "put a tuple in parentheses");
  }
  return element(rule.first, inDisplay);
}

const ast::Expr* Builder::comprehension(Span span, ast::Comprehension::Form form,
                                        const ast::Expr* key, const ast::Expr* value,
                                        const std::vector<Rule::ForClauseContext*>& clauses) {
  if (value->kind == ast::Kind::Starred) {
    fail(value->span, "a comprehension's item cannot be unpacked");
  }
  // Each clause runs inside the one before it.
  const Nesting nesting(*this, clauses.size(), span);
  const auto built = each(clauses, [&](const auto& clause) {
    return ast::ForClause{
        targets(*clause.variables), operation(*clause.iterable),
        each(clause.conditions, [&](const auto& test) { return operation(test); }),
        firstType(clause) == TokenType::Async};
  });
  return make<ast::Comprehension>(span, form, key, value, built, newScope());
}

}  // namespace cutec::syntax
