// Turns the parser's contexts into AST nodes. Whatever the lenient grammar let through but Python
// forbids throws BrokenLine.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "CuteParser.h"
#include "frontend/ast.h"

namespace cutec::syntax {

using Rule = CuteParser;

inline const LineToken& token(const antlr4::Token* token) {
  return *static_cast<const LineToken*>(token);
}
inline TokenType firstType(const antlr4::ParserRuleContext& rule) { return token(rule.start).type; }
inline bool endsWithComma(const antlr4::ParserRuleContext& rule) {
  return token(rule.stop).type == TokenType::Comma;
}
inline Span join(Span first, Span last) { return {first.file, first.begin, last.end}; }
inline Span spanOf(const antlr4::Token* at) { return token(at).span; }
inline Span spanOf(const antlr4::ParserRuleContext& rule) {
  return join(spanOf(rule.start), spanOf(rule.stop));
}

// The name that is all of `rule`, with no parentheses around it, or null.
inline const antlr4::Token* bareName(const antlr4::ParserRuleContext& rule) {
  return rule.start == rule.stop && firstType(rule) == TokenType::Name ? rule.start : nullptr;
}

// What may stand in an `element` besides an expression.
struct Allowed {
  bool walrus = false;
  bool star = false;
  // After the star: any expression, not only one without comparisons and logic.
  bool starOfAnything = false;
};

class Builder {
 public:
  explicit Builder(ast::Module& module) : module_(module) {}

  template <class T, class... Fields>
  T* make(Span span, Fields... fields) {
    return new (module_.arena) T{{{{T::nodeKind, span}}}, fields...};
  }
  template <class T>
  llvm::ArrayRef<T> keep(const llvm::SmallVectorImpl<T>& items) {
    return items.empty() ? llvm::ArrayRef<T>() : llvm::ArrayRef<T>(items).copy(module_.arena);
  }
  // The list of `build(*item)` for each item.
  template <class Item, class Build>
  auto each(const std::vector<Item*>& items, Build build) {
    llvm::SmallVector<decltype(build(*items[0])), 8> built;
    for (const Item* item : items) built.push_back(build(*item));
    return keep(built);
  }
  template <class T>
  llvm::ArrayRef<T> single(T item) {
    return *new (module_.arena) T(item);
  }
  ast::ScopeId newScope() { return module_.scopeCount++; }

  // The class whose body is being built, which private names are mangled with.
  llvm::StringRef className;

  // expressions.cpp. Those that take a pointer give null for null.
  const ast::Name* name(llvm::StringRef text, Span span);
  const ast::Name* name(const antlr4::Token* at);
  Symbol mangled(llvm::StringRef text) const;
  const ast::Expr* yieldOrElements(const Rule::YieldOrElementsContext* rule, Allowed allowed = {});
  const ast::Expr* elements(const Rule::ElementsContext* rule, Allowed allowed = {});
  ast::Exprs elementList(const Rule::ElementsContext& rule, Allowed allowed);
  const ast::Expr* element(const Rule::ElementContext* rule, Allowed allowed);
  const ast::Expr* expression(const Rule::ExpressionContext* rule);
  const ast::Expr* literal(const LineToken& at);
  ast::Arguments arguments(const Rule::ArgumentsContext& rule);
  llvm::ArrayRef<ast::Parameter> parameters(const Rule::FunctionHeaderContext& rule);

  // operators.cpp
  const ast::Expr* operation(const Rule::OperationContext& rule);

  // targets.cpp
  const ast::Expr* targets(const Rule::TargetsContext& rule);
  const ast::Expr* target(const Rule::TargetContext& rule);
  static const ast::Expr* checkAssignable(const ast::Expr* target);
  static const ast::Expr* checkSingleTarget(const ast::Expr* target, llvm::StringRef action);
  static void checkDeletable(const ast::Expr* target);

  // strings.cpp
  const ast::Expr* strings(const Rule::StringsContext& rule);

  // patterns.cpp
  const ast::Pattern* patterns(const Rule::PatternsContext& rule);

  // statements.cpp
  const ast::Stmt* statement(const Rule::StatementContext& rule);
  llvm::ArrayRef<ast::TypeParameter> typeParameters(const Rule::TypeParametersContext* rule);

 private:
  // Counts levels of the tree, for as long as it lives, against limits::expressionDepth.
  class Nesting {
   public:
    Nesting(Builder& builder, size_t levels, Span span) : depth_(builder.depth_), levels_(levels) {
      if (depth_ + levels > limits::expressionDepth) failTooDeep(span);
      depth_ += levels;
    }
    Nesting(const Nesting&) = delete;
    ~Nesting() { depth_ -= levels_; }

   private:
    size_t& depth_;
    size_t levels_;
  };
  class OperatorChain;
  class StringJoiner;

  const ast::Expr* lambda(const Rule::ExpressionContext& rule);
  const ast::Expr* primary(const Rule::OperandContext& rule);
  const ast::Expr* index(const Rule::TrailerContext& rule);
  const ast::Expr* atom(const Rule::AtomContext& rule);
  const ast::Expr* parenthesised(const Rule::AtomContext& rule);
  const ast::Expr* braced(const Rule::AtomContext& rule);
  const ast::Expr* unpacked(const Rule::ExpressionContext& rule);
  const ast::Expr* comprehensionItem(const Rule::ElementsContext& rule);
  const ast::Expr* comprehension(Span span, ast::Comprehension::Form form, const ast::Expr* key,
                                 const ast::Expr* value,
                                 const std::vector<Rule::ForClauseContext*>& clauses);
  template <class ParameterRule>
  llvm::ArrayRef<ast::Parameter> parameterList(const std::vector<ParameterRule*>& rules);

  const ast::Pattern* pattern(const Rule::PatternContext& rule, bool inSequence = false);
  const ast::Pattern* closedPattern(const Rule::ClosedPatternContext& rule);
  const ast::Pattern* sequencePattern(const Rule::PatternsContext* rule, Span span);
  const ast::Pattern* classPattern(const Rule::ClosedPatternContext& rule);
  const ast::Pattern* mappingPattern(const Rule::ClosedPatternContext& rule);
  const ast::Expr* patternValue(const Rule::ClosedPatternContext& rule);
  const ast::Expr* dottedValue(const Rule::DottedNameContext& rule);

  const ast::Stmt* assignment(const Rule::AssignmentContext& rule);
  const ast::Stmt* fromImport(const Rule::FromImportContext& rule);
  ast::Alias alias(const Rule::ImportAliasContext& rule);
  llvm::ArrayRef<Symbol> path(const Rule::DottedNameContext& rule);

  ast::Module& module_;
  size_t depth_ = 0;
};

}  // namespace cutec::syntax
