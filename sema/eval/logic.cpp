// Conditions, and the expressions that evaluate only one side.
#include "sema/eval/regions.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

// The truth of a value, as the frame's code may use it.
Value testValue(Evaluator& ev, const Frame& frame, Value value, Span span) {
  if (value.is(Kind::Bool) || value.isUnknown()) return value;
  at(ev, frame, span);
  try {
    Value test = condition(ev, value);
    if (frame.staged && isStaging(ev)) return test;
    test = staticValue(ev, test);
    if (!test.isDynamic()) return test;
    if (!frame.isUser)
      rejectDynamic(ev, test, "not-constexpr", "this call needs a value known at compile time",
                    "pass a Python value");
    rejectDynamic(ev, test, "not-constexpr", "a plain function cannot branch on a run-time value",
                  "mark the function `@cute.jit`");
  } catch (const UnknownOperand& operand) {
    return withDynamic(ev, operand.unknown, false);
  }
}

// The result's type must not depend on the data, so a typed integer and a typed float do not mix.
bool canPromote(Value first, Value last) {
  if (!isNumeric(last) || !(first.isDynamic() || last.isDynamic())) return false;
  const auto isReal = [](Value typed) { return isFloat(widened(typed.asDynamic()->type.element)); };
  return !first.isDynamic() || !last.isDynamic() || isReal(first) == isReal(last);
}

// As a condition, the operands of `and` and `or` may have any mix of types.
Value testLogical(Evaluator& ev, Frame& frame, bool isAnd, ast::Exprs operands) {
  const Value first = evaluateCondition(ev, frame, operands[0]);
  if (operands.size() == 1) return first;
  ev.checkStack();
  const auto rest = [&] { return testLogical(ev, frame, isAnd, operands.drop_front()); };
  const auto decided = [&] { return Value::boolean(!isAnd); };
  const RegionSite site{operands[0]->span, &frame};
  return isAnd ? choose(ev, site, first, rest, decided) : choose(ev, site, first, decided, rest);
}

Value compareFrom(Evaluator& ev, Frame& frame, const ast::Compare& node, size_t index, Value left) {
  const Value right = evaluate(ev, frame, node.operands[index + 1]);
  at(ev, frame, node.span);
  const ast::CompareOp op = node.ops[index];
  Value result = spreadUnknown(ev, left, right);
  if (!result.isBound()) {
    result = compare(ev, op, left, right);
  } else if (op >= ast::CompareOp::Is) {
    result = withDynamic(ev, result, false);
  }
  if (index + 1 == node.ops.size()) return result;
  ev.checkStack();
  return choose(
      ev, {node.span, &frame}, testValue(ev, frame, result, node.span),
      [&] { return compareFrom(ev, frame, node, index + 1, right); },
      [&] { return result.isDynamic() ? Value::boolean(false) : result; });
}

}  // namespace

Value evaluateCondition(Evaluator& ev, Frame& frame, const ast::Expr* expr) {
  if (const auto* logical = expr->dynCast<ast::Logical>())
    return testLogical(ev, frame, logical->isAnd, logical->operands);
  return testValue(ev, frame, evaluate(ev, frame, expr), expr->span);
}

Value evaluateLogical(Evaluator& ev, Frame& frame, bool isAnd, ast::Exprs operands) {
  const Value first = evaluate(ev, frame, operands[0]);
  if (operands.size() == 1) return first;
  ev.checkStack();
  const Value test = testValue(ev, frame, first, operands[0]->span);
  const bool isBoolean = first.isDynamic() && first.same(test);
  // Two numbers are promoted, so the other arm needs the type that `rest` finds.
  std::optional<DType> type;
  const bool promotes = frame.staged && isStaging(ev) && !test.isUnknown() && isNumeric(first);
  const auto rest = [&] {
    const Value last = evaluateLogical(ev, frame, isAnd, operands.drop_front());
    if (!promotes || !canPromote(first, last)) return last;
    type = commonType(ev, {first, last});
    return convert(ev, last, *type);
  };
  // A Boolean that decides the result is known, which lets the region fold.
  const auto decided = [&] {
    const Value result = isBoolean ? Value::dynamic(ev.builder.boolean(!isAnd)) : first;
    return type ? convert(ev, result, *type) : result;
  };
  const Span whole{operands[0]->span.file, operands[0]->span.begin, operands.back()->span.end};
  const RegionSite site{whole, &frame};
  if (promotes && !isAnd && test.isDynamic())
    return choose(ev, site, conditionNot(ev, test), rest, decided);
  return isAnd ? choose(ev, site, test, rest, decided) : choose(ev, site, test, decided, rest);
}

Value evaluateCompare(Evaluator& ev, Frame& frame, const ast::Compare& node) {
  return compareFrom(ev, frame, node, 0, evaluate(ev, frame, node.operands[0]));
}

Value evaluateConditional(Evaluator& ev, Frame& frame, const ast::Conditional& node) {
  return choose(
      ev, {node.span, &frame}, evaluateCondition(ev, frame, node.condition),
      [&] { return evaluate(ev, frame, node.ifTrue); },
      [&] { return evaluate(ev, frame, node.ifFalse); });
}

}  // namespace cutec::sema
