// Which expressions can be assigned to or deleted.
#include "frontend/syntax/builder.h"

namespace cutec::syntax {
namespace {

llvm::StringRef describe(const ast::Expr& value) {
  using enum ast::Kind;
  switch (value.kind) {
    case Constant:
    case Integer:
    case Float:
    case Imaginary:
    case String:
    case Bytes:
    case FormatString: return "a literal";
    case Tuple: return "a tuple";
    case List: return "a list";
    case Set: return "a set";
    case Dict: return "a dict";
    case Comprehension: return "a comprehension";
    case Starred: return "a starred expression";
    case Call: return "a call";
    case Compare: return "a comparison";
    case Lambda: return "a lambda";
    default: return "an expression";
  }
}

const ast::Exprs* itemsOf(const ast::Expr& value) {
  if (const auto* tuple = value.dynCast<ast::Tuple>()) return &tuple->items;
  if (const auto* list = value.dynCast<ast::List>()) return &list->items;
  return nullptr;
}

}  // namespace

const ast::Expr* Builder::checkSingleTarget(const ast::Expr* target, llvm::StringRef action) {
  using enum ast::Kind;
  if (!llvm::is_contained({Name, Attribute, Subscript}, target->kind)) {
    fail(target->span, fmt::format("cannot {} {}", action, describe(*target)));
  }
  return target;
}

const ast::Expr* Builder::checkAssignable(const ast::Expr* target) {
  const ast::Exprs* items = itemsOf(*target);
  if (!items) return checkSingleTarget(target, "assign to");
  bool sawStar = false;
  for (const ast::Expr* item : *items) {
    const auto* starred = item->dynCast<ast::Starred>();
    if (starred && std::exchange(sawStar, true)) {
      fail(item->span, "only one target can be starred");
    }
    checkAssignable(starred ? starred->value : item);
  }
  return target;
}

void Builder::checkDeletable(const ast::Expr* target) {
  if (const ast::Exprs* items = itemsOf(*target)) {
    llvm::for_each(*items, checkDeletable);
  } else {
    checkSingleTarget(target, "delete");
  }
}

const ast::Expr* Builder::targets(const Rule::TargetsContext& rule) {
  if (rule.first->stop == rule.stop) return checkAssignable(target(*rule.first));
  llvm::SmallVector<const ast::Expr*, 4> items{target(*rule.first)};
  for (const auto* item : rule.rest) items.push_back(target(*item));
  return checkAssignable(make<ast::Tuple>(spanOf(rule), keep(items)));
}

const ast::Expr* Builder::target(const Rule::TargetContext& rule) {
  if (rule.value->start != rule.value->value->start) {
    fail(spanOf(*rule.value), "cannot assign to an expression");
  }
  const ast::Expr* value = primary(*rule.value);
  return firstType(rule) == TokenType::Star ? make<ast::Starred>(spanOf(rule), value) : value;
}

}  // namespace cutec::syntax
