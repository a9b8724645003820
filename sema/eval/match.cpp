// The `match` statement. A value pattern on a dynamic subject makes its case a region.
#include <llvm/ADT/SetVector.h>

#include "sema/eval/regions.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

// Each method returns a condition.
class Matcher {
 public:
  Matcher(Evaluator& ev, Frame& frame) : ev_(ev), frame_(frame) {}

  // A pattern that fails leaves each name's value as it was.
  Value matchAndBind(const ast::Pattern* pattern, Value subject) {
    captures_.clear();
    const Value matched = match(pattern, subject);
    if (isFalse(matched)) return matched;
    for (auto [target, value] : captures_) {
      const Value old = fetched(ev_, peek(frame_, target));
      if (!old.isBound() || old.is(Kind::Escaped)) introduced_.insert(target->symbol);
      if (!introduced_.contains(target->symbol))
        value = choose(
            ev_, {pattern->span, &frame_}, matched, [&] { return value; }, [&] { return old; });
      writeName(ev_, frame_, *target, value);
    }
    return matched;
  }

 private:
  static Value yes() { return Value::boolean(true); }
  static Value no() { return Value::boolean(false); }
  static bool isFalse(Value test) { return test.same(no()); }

  Value match(const ast::Pattern* pattern, Value subject) {
    ev_.checkStack();
    at(ev_, frame_, pattern->span);
    using enum ast::Kind;
    switch (pattern->kind) {
      case ValuePattern: return matchValue(pattern->as<ast::ValuePattern>().value, subject);
      case CapturePattern: {
        const auto& capture = pattern->as<ast::CapturePattern>();
        const Value matched = capture.pattern ? match(capture.pattern, subject) : yes();
        if (capture.target) captures_.emplace_back(capture.target, subject);
        return matched;
      }
      case StarPattern:
        if (const ast::Name* target = pattern->as<ast::StarPattern>().target)
          captures_.emplace_back(target, subject);
        return yes();
      case SequencePattern:
        return matchSequence(pattern->as<ast::SequencePattern>().items, known(subject));
      case MappingPattern: return matchMapping(pattern->as<ast::MappingPattern>(), known(subject));
      case ClassPattern: return matchClass(pattern->as<ast::ClassPattern>(), known(subject));
      default: return matchAny(pattern->as<ast::OrPattern>().alternatives, subject);
    }
  }

  Value matchValue(const ast::Expr* expr, Value subject) {
    const Value value = known(evaluate(ev_, frame_, expr));
    const bool byIdentity =
        expr->kind == ast::Kind::Constant && (value.isNone() || !subject.isDynamic());
    const auto op = byIdentity ? ast::CompareOp::Is : ast::CompareOp::Eq;
    return condition(ev_, compare(ev_, op, known(subject), value));
  }

  Value matchAny(ast::Patterns alternatives, Value subject) {
    Value matched = no();
    const size_t first = captures_.size();
    for (const ast::Pattern* alternative : alternatives) {
      const size_t own = captures_.size();
      const Value matches = match(alternative, subject);
      // Each alternative binds the same names, and the first that matches decides.
      if (!isFalse(matches) && own != first)
        for (auto& [target, value] : llvm::MutableArrayRef(captures_).slice(first, own - first))
          value = choose(
              ev_, {alternative->span, &frame_}, matched, [&] { return value; },
              [&] { return lastCapture(target->symbol); });
      if (isFalse(matches) || own != first) captures_.truncate(own);
      matched = conditionOr(ev_, matched, matches);
      if (matched.same(yes())) break;
    }
    return matched;
  }

  Value lastCapture(Symbol name) const {
    for (const auto& [target, value] : llvm::reverse(captures_))
      if (target->symbol == name) return value;
    return Value::none();
  }

  bool isAbstract(Value subject, Symbol base) {
    return unwrap(subject).is(Kind::Instance) &&
           isInstance(ev_, subject, libraryValue(ev_, "collections.abc", base));
  }

  Value matchAll(ast::Patterns patterns, Values subjects) {
    Value matched = yes();
    for (const auto [pattern, subject] : llvm::zip(patterns, subjects)) {
      matched = conditionAnd(ev_, matched, subject.isBound() ? match(pattern, subject) : no());
      if (isFalse(matched)) break;
    }
    return matched;
  }

  Value matchSequence(ast::Patterns patterns, Value subject) {
    const Kind kind = unwrap(subject).kind();
    if (kind != Kind::Tuple && kind != Kind::List && kind != Kind::Range &&
        !isAbstract(subject, "Sequence"_sym))
      return no();
    ValueVector items = collect(ev_, subject);
    const auto* star =
        llvm::find_if(patterns, [](auto* p) { return p->kind == ast::Kind::StarPattern; });
    if (star != patterns.end() && items.size() + 1 >= patterns.size()) {
      auto* first = items.begin() + (star - patterns.begin());
      auto* last = first + (items.size() + 1 - patterns.size());
      const Value rest = makeList(ev_, Values(first, last));
      items.insert(items.erase(first, last), rest);
    }
    return items.size() == patterns.size() ? matchAll(patterns, items) : no();
  }

  Value matchMapping(const ast::MappingPattern& pattern, Value subject) {
    if (!unwrap(subject).is(Kind::Dict) && !isAbstract(subject, "Mapping"_sym)) return no();
    ValueVector keys;
    evaluateItems(ev_, frame_, pattern.keys, keys);
    ValueVector values;
    const Value absent = makeList(ev_, {});
    for (const Value key : keys) {
      const Value found = call(ev_, getAttribute(ev_, subject, "get"_sym), {key, absent});
      values.push_back(found.same(absent) ? Value() : found);
    }
    const Value matched = matchAll(pattern.values, values);
    if (pattern.rest && !isFalse(matched)) {
      const Value rest = call(ev_, ev_.types.dict, subject);
      for (const Value key : keys) removeItem(ev_, rest.as<Dict>(), key);
      captures_.emplace_back(pattern.rest, rest);
    }
    return matched;
  }

  Value matchClass(const ast::ClassPattern& pattern, Value subject) {
    const Value type = known(evaluate(ev_, frame_, pattern.type));
    if (!isInstance(ev_, subject, type)) return no();
    ValueVector fields;
    if (!pattern.positional.empty()) {
      const Value names = findAttribute(ev_, type, "__match_args__"_sym);
      if (names.isBound()) {
        for (const Value name : collect(ev_, names))
          fields.push_back(findAttribute(ev_, subject, Symbol(toText(ev_, name))));
      } else if (!unwrap(subject).is(Kind::Instance)) {
        fields.push_back(subject);
      }
      if (fields.size() < pattern.positional.size())
        raise(ev_, ev_.types.typeError, "{}() accepts {} positional sub-patterns ({} given)",
              typeName(ev_, subject), fields.size(), pattern.positional.size());
    }
    const Value matched = matchAll(pattern.positional, fields);
    if (isFalse(matched)) return matched;
    fields.clear();
    for (const Symbol name : pattern.keywordNames)
      fields.push_back(findAttribute(ev_, subject, name));
    return conditionAnd(ev_, matched, matchAll(pattern.keywordPatterns, fields));
  }

  Evaluator& ev_;
  Frame& frame_;
  llvm::SmallVector<std::pair<const ast::Name*, Value>> captures_;
  // The names that had no value before the statement.
  llvm::SmallSetVector<Symbol, 4> introduced_;
};

Value testCase(Evaluator& ev, Frame& frame, Matcher& matcher, const ast::Case& option,
               Value subject) {
  Value matched;
  try {
    matched = matcher.matchAndBind(option.pattern, subject);
    if (!frame.staged) matched = Value::boolean(truth(ev, matched));
  } catch (const UnknownOperand& operand) {
    return withDynamic(ev, operand.unknown, false);
  }
  if (!option.guard) return matched;
  return choose(
      ev, {option.pattern->span, &frame}, matched,
      [&] { return evaluateCondition(ev, frame, option.guard); },
      [] { return Value::boolean(false); });
}

Flow executeCases(Evaluator& ev, Frame& frame, Matcher& matcher, llvm::ArrayRef<ast::Case> cases,
                  Value subject) {
  if (cases.empty()) return Flow::Next;
  ev.checkStack();
  return branch(
      ev, {cases[0].pattern->span, &frame}, testCase(ev, frame, matcher, cases[0], subject),
      [&] { return execute(ev, frame, cases[0].body); },
      [&] { return executeCases(ev, frame, matcher, cases.drop_front(), subject); });
}

}  // namespace

Flow executeMatch(Evaluator& ev, Frame& frame, const ast::Match& node) {
  Matcher matcher(ev, frame);
  return executeCases(ev, frame, matcher, node.cases, evaluate(ev, frame, node.subject));
}

}  // namespace cutec::sema
