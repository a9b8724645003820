// Gives the grammar's flat chains of operators their precedence.
#include "frontend/syntax/builder.h"

namespace cutec::syntax {
namespace {

// From the loosest to the tightest.
enum class Level : uint8_t {
  None,
  Or,
  And,
  Not,
  Compare,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Power
};

Level tighter(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

struct Infix {
  Level level = Level::None;
  ast::BinaryOp binary{};
  ast::CompareOp compare{};
};

Infix infix(TokenType type) {
  using Binary = ast::BinaryOp;
  using Compare = ast::CompareOp;
  using enum TokenType;
  switch (type) {
    case Or: return {Level::Or};
    case And: return {Level::And};
    case Equal: return {Level::Compare, {}, Compare::Eq};
    case NotEqual: return {Level::Compare, {}, Compare::Ne};
    case Less: return {Level::Compare, {}, Compare::Lt};
    case LessEqual: return {Level::Compare, {}, Compare::Le};
    case Greater: return {Level::Compare, {}, Compare::Gt};
    case GreaterEqual: return {Level::Compare, {}, Compare::Ge};
    case Is: return {Level::Compare, {}, Compare::Is};
    case In: return {Level::Compare, {}, Compare::In};
    case Not: return {Level::Compare, {}, Compare::NotIn};
    case Bar: return {Level::BitOr, Binary::Or};
    case Caret: return {Level::BitXor, Binary::Xor};
    case Ampersand: return {Level::BitAnd, Binary::And};
    case ShiftLeft: return {Level::Shift, Binary::Shl};
    case ShiftRight: return {Level::Shift, Binary::Shr};
    case Plus: return {Level::Sum, Binary::Add};
    case Minus: return {Level::Sum, Binary::Sub};
    case Star: return {Level::Product, Binary::Mul};
    case At: return {Level::Product, Binary::MatMul};
    case Slash: return {Level::Product, Binary::Div};
    case DoubleSlash: return {Level::Product, Binary::FloorDiv};
    case Percent: return {Level::Product, Binary::Mod};
    case DoubleStar: return {Level::Power, Binary::Pow};
    default: return {};
  }
}

}  // namespace

// Precedence climbing over the tokens between the operands.
class Builder::OperatorChain {
 public:
  OperatorChain(Builder& builder, const Rule::OperationContext& rule)
      : builder_(builder), rule_(rule), next_(&token(rule.start)) {}

  // Takes every operator of at least `loosest`.
  const ast::Expr* climb(Level loosest) {
    const Span first = next_->span;
    const ast::Expr* left = prefixed(loosest);
    for (Level level = nextLevel(); level >= loosest; level = nextLevel()) {
      if (level == Level::Compare) {
        left = comparison(first, left);
      } else if (level <= Level::And) {
        left = logical(first, left, level);
      } else {
        const ast::BinaryOp op = infix(next_++->type).binary;
        const ast::Expr* right = climb(level == Level::Power ? Level::Sign : tighter(level));
        left = builder_.make<ast::Binary>(from(first), op, left, right);
      }
    }
    return left;
  }

 private:
  Level nextLevel() const {
    return next_ > &token(rule_.stop) ? Level::None : infix(next_->type).level;
  }
  Span from(Span first) const { return join(first, next_[-1].span); }
  const Rule::OperandContext& nextOperand() const {
    return operandsTaken_ == 0 ? *rule_.first : *rule_.rest[operandsTaken_ - 1];
  }
  [[noreturn]] void failUnparenthesised() const {
    fail(next_->span, fmt::format("`{}` and its operand need parentheses here", next_->text));
  }

  const ast::Expr* operand() {
    const Rule::OperandContext& rule = nextOperand();
    if (next_ != rule.value->start) failUnparenthesised();
    ++operandsTaken_;
    next_ = &token(rule.stop) + 1;
    return builder_.primary(rule);
  }

  const ast::Expr* prefixed(Level loosest) {
    if (next_ == nextOperand().value->start) return operand();
    if (next_->type == TokenType::Not && loosest > Level::Not) failUnparenthesised();
    const LineToken& prefix = *next_++;
    const Nesting nesting(builder_, 1, prefix.span);
    if (prefix.type == TokenType::Await) {
      const ast::Expr* value = operand();
      return builder_.make<ast::Await>(from(prefix.span), value);
    }
    const ast::UnaryOp op = prefix.type == TokenType::Not     ? ast::UnaryOp::Not
                            : prefix.type == TokenType::Plus  ? ast::UnaryOp::Plus
                            : prefix.type == TokenType::Minus ? ast::UnaryOp::Minus
                                                              : ast::UnaryOp::Invert;
    const ast::Expr* value = climb(op == ast::UnaryOp::Not ? Level::Not : Level::Sign);
    return builder_.make<ast::Unary>(from(prefix.span), op, value);
  }

  const ast::Expr* logical(Span first, const ast::Expr* left, Level level) {
    llvm::SmallVector<const ast::Expr*, 4> operands{left};
    while (nextLevel() == level) {
      ++next_;
      operands.push_back(climb(tighter(level)));
    }
    return builder_.make<ast::Logical>(from(first), level == Level::And, builder_.keep(operands));
  }

  const ast::Expr* comparison(Span first, const ast::Expr* left) {
    llvm::SmallVector<const ast::Expr*, 4> operands{left};
    llvm::SmallVector<ast::CompareOp, 4> ops;
    while (nextLevel() == Level::Compare) {
      ast::CompareOp op = infix(next_++->type).compare;
      if (op == ast::CompareOp::Is && next_->type == TokenType::Not) op = ast::CompareOp::IsNot;
      if (op == ast::CompareOp::IsNot || op == ast::CompareOp::NotIn) ++next_;
      ops.push_back(op);
      operands.push_back(climb(Level::BitOr));
    }
    return builder_.make<ast::Compare>(from(first), builder_.keep(ops), builder_.keep(operands));
  }

  Builder& builder_;
  const Rule::OperationContext& rule_;
  const LineToken* next_;
  size_t operandsTaken_ = 0;
};

const ast::Expr* Builder::operation(const Rule::OperationContext& rule) {
  if (rule.rest.empty() && rule.start == rule.first->value->start) return primary(*rule.first);
  const Nesting nesting(*this, rule.rest.size(), spanOf(rule.start));
  return OperatorChain(*this, rule).climb(Level::Or);
}

}  // namespace cutec::syntax
