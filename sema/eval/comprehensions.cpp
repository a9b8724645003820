// Comprehensions and generator expressions. They always unroll.
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

bool passes(Evaluator& ev, Frame& frame, const ast::ForClause& clause) {
  return llvm::all_of(clause.conditions, [&](const ast::Expr* expr) {
    const Value test = known(staticValue(ev, evaluateCondition(ev, frame, expr)));
    at(ev, frame, expr->span);
    if (test.isDynamic())
      rejectDynamic(ev, test, "not-constexpr",
                    "a comprehension's condition must be known at compile time",
                    "a container's length is fixed: keep every item and choose between values");
    return test.asBool();
  });
}

// Binds the targets of the clauses, in turn, to each combination that passes.
class Bindings {
 public:
  Bindings(Frame& frame, llvm::ArrayRef<ast::ForClause> clauses, Iterator* first)
      : frame_(frame), clauses_(clauses), open_{first} {}

  bool next(Evaluator& ev) {
    while (!open_.empty()) {
      ev.step();
      const Value item = advance(ev, open_.back());
      if (!item.isBound()) {
        open_.pop_back();
        continue;
      }
      const ast::ForClause& clause = clauses_[open_.size() - 1];
      assign(ev, frame_, clause.target, item, true);
      if (!passes(ev, frame_, clause)) continue;
      if (open_.size() == clauses_.size()) return true;
      open_.push_back(iterate(ev, known(evaluate(ev, frame_, clauses_[open_.size()].iterable))));
    }
    return false;
  }

  Frame& frame() const { return frame_; }

 private:
  Frame& frame_;
  llvm::ArrayRef<ast::ForClause> clauses_;
  llvm::SmallVector<Iterator*, 2> open_;
};

struct GeneratorExpression final : Iterator {
  GeneratorExpression(Bindings bindings, const ast::Expr* value)
      : bindings(std::move(bindings)), value(value) {}

  Value next(Evaluator& ev) override {
    if (running) raise(ev, ev.types.valueError, "generator already executing");
    ev.checkStack();
    const llvm::SaveAndRestore guard(running, true);
    const llvm::SaveAndRestore span(ev.builder.span);
    return bindings.next(ev) ? evaluate(ev, bindings.frame(), value) : Value();
  }

  Bindings bindings;
  const ast::Expr* value;
  bool running = false;
};

Value evaluateKnown(Evaluator& ev, Frame& outer, const ast::Comprehension& node, Value iterable) {
  const bool isLazy = node.form == ast::Comprehension::Generator;
  Frame local;
  Frame& frame = isLazy || outer.names->scopes[node.scope].frameEscapes ? *ev.make<Frame>() : local;
  initFrame(ev, frame, outer, node.scope);
  Bindings bindings(frame, node.clauses, iterate(ev, iterable));
  if (isLazy) return ev.make<GeneratorExpression>(std::move(bindings), node.value);

  if (node.form == ast::Comprehension::List) {
    List* list = makeList(ev);
    while (bindings.next(ev)) list->items.push_back(evaluate(ev, frame, node.value));
    return list;
  }
  HashedCells* table = node.key ? static_cast<HashedCells*>(makeDict(ev)) : makeSet(ev);
  while (bindings.next(ev)) {
    const Value key = evaluate(ev, frame, node.key ? node.key : node.value);
    insertItem(ev, table, key, node.key ? evaluate(ev, frame, node.value) : Value::none());
  }
  return table;
}

// Its parts may run any number of times, so what they would write becomes unknown.
Value evaluateOverUnknown(Evaluator& ev, Frame& outer, const ast::Comprehension& node,
                          Value iterable, Value unknown) {
  if (unknown.as<Unknown>()->origin != Unknown::Missing) return withDynamic(ev, unknown, false);
  const auto itemOf = [&](Value source) {
    const auto* cells = source.as<Cells>();
    return reaching(ev, unknown, cells ? Values(cells->items) : Values(source));
  };
  Value result = unknown;
  repeatOnUnknown(ev, nullptr, unknown, [&] {
    Frame& frame = *ev.make<Frame>();
    initFrame(ev, frame, outer, node.scope);
    for (const ast::ForClause& clause : node.clauses) {
      const bool isFirst = &clause == node.clauses.begin();
      assign(ev, frame, clause.target,
             itemOf(isFirst ? iterable : evaluate(ev, frame, clause.iterable)), true);
      for (const ast::Expr* test : clause.conditions) evaluate(ev, frame, test);
    }
    if (node.key) evaluate(ev, frame, node.key);
    result = reaching(ev, result, evaluate(ev, frame, node.value));
    return Flow::Next;
  });
  return withDynamic(ev, result, false);
}

}  // namespace

Value evaluateComprehension(Evaluator& ev, Frame& outer, const ast::Comprehension& node) {
  const Value iterable = evaluate(ev, outer, node.clauses[0].iterable);
  at(ev, outer, node.clauses[0].iterable->span);
  if (llvm::any_of(node.clauses, [](auto& clause) { return clause.isAsync; }))
    rejectUnsupported(ev, "`async for`");
  // Checking meets this often, and throwing is slow.
  if (iterable.isUnknown()) return evaluateOverUnknown(ev, outer, node, iterable, iterable);
  try {
    return evaluateKnown(ev, outer, node, iterable);
  } catch (const UnknownOperand& operand) {
    return evaluateOverUnknown(ev, outer, node, iterable, operand.unknown);
  }
}

}  // namespace cutec::sema
