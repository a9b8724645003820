// Unknown values: how they spread, and when depending on one is an error.
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/scalars.h"
#include "sema/eval/transaction.h"

namespace cutec::sema {
namespace {

// Past this depth, a branch on an unknown is not entered, and all that it writes is unknown.
constexpr unsigned maxUnknownBranchDepth = 5;

struct Arm {
  Writes writes;
  Flow flow = Flow::Next;
  Value result;
  bool raised = false;
};

Arm evaluateArm(Evaluator& ev, Frame* frame, Value unknown, llvm::function_ref<Flow()> body) {
  Session& session = ev.session;
  const llvm::SaveAndRestore guard(session.guard,
                                   session.guard.isBound() ? session.guard : unknown);
  const llvm::SaveAndRestore depth(session.unknownBranchDepth, session.unknownBranchDepth + 1);
  const llvm::SaveAndRestore span(ev.builder.span);
  Arm arm;
  Transaction transaction(ev);
  const std::optional<Raised> raised = attempt(ev, [&] { arm.flow = body(); });
  // A `raise` says that the arm is not meant to be taken; any other exception may be a fault.
  if (raised && !raised->frame && isStaging(ev)) dependOn(ev, unknown);
  arm.raised = raised.has_value();
  if (frame) arm.result = frame->result;
  arm.writes = transaction.rollBack();
  transaction.undoReports();
  return arm;
}

void mergeWrites(Evaluator& ev, const Arm& first, const Arm& second, Value unknown) {
  llvm::SmallVector<std::pair<Writes::Place, Value>> merged;
  for (const Arm* arm : {&first, &second}) {
    for (const auto& [place, write] : arm->writes.slots) {
      const Value value = first.writes.read(place.first, place.second);
      merged.emplace_back(
          place, value.same(second.writes.read(place.first, place.second)) ? value : unknown);
    }
    for (Cells* container : arm->writes.resized) poison(ev, container, unknown);
  }
  for (const auto& [place, value] : merged) ev.journal.write(place.first, place.second, value);
}

Flow mergeFlows(Evaluator& ev, Frame& frame, const Arm& first, const Arm& second, Value unknown) {
  Flow flow = first.flow;
  if (first.flow != second.flow) {
    flow = std::min(first.flow, second.flow);
    if (!frame.uncertain.isBound()) {
      frame.uncertain = unknown;
      frame.effectsWhenUncertain = ev.session.effects;
    }
    frame.mayHaveReturned |= std::max(first.flow, second.flow) == Flow::Return;
  } else if (flow == Flow::Return) {
    frame.result = first.result.same(second.result) ? first.result : unknown;
  }
  if (!ev.session.guard.isBound()) ev.session.guard = frame.uncertain;
  return flow;
}

Diagnostic describeMissing(Evaluator& ev, const Unknown& unknown) {
  Diagnostic diagnostic{
      .code = "missing-module",
      .span = ev.builder.span,
      .message = fmt::format(
          "compiled code depends on `{}`, which is not available at compile time", unknown.name),
      .help = "write the value in the file, pass it with -D, or add its module's folder with -I"};
  if (unknown.isUnsupported) {
    diagnostic.code = "unsupported";
    diagnostic.message = fmt::format("`{}` is not provided yet", unknown.name);
    diagnostic.help = "";
  }
  if (unknown.span) diagnostic.notes.push_back({unknown.span, "it comes from here"});
  llvm::append_range(diagnostic.notes, callChain(ev));
  return diagnostic;
}

}  // namespace

Value makeUnknown(Evaluator& ev, Unknown::Origin origin, llvm::StringRef name) {
  auto* unknown = ev.make<Unknown>();
  unknown->origin = origin;
  unknown->name = name.copy(ev.heap.arena());
  unknown->span = ev.builder.span;
  return unknown;
}

Value withDynamic(Evaluator& ev, Value value, bool surelyDynamic) {
  const Unknown& unknown = *value.as<Unknown>();
  if (unknown.surelyDynamic == surelyDynamic) return value;
  auto* copy = ev.make<Unknown>(unknown);
  copy->surelyDynamic = surelyDynamic;
  return copy;
}

Value spreadUnknown(Evaluator& ev, Value left, Value right) {
  if (!left.isUnknown() && !right.isUnknown()) return {};
  const auto isDynamic = [](Value value) {
    return value.isDynamic() || (value.isUnknown() && value.as<Unknown>()->surelyDynamic);
  };
  return withDynamic(ev, left.isUnknown() ? left : right, isDynamic(left) || isDynamic(right));
}

Value callUnknown(Evaluator& ev, Value callee, Values positional, Keywords keywords) {
  if (isStaging(ev)) {
    // Given only static values on the host, it can at most compute one, as `torch.finfo` does.
    const auto isDynamic = [&](Value value) { return findDynamic(ev, value, true).isBound(); };
    if (ev.builder.function()->isKernel || callee.as<Unknown>()->isUnsupported ||
        llvm::any_of(positional, isDynamic) ||
        llvm::any_of(keywords, [&](const Keyword& keyword) { return isDynamic(keyword.value); }))
      dependOn(ev, callee);
  }
  return withDynamic(ev, callee, false);
}

void dependOn(Evaluator& ev, Value value) {
  Session& session = ev.session;
  const Unknown& unknown = *value.as<Unknown>();
  if (session.checkingUncalled) return;
  if (unknown.origin == Unknown::Missing) {
    if (session.entry && !session.entry->dependsOnMissing)
      session.entry->dependsOnMissing = describeMissing(ev, unknown);
    if (!session.entry && session.options.runner) reportMissing(ev, value);
  } else if (session.entry && !hasFailed(ev)) {
    session.entry->lostCode = ev.builder.span;
  }
}

void reportMissing(Evaluator& ev, Value value) {
  const Unknown& unknown = *value.as<Unknown>();
  if (unknown.origin != Unknown::Missing || ev.session.checkingUncalled) return;
  ev.session.lateDiagnostics.push_back(describeMissing(ev, unknown));
}

ir::Value* standIn(Evaluator& ev, Value unknown, ir::Type type) {
  dependOn(ev, unknown);
  return ev.builder.add(ir::Opcode::Intrinsic, {}, type, ir::Intrinsic{"unknown"})[0];
}

void poison(Evaluator& ev, Object* container, Value unknown) {
  container->poisoned = true;
  ev.session.poisons[container] = withDynamic(ev, unknown, false);
}

Flow branchOnUnknown(Evaluator& ev, Frame* frame, Value unknown, llvm::function_ref<Flow()> then,
                     llvm::function_ref<Flow()> otherwise) {
  Session& session = ev.session;
  unknown = withDynamic(ev, unknown, false);
  if (session.unknownBranchDepth >= maxUnknownBranchDepth) {
    if (isStaging(ev)) dependOn(ev, unknown);
    throw UnknownOperand{unknown};
  }
  const uint64_t effects = session.effects;
  const auto mark = isStaging(ev) ? std::optional(ev.builder.mark()) : std::nullopt;
  const auto takeOnly = [&](llvm::function_ref<Flow()> body) {
    if (mark) ev.builder.rewind(*mark);
    const llvm::SaveAndRestore depth(session.unknownBranchDepth, session.unknownBranchDepth + 1);
    return body();
  };
  const Arm first = evaluateArm(ev, frame, unknown, then);
  if (first.raised) return takeOnly(otherwise);
  const Arm second = evaluateArm(ev, frame, unknown, otherwise);
  if (second.raised) return takeOnly(then);

  if (session.effects != effects && isStaging(ev)) dependOn(ev, unknown);
  mergeWrites(ev, first, second, unknown);
  return frame ? mergeFlows(ev, *frame, first, second, unknown) : Flow::Next;
}

void settleUncertainty(Evaluator& ev, Frame& frame, Value outerGuard) {
  if (ev.session.effects != frame.effectsWhenUncertain && isStaging(ev))
    dependOn(ev, frame.uncertain);
  frame.uncertain = {};
  ev.session.guard = outerGuard;
}

}  // namespace cutec::sema
