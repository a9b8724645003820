#include "sema/eval/regions.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/carried_slots.h"
#include "sema/eval/loop_bounds.h"
#include "sema/eval/scalars.h"

namespace cutec::sema {
namespace {

constexpr size_t maxRegionDepth = 200;

// Evaluates `body` into a new block, which it is given, and returns what it wrote.
Writes evaluateRegion(Evaluator& ev, const RegionSite& site, Transaction& transaction,
                      llvm::function_ref<void(ir::Block*)> body) {
  Session& session = ev.session;
  if (session.regions.size() >= maxRegionDepth)
    stopAtLimit(
        ev, fmt::format("run-time branches and loops are nested more than {} deep", maxRegionDepth),
        "calls are expanded at compile time, so a recursion must end on a static condition");
  ev.step(20);
  // No exception can leave the user's region for a handler outside it.
  const llvm::SaveAndRestore handlers(session.handlerDepth, site.frame ? 0 : session.handlerDepth);
  session.regions.push_back({ev.journal.floor(), site.span, site.frame});
  ir::Block* block = ev.builder.beginBlock();
  const auto end = llvm::make_scope_exit([&] {
    ev.builder.endBlock();
    session.regions.pop_back();
    ev.builder.span = site.span;
  });
  body(block);
  return transaction.rollBack();
}

// Library code opens regions on behalf of the user's call.
RegionSite inUserCode(const Evaluator& ev, RegionSite site) {
  if (!site.frame || !site.frame->isUser) site.span = ev.builder.span;
  return site;
}

struct Arm {
  ir::Block* block = nullptr;
  Writes writes;
  Value result;

  Outcome outcome() const { return {writes, block}; }
};

Arm evaluateArm(Evaluator& ev, const RegionSite& site, const ir::Value* condition, bool taken,
                llvm::function_ref<Value()> body) {
  Arm arm;
  Transaction transaction(ev);
  arm.writes = evaluateRegion(ev, site, transaction, [&](ir::Block* block) {
    arm.block = block;
    ev.session.regions.back().controls = {condition};
    ev.session.regions.back().taken = taken;
    arm.result = body();
  });
  return arm;
}

// How the arms' results become one. Sets `unknown` if they cannot.
Carry joinResults(Evaluator& ev, const RegionSite& site, const Arm& then, const Arm& otherwise,
                  Value& unknown) {
  Carry carry;
  // The first result's values are valid in its own block.
  const llvm::SaveAndRestore open(then.block->open, true);
  const Carry::Fit fit = carry.widen(ev, then.result, otherwise.result, otherwise.outcome(), true);
  if (fit == Carry::Fit::UnknownValue) {
    unknown = withDynamic(ev, carry.unknown(), true);
  } else if (fit > Carry::Fit::Widened) {
    const std::string first = describeType(ev, then.result);
    const std::string second = describeType(ev, otherwise.result);
    unknown = report(
        ev, {.code = "dependent-type",
             .span = site.span,
             .message = first == second
                            ? fmt::format("this is one compile-time {} or another, depending on a "
                                          "run-time value",
                                          first)
                            : fmt::format("this is {} or {}, depending on a run-time value", first,
                                          second),
             .help = "convert one side so that both have the same type"});
  }
  return unknown.isBound() ? Carry() : carry;
}

// Evaluates a loop's body until what it carries is stable.
class Loop {
 public:
  Loop(Evaluator& ev, const RegionSite& site) : ev_(ev), site_(site), slots_(ev, site.span) {
    if (outer_ && site.node) {
      auto& remembered = outer_->inner[{site.node, outer_->visits[site.node]++}];
      if (!remembered) remembered = std::make_unique<LoopMemory>();
      memory_ = remembered.get();
    }
    slots_.seed(memory_->slots, site.frame);
  }

  // `begin` may add the block's first arguments; the carried values follow them.
  ir::Block* settle(llvm::function_ref<void(ir::Block*)> begin, llvm::function_ref<void()> body) {
    const llvm::SaveAndRestore current(ev_.session.loop, memory_);
    memory_->function = ev_.builder.function();
    bool isCutShort = false;
    for (memory_->isFirst = slots_.empty();; memory_->isFirst = false) {
      Transaction transaction(ev_);
      memory_->visits.clear();
      memory_->floor = ev_.journal.floor();
      memory_->isSketch = false;
      ir::Block* made = nullptr;
      const Writes writes = evaluateRegion(ev_, site_, transaction, [&](ir::Block* block) {
        begin(made = block);
        slots_.enter([&](ir::Type type, const ir::Facts& facts) {
          return ev_.builder.addArgument(block, type, facts);
        });
        if (!isCutShort) body();
      });
      if (isCutShort || (!slots_.absorb({writes, made}) && !memory_->isSketch)) {
        made->yields = slots_.leaves(writes);
        if (outer_) memory_->slots = slots_.hints(site_.frame, outer_->floor);
        return made;
      }
      if (memory_->isFirst) slots_.addFollowers();
      slots_.clearFaults();
      transaction.undoReports();
      isCutShort = canSettleLater();
      if (isCutShort) outer_->isSketch = true;
    }
  }

  llvm::SmallVector<ir::Value*, 2> initial() const { return slots_.leaves({}); }
  void leave(llvm::ArrayRef<ir::Value*> results) { slots_.leave(results); }

 private:
  // If the outer loop has yet to carry what this one does, it will evaluate this one again.
  bool canSettleLater() const {
    // Another function, such as an entry that an import compiles, may not be built again.
    return memory_ != &own_ && outer_->isFirst && outer_->function == ev_.builder.function() &&
           slots_.carriesPartOfOlder(outer_->floor);
  }

  Evaluator& ev_;
  RegionSite site_;
  CarriedSlots slots_;
  LoopMemory* outer_ = ev_.session.loop;
  LoopMemory own_;
  LoopMemory* memory_ = &own_;
};

ir::Value* typedCondition(Evaluator& ev, Value test) {
  return test.isUnknown() ? standIn(ev, test, DType::Bool) : use(ev, toTyped(ev, test));
}

bool opensRegion(const Evaluator& ev, const RegionSite& site, Value test) {
  if (test.isDynamic()) return true;
  return test.as<Unknown>()->surelyDynamic && isStaging(ev) && (!site.frame || site.frame->staged);
}

bool isRecursive(const Evaluator& ev, const Frame& frame) {
  return llvm::count_if(ev.session.calls, [&](const CallRecord& call) {
           return frame.function && call.function->code == frame.function->code;
         }) > 1;
}

}  // namespace

Value branchRegion(Evaluator& ev, const RegionSite& where, ir::Value* condition,
                   llvm::function_ref<Value()> thenBody,
                   llvm::function_ref<Value()> otherwiseBody) {
  const RegionSite site = inUserCode(ev, where);
  while (true) {
    Transaction reports(ev);
    reports.commit();
    const Arm then = evaluateArm(ev, site, condition, true, thenBody);
    const Arm otherwise = evaluateArm(ev, site, condition, false, otherwiseBody);
    CarriedSlots slots(ev, site.span);
    slots.absorb(then.outcome());
    slots.absorb(otherwise.outcome());
    if (slots.typeAdaptedNumbers()) {
      reports.undoReports();
      continue;
    }

    Value unknown;
    const Carry result = joinResults(ev, site, then, otherwise, unknown);
    for (const Arm* arm : {&then, &otherwise}) {
      arm->block->yields = slots.leaves(arm->writes);
      result.collect(ev, then.result, arm->result, arm->writes, arm->block->yields);
    }
    llvm::SmallVector<ir::Value*> all(ev.builder.ifOp(condition, then.block, otherwise.block));
    llvm::ArrayRef<ir::Value*> results = all;
    slots.leave(results);
    if (unknown.isBound()) return unknown;
    return result.rebuild(ev, then.result,
                          [&](ir::Type, const ir::Facts&) { return results.consume_front(); });
  }
}

void forRegion(Evaluator& ev, const RegionSite& where, const Range& range,
               llvm::function_ref<void(Value index)> body) {
  const RegionSite site = inUserCode(ev, where);
  const auto [start, stop, step] = typedBounds(ev, range);
  Loop loop(ev, site);
  ir::Value* index = nullptr;
  ir::Block* block = loop.settle(
      [&](ir::Block* made) {
        ev.session.regions.back().controls = {start, stop, step};
        index =
            ev.builder.addArgument(made, start->type, ir::Builder::indexFacts(start, stop, step));
        ev.session.origins[index] = {site.span,
                                     "this loop counts at run time; "
                                     "`cutlass.range_constexpr` would unroll it"};
      },
      [&] { body(Value::dynamic(index)); });
  const ir::Unroll unroll{range.unrollFull, range.unrollCount};
  loop.leave(ev.builder.forOp(start, stop, step, loop.initial(), unroll, block));
}

// The body is a branch inside the test, so that both see and write the same slots.
void whileRegion(Evaluator& ev, const RegionSite& where, llvm::function_ref<Value()> test,
                 llvm::function_ref<void()> body) {
  const RegionSite site = inUserCode(ev, where);
  Loop loop(ev, site);
  ir::Value* again = nullptr;
  const auto runBody = [&] {
    body();
    return Value();
  };
  // A loop that is cut short does not evaluate its test.
  ir::Block* block = loop.settle([&](ir::Block*) { again = ev.builder.boolean(true); },
                                 [&] {
                                   again = typedCondition(ev, test());
                                   branchRegion(ev, site, again, runBody, [] { return Value(); });
                                 });
  ir::Block* repeat = ev.builder.beginBlock();
  for (const ir::Value* state : block->yields)
    repeat->yields.push_back(ev.builder.addArgument(repeat, state->type, state->facts));
  ev.builder.endBlock();
  block->yields.insert(block->yields.begin(), again);
  loop.leave(ev.builder.whileOp(loop.initial(), block, repeat));
}

void checkNoExit(Evaluator& ev, Flow flow) {
  // An exit with no place follows from an error.
  if (flow == Flow::Next || !ev.session.exitSpan) return;
  const char* keyword = flow == Flow::Return  ? "return"
                        : flow == Flow::Break ? "break"
                                              : "continue";
  report(ev,
         {.code = "early-exit",
          .span = ev.session.exitSpan,
          .message = fmt::format("`{}` cannot leave a run-time branch or loop", keyword),
          .notes = {{ev.session.regions.back().span, "this is decided at run time"}},
          .help = flow == Flow::Break ? "use a `while` loop whose condition tests a flag"
                                      : "put the rest of the code under the opposite condition"});
}

Value choose(Evaluator& ev, const RegionSite& site, Value condition,
             llvm::function_ref<Value()> then, llvm::function_ref<Value()> otherwise) {
  if (condition.is(Kind::Bool)) return condition.asBool() ? then() : otherwise();
  if (opensRegion(ev, site, condition))
    return branchRegion(ev, site, typedCondition(ev, condition), then, otherwise);

  std::array<Value, 2> results;
  const auto arm = [&](size_t index, llvm::function_ref<Value()> body) {
    results[index] = {};
    results[index] = body();
    return Flow::Next;
  };
  branchOnUnknown(
      ev, nullptr, condition, [&] { return arm(0, then); }, [&] { return arm(1, otherwise); });
  if (!results[0].isBound() || results[0].same(results[1])) return results[1];
  return results[1].isBound() ? withDynamic(ev, condition, false) : results[0];
}

Flow branch(Evaluator& ev, const RegionSite& site, Value condition, llvm::function_ref<Flow()> then,
            llvm::function_ref<Flow()> otherwise) {
  if (condition.is(Kind::Bool)) return condition.asBool() ? then() : otherwise();
  if (!opensRegion(ev, site, condition))
    return branchOnUnknown(ev, site.frame, condition, then, otherwise);

  Flow exit = Flow::Next;
  const auto arm = [&](llvm::function_ref<Flow()> body) {
    const Flow flow = body();
    checkNoExit(ev, flow);
    if (flow != Flow::Next) exit = flow;
    return Value();
  };
  branchRegion(
      ev, site, typedCondition(ev, condition), [&] { return arm(then); },
      [&] { return arm(otherwise); });
  // The exit was refused, but ignoring it could make a loop or a recursion endless.
  if (exit == Flow::Break) return exit;
  if (exit != Flow::Return || !isRecursive(ev, *site.frame)) return Flow::Next;
  site.frame->result = ev.session.errorUnknown;
  return exit;
}

void beforeResize(Evaluator& ev, Cells* container) {
  const auto& regions = ev.session.regions;
  if (!regions.empty() && container->birth < regions.back().floor)
    report(ev,
           {.code = "container-mutation",
            .message = fmt::format("this changes the size of a `{}` that was made outside a "
                                   "run-time branch or loop",
                                   typeName(ev, container)),
            .notes = {{regions.back().span, "this is decided at run time"}},
            .help = "a container's structure is fixed at compile time: unroll the loop with "
                    "`cutlass.range_constexpr`, or give it every item first and assign to them"});
  ev.journal.save(container);
}

Value advance(Evaluator& ev, Iterator* iterator) {
  Session& session = ev.session;
  if (!session.regions.empty() && iterator->birth < session.regions.back().floor)
    reject(ev,
           {.code = "container-mutation",
            .message = "this advances an iterator that was made outside a run-time branch or loop",
            .notes = {{session.regions.back().span, "this is decided at run time"}},
            .help = "take its items into a tuple first"});
  if (iterator->birth < session.replayFloor) session.replayImpossible = true;
  return iterator->next(ev);
}

}  // namespace cutec::sema
