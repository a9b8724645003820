// Simple statements.
#include <llvm/ADT/DenseSet.h>

#include "frontend/syntax/builder.h"

namespace cutec::syntax {
namespace {

ast::BinaryOp augmentedOp(llvm::StringRef text) {
  int op = 0;
  while (ast::spelling(static_cast<ast::BinaryOp>(op)) != text.drop_back()) ++op;
  return static_cast<ast::BinaryOp>(op);
}

}  // namespace

const ast::Stmt* Builder::statement(const Rule::StatementContext& rule) {
  if (rule.assigned) return assignment(*rule.assigned);
  const Span span = spanOf(rule);
  const auto names = [&] { return each(rule.names, [&](const auto& at) { return name(&at); }); };
  switch (firstType(rule)) {
    case TokenType::Pass: return make<ast::Pass>(span);
    case TokenType::Break: return make<ast::Break>(span);
    case TokenType::Continue: return make<ast::Continue>(span);
    case TokenType::Return: return make<ast::Return>(span, elements(rule.values));
    case TokenType::Del: {
      const ast::Exprs deleted = elementList(*rule.values, {.star = true});
      llvm::for_each(deleted, checkDeletable);
      return make<ast::Delete>(span, deleted);
    }
    case TokenType::Raise: {
      const ast::Expr* exception = expression(rule.first);
      return make<ast::Raise>(span, exception, expression(rule.second));
    }
    case TokenType::Assert: {
      const ast::Expr* condition = expression(rule.first);
      return make<ast::Assert>(span, condition, expression(rule.second));
    }
    case TokenType::Global: return make<ast::Global>(span, names());
    case TokenType::Nonlocal: return make<ast::Nonlocal>(span, names());
    case TokenType::Import:
      return make<ast::Import>(span, each(rule.aliases, [&](auto& item) { return alias(item); }));
    case TokenType::From: return fromImport(*rule.imported);
    default: {
      auto* node = make<ast::TypeAlias>(span, name(rule.name));
      node->typeParameters = typeParameters(rule.generics);
      node->value = expression(rule.first);
      return node;
    }
  }
}

const ast::Stmt* Builder::assignment(const Rule::AssignmentContext& rule) {
  const Span span = spanOf(rule);
  const ast::Expr* first = yieldOrElements(rule.first);
  if (rule.op) {
    checkSingleTarget(first, fmt::format("use `{}` on", token(rule.op).text));
    return make<ast::AugAssign>(span, first, augmentedOp(token(rule.op).text),
                                yieldOrElements(rule.value));
  }
  if (rule.annotation) {
    checkSingleTarget(first, "annotate");
    const ast::Expr* annotation = expression(rule.annotation);
    return make<ast::AnnAssign>(span, first, annotation, yieldOrElements(rule.value));
  }
  if (rule.rest.empty()) return make<ast::ExprStatement>(span, first);

  llvm::SmallVector<const ast::Expr*, 2> assigned;
  const ast::Expr* value = first;
  for (const auto* next : rule.rest) {
    assigned.push_back(checkAssignable(value));
    value = yieldOrElements(next);
  }
  return make<ast::Assign>(span, keep(assigned), value);
}

const ast::Stmt* Builder::fromImport(const Rule::FromImportContext& rule) {
  auto* node = make<ast::ImportFrom>(spanOf(rule));
  for (const antlr4::Token* dots : rule.dots) node->level += token(dots).text.size();
  if (rule.path) node->module = path(*rule.path);
  node->aliases = each(rule.aliases, [&](const auto& item) {
    if (item.path->names.size() > 1) {
      fail(spanOf(*item.path), "`from` imports plain names",
           "move the dotted part before `import`");
    }
    return alias(item);
  });
  return node;
}

ast::Alias Builder::alias(const Rule::ImportAliasContext& rule) {
  return {path(*rule.path), spanOf(rule), name(rule.name ? rule.name : rule.start),
          rule.name != nullptr};
}

llvm::ArrayRef<Symbol> Builder::path(const Rule::DottedNameContext& rule) {
  return each(rule.names, [](const auto& at) { return Symbol(token(&at).text); });
}

llvm::ArrayRef<ast::TypeParameter> Builder::typeParameters(
    const Rule::TypeParametersContext* rule) {
  if (!rule) return {};
  llvm::SmallDenseSet<Symbol> seen;
  return each(rule->items, [&](const auto& item) {
    const ast::Name* variable = name(item.name);
    if (!seen.insert(variable->symbol).second) {
      fail(variable->span, fmt::format("the type parameter `{}` is repeated", variable->symbol));
    }
    return ast::TypeParameter{variable, expression(item.bound)};
  });
}

}  // namespace cutec::syntax
