// Control flow that depends on an unknown. Whatever it may or may not write becomes unknown.
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/regions.h"
#include "sema/eval/transaction.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

// While it lives, the running code is reached only for some values of the unknown.
class Guarded {
 public:
  Guarded(Evaluator& ev, Value unknown)
      : transaction(ev),
        guard_(ev.session.doubts.guard,
               ev.session.doubts.guard.isBound() ? ev.session.doubts.guard : unknown),
        floor_(ev.session.doubts.guardFloor, ev.journal.floor()),
        catching_(ev.session.doubts.catching, Doubts::Catching::Nothing) {}

  Transaction transaction;

 private:
  llvm::SaveAndRestore<Value> guard_;
  llvm::SaveAndRestore<uint32_t> floor_;
  // All that it writes is in doubt already.
  llvm::SaveAndRestore<Doubts::Catching> catching_;
};

struct UnknownArm {
  Writes writes;
  Flow flow = Flow::Next;
  Value result;
  bool raised = false;
};

UnknownArm evaluateArm(Evaluator& ev, Frame* frame, Value unknown,
                       llvm::function_ref<Flow()> body) {
  Session& session = ev.session;
  const llvm::SaveAndRestore depth(session.doubts.branchDepth, session.doubts.branchDepth + 1);
  const Span site = ev.builder.span;
  const llvm::SaveAndRestore span(ev.builder.span);
  UnknownArm arm;
  Guarded guarded(ev, unknown);
  const std::optional<Raised> raised = attempt(ev, [&] { arm.flow = body(); });
  // A `raise` says that the arm is not meant to be taken; any other exception may be a fault.
  if (raised && !raised->frame && isStaging(ev)) dependOn(ev, unknown);
  arm.raised = raised.has_value();
  if (frame) arm.result = frame->result;
  ev.builder.span = site;
  if (arm.raised || guarded.transaction.hasPrinted()) reportSkipped(ev, unknown, "this branch");
  arm.writes = guarded.transaction.rollBack();
  guarded.transaction.undoReports();
  return arm;
}

// A container that is unknown as a whole stays first, so that its own methods are still told apart.
Value either(Evaluator& ev, Writes::Place place, Value unknown, Value one, Value other) {
  return place.second == Cells::whole ? reaching(ev, unknown, {place.first, one, other})
                                      : reaching(ev, unknown, {one, other});
}

// Returns whether something that was known has become unknown, other than in `frame`.
bool mergeWrites(Evaluator& ev, const Writes& first, const Writes& second, Value unknown,
                 const Frame* frame) {
  llvm::SmallMapVector<Writes::Place, Value, 4> merged;
  for (const Writes* writes : {&first, &second}) {
    for (const auto& [place, write] : writes->slots) {
      const Value one = first.read(place.first, place.second);
      const Value other = second.read(place.first, place.second);
      merged.try_emplace(place, one.same(other) ? one : either(ev, place, unknown, one, other));
    }
  }
  bool hasSpread = false;
  for (const auto& [place, value] : merged) {
    hasSpread |=
        place.first != frame && value.isUnknown() && !place.first->slot(place.second).isUnknown();
    ev.journal.write(place.first, place.second, value);
  }
  for (const Writes* writes : {&first, &second}) {
    for (Cells* container : writes->resized) {
      hasSpread |= !container->poison.isBound();
      poison(ev, container, unknown);
    }
  }
  return hasSpread;
}

Flow mergeFlows(Evaluator& ev, Frame& frame, const UnknownArm& first, const UnknownArm& second,
                Value unknown) {
  Flow flow = first.flow;
  if (first.flow != second.flow) {
    flow = std::min(first.flow, second.flow);
    const UnknownArm& left = first.flow > second.flow ? first : second;
    if (!frame.uncertain.isBound()) frame.uncertain = unknown;
    if (left.flow == Flow::Return) {
      frame.mayHaveReturned = true;
      frame.uncertain = reaching(ev, frame.uncertain, left.result);
    }
  } else if (flow == Flow::Return) {
    frame.result = first.result.same(second.result)
                       ? first.result
                       : reaching(ev, unknown, {first.result, second.result});
  }
  if (!ev.session.doubts.guard.isBound()) ev.session.doubts.guard = frame.uncertain;
  return flow;
}

Flow branchOnce(Evaluator& ev, Frame* frame, Value unknown, llvm::function_ref<Flow()> then,
                llvm::function_ref<Flow()> otherwise, bool& hasSpread) {
  Session& session = ev.session;
  unknown = asDecider(ev, unknown);
  if (session.doubts.branchDepth >= maxUnknownBranchDepth) {
    if (isStaging(ev)) dependOn(ev, unknown);
    throw UnknownOperand{unknown};
  }
  const uint64_t effects = session.doubts.effects;
  const auto mark = isStaging(ev) ? std::optional(ev.builder.mark()) : std::nullopt;
  const auto takeOnly = [&](llvm::function_ref<Flow()> body, const UnknownArm& raising) {
    if (mark) ev.builder.rewind(*mark);
    if (session.doubts.catching != Doubts::Catching::Nothing &&
        unknown.as<Unknown>()->origin == Unknown::Missing) {
      mergeWrites(ev, raising.writes, {}, unknown, frame);
      if (!session.doubts.mayHaveRaised.isBound()) session.doubts.mayHaveRaised = unknown;
    }
    const llvm::SaveAndRestore depth(session.doubts.branchDepth, session.doubts.branchDepth + 1);
    return body();
  };
  const UnknownArm first = evaluateArm(ev, frame, unknown, then);
  if (first.raised) return takeOnly(otherwise, first);
  const UnknownArm second = evaluateArm(ev, frame, unknown, otherwise);
  if (second.raised) return takeOnly(then, second);

  if (session.doubts.effects != effects && isStaging(ev)) dependOn(ev, unknown);
  hasSpread = mergeWrites(ev, first.writes, second.writes, unknown, frame);
  return frame ? mergeFlows(ev, *frame, first, second, unknown) : Flow::Next;
}

}  // namespace

Flow branchOnUnknown(Evaluator& ev, Frame* frame, Value unknown, llvm::function_ref<Flow()> then,
                     llvm::function_ref<Flow()> otherwise) {
  bool hasSpread = false;
  return branchOnce(ev, frame, unknown, then, otherwise, hasSpread);
}

Flow repeatOnUnknown(Evaluator& ev, Frame* frame, Value unknown, llvm::function_ref<Flow()> body) {
  // Only a Missing unknown leaves a program that can still be compiled.
  const bool mustSettle = unknown.as<Unknown>()->origin == Unknown::Missing;
  while (true) {
    bool hasSpread = false;
    const Flow flow = branchOnce(ev, frame, unknown, body, [] { return Flow::Next; }, hasSpread);
    if (!hasSpread || !mustSettle) return flow;
  }
}

Flow executeInDoubt(Evaluator& ev, Frame& frame, const ast::Stmt* statement,
                    llvm::function_ref<Flow()> run) {
  Session& session = ev.session;
  const bool mayHaveRaised = session.doubts.catching != Doubts::Catching::Nothing &&
                             session.doubts.mayHaveRaised.isBound();
  Value doubt = mayHaveRaised ? session.doubts.mayHaveRaised : frame.uncertain;
  if (!doubt.isBound()) {
    const Flow flow = run();
    if (session.doubts.mayHaveRaised.isBound())
      forgetWrites(ev, frame, statement, session.doubts.mayHaveRaised);
    return flow;
  }

  doubt = asDecider(ev, doubt);
  const uint64_t effects = session.doubts.effects;
  Guarded guarded(ev, doubt);
  Flow flow = Flow::Next;
  std::optional<Raised> raised;
  try {
    flow = run();
  } catch (Raised& exception) {
    raised = std::move(exception);
  }
  const Writes writes = guarded.transaction.writes();
  guarded.transaction.commit();
  for (const auto& [place, write] : writes.slots) {
    // If the frame has left, nothing reads its variables before they are forgotten.
    if (place.first == &frame && !mayHaveRaised) continue;
    if (!write.value.same(write.old))
      ev.journal.write(place.first, place.second, either(ev, place, doubt, write.old, write.value));
  }
  for (Cells* container : writes.resized) poison(ev, container, doubt);
  if (session.doubts.effects != effects && isStaging(ev)) dependOn(ev, doubt);
  if (raised) throw Raised(std::move(*raised));
  return flow;
}

void settleUncertainty(Evaluator& ev, Frame& frame, Value outerGuard) {
  frame.uncertain = {};
  ev.session.doubts.guard = outerGuard;
}

}  // namespace cutec::sema
