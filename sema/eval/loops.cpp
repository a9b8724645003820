// `for` and `while`: which are regions, and running those that are not.
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include <cmath>

#include "sema/eval/loop_bounds.h"
#include "sema/eval/loop_memory.h"
#include "sema/eval/regions.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

// Gives a static loop's flow, once the loop has ended with `last`.
Flow finishLoop(Evaluator& ev, Frame& frame, const ast::Stmt* loop, Flow last, ast::Body otherwise,
                Value outerGuard, bool wasCertain) {
  if (wasCertain && frame.uncertain.isBound() && !frame.mayHaveReturned) {
    forgetWrites(ev, frame, loop, frame.uncertain);
    settleUncertainty(ev, frame, outerGuard);
  }
  if (last == Flow::Return) return last;
  return last == Flow::Break ? Flow::Next : execute(ev, frame, otherwise);
}

Flow loopOnUnknown(Evaluator& ev, Frame& frame, const ast::Stmt* loop, Value unknown,
                   ast::Body body) {
  const auto once = [&] {
    forgetWrites(ev, frame, loop, unknown);
    return execute(ev, frame, body) == Flow::Return ? Flow::Return : Flow::Next;
  };
  return repeatOnUnknown(ev, &frame, unknown, once);
}

// `range(n)` is a region whatever `n` is.
Value rangeOfUnknown(Evaluator& ev, Frame& frame, const ast::Expr* iterable, Value unknown) {
  const auto* call = iterable->dynCast<ast::Call>();
  if (!call || call->callee->kind == ast::Kind::Call ||
      !tryAnnotation(ev, frame, call->callee).same(ev.types.range))
    return unknown;
  auto* range = ev.make<Range>();
  range->start = Value::integer(0);
  range->stop = Value::dynamic(standIn(ev, unknown, DType::I32));
  range->step = Value::integer(1);
  return range;
}

// Runs a `while` loop for as long as its condition is static. Null if it turned dynamic.
std::optional<Flow> runStaticWhile(Evaluator& ev, Frame& frame, const ast::While& node) {
  while (true) {
    const Value test = evaluateCondition(ev, frame, node.condition);
    if (const auto* unknown = test.as<Unknown>()) {
      if (unknown->surelyDynamic && frame.staged && isStaging(ev)) return std::nullopt;
      return loopOnUnknown(ev, frame, &node, test, node.body);
    }
    if (test.isDynamic()) return std::nullopt;
    if (!test.asBool()) return Flow::Next;
    const Flow flow = execute(ev, frame, node.body);
    if (flow == Flow::Break || flow == Flow::Return) return flow;
    // It may have left already, so its condition may never turn false.
    if (frame.uncertain.isBound()) return Flow::Next;
  }
}

// CuTe DSL runs every `while` at run time, where a variable's float is a Float32. Returns whether
// unrolling gave another number, in a loop that could be a region.
bool needsFloat32(Evaluator& ev, const Frame& frame, const ast::While& node, const Writes& writes) {
  const auto* call = node.condition->dynCast<ast::Call>();
  const auto text = call ? ev.session.workspace.sources.text(call->callee->span) : "";
  if (!frame.isUser || text.ends_with("const_expr") || !writes.resized.empty()) return false;
  return llvm::any_of(writes.slots, [&](const auto& entry) {
    const auto& [place, write] = entry;
    const double value = write.value.is(Kind::Float) ? write.value.asFloat() : 0;
    return place.first == &frame && write.old.is(Kind::Float) && std::isfinite(value) &&
           static_cast<float>(value) != value;
  });
}

// As runStaticWhile, but a loop that turns dynamic is undone.
std::optional<Flow> tryStaticWhile(Evaluator& ev, Frame& frame, const ast::While& node,
                                   LoopMemory& memory) {
  if (memory.isRegion) return std::nullopt;
  Session& session = ev.session;
  Transaction transaction(ev);
  // What the inner loops learn here serves the region too.
  const llvm::SaveAndRestore current(session.regions.loop, &memory);
  memory.beginEvaluation(ev.journal.floor());
  const ir::Builder::Mark mark = ev.builder.mark();
  const llvm::SaveAndRestore floor(session.regions.replayFloor, ev.journal.floor());
  const bool wasImpossible = std::exchange(session.regions.replayImpossible, false);
  std::optional<Flow> flow = Flow::Next;
  const auto end = llvm::make_scope_exit([&] {
    if (flow) transaction.commit();
    session.regions.replayImpossible |= wasImpossible;
  });
  flow = runStaticWhile(ev, frame, node);
  if (flow == Flow::Next && !session.regions.replayImpossible &&
      needsFloat32(ev, frame, node, transaction.writes()))
    flow.reset();
  if (flow) return flow;
  memory.isRegion = true;
  transaction.undoReports();
  ev.builder.rewind(mark);
  at(ev, frame, node.condition->span);
  if (session.regions.replayImpossible)
    rejectUnsupported(ev, "advancing an iterator in a run-time `while`");
  return flow;
}

}  // namespace

Flow executeFor(Evaluator& ev, Frame& frame, const ast::For& node) {
  if (node.isAsync) rejectUnsupported(ev, "`async for`");
  const bool canBeRegion = frame.staged && isStaging(ev);
  Value iterable = evaluate(ev, frame, node.iterable);
  at(ev, frame, node.iterable->span);
  if (canBeRegion && iterable.isUnknown())
    iterable = rangeOfUnknown(ev, frame, node.iterable, iterable);
  const auto runBody = [&](Value item) {
    at(ev, frame, node.target->span);
    assign(ev, frame, node.target, item, /*isLoopTarget=*/true);
    return execute(ev, frame, node.body);
  };

  if (const auto* range = iterable.as<Range>(); range && canBeRegion && !range->isConstexpr) {
    forRegion(ev, {node.iterable->span, &frame, &node}, *range,
              [&](Value index) { checkNoExit(ev, runBody(loopCounter(ev, *range, index))); });
    return execute(ev, frame, node.otherwise);
  }

  if (iterable.is(Kind::Instance) && isStaging(ev) &&
      typeOf(ev, iterable)->lookup("__for__"_sym).isBound()) {
    const auto* range = callSpecial(ev, iterable, "__for__"_sym).as<Range>();
    if (!range) raise(ev, ev.types.typeError, "`__for__` must give a range");
    const auto item = [&](Value index) { return callSpecial(ev, iterable, "__item__"_sym, index); };
    forRegion(ev, {node.iterable->span, &frame}, *range, [&](Value index) {
      checkNoExit(ev, runBody(item(index)));
      at(ev, frame, node.iterable->span);
      callSpecial(ev, iterable, "__end_iteration__"_sym);
    });
    assign(ev, frame, node.target, item(range->stop));
    return execute(ev, frame, node.otherwise);
  }

  const Value outerGuard = ev.session.doubts.guard;
  const bool wasCertain = !frame.uncertain.isBound();
  Flow flow = Flow::Next;
  if (iterable.isUnknown()) {
    flow = loopOnUnknown(ev, frame, &node, iterable, node.body);
  } else {
    try {
      forEach(ev, iterable, [&](Value item) {
        flow = runBody(item);
        return flow != Flow::Break && flow != Flow::Return;
      });
    } catch (const UnknownOperand& rest) {
      const Value unknown = reaching(ev, noteUnknown(ev, rest.unknown), iterable);
      flow = loopOnUnknown(ev, frame, &node, unknown, node.body);
    }
  }
  return finishLoop(ev, frame, &node, flow, node.otherwise, outerGuard, wasCertain);
}

Flow executeWhile(Evaluator& ev, Frame& frame, const ast::While& node) {
  const Value outerGuard = ev.session.doubts.guard;
  const bool wasCertain = !frame.uncertain.isBound();
  // A generator cannot yield from inside a transaction.
  const bool canUndo = frame.staged && isStaging(ev) && !frame.generator;
  LoopMemory own;
  LoopMemory* remembered = canUndo ? LoopMemory::ofInner(ev, &node) : nullptr;
  LoopMemory& memory = remembered ? *remembered : own;
  if (const auto flow =
          canUndo ? tryStaticWhile(ev, frame, node, memory) : runStaticWhile(ev, frame, node))
    return finishLoop(ev, frame, &node, *flow, node.otherwise, outerGuard, wasCertain);
  if (!canUndo) rejectUnsupported(ev, "a run-time `while` in a generator");

  whileRegion(
      ev, {node.condition->span, &frame},
      [&] { return evaluateCondition(ev, frame, node.condition); },
      [&] { checkNoExit(ev, execute(ev, frame, node.body)); }, &memory);
  return execute(ev, frame, node.otherwise);
}

}  // namespace cutec::sema
