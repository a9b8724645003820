#include "sema/eval/regions.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/carried_slots.h"
#include "sema/eval/loop_bounds.h"
#include "sema/ir/pairs.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

constexpr size_t maxRegionDepth = 200;

void reportResize(Evaluator& ev, Cells* container, Span where = {}) {
  report(ev, {.code = "container-mutation",
              .span = where,
              .message = fmt::format("this changes the size of a `{}` that was made outside a "
                                     "run-time branch or loop",
                                     typeName(ev, container)),
              .notes = {{ev.session.regions.open.back().span, "this is decided at run time"}},
              .help = "a container's structure is fixed at compile time: unroll the loop with "
                      "`cutlass.range_constexpr`, or give it every item first and assign to them"});
}

ValueVector keysAndItems(const HashedCells& dict) {
  ValueVector contents;
  for (const auto [key, item] : llvm::zip(dict.keys, dict.items))
    if (key.isBound()) contents.append({key, item});
  return contents;
}

// A region may keep things in an older dict for a while, if it leaves the dict as it found it.
Writes rollBackRegion(Evaluator& ev, Transaction& transaction) {
  llvm::SmallMapVector<HashedCells*, std::pair<Span, ValueVector>, 1> dicts;
  for (const Journal::Entry& entry : transaction.entries()) {
    if (entry.change != Journal::Entry::Resize || entry.owner->kind != Kind::Dict) continue;
    auto* dict = static_cast<HashedCells*>(entry.owner);
    const bool isReported = dict->poison.same(ev.session.reports.errorUnknown) && hasFailed(ev);
    if (!isReported && !dicts.contains(dict)) dicts[dict] = {entry.span, keysAndItems(*dict)};
  }
  Writes writes = transaction.rollBack();
  for (const auto& [dict, left] : dicts) {
    const auto isSame = [](Value a, Value b) { return a.same(b); };
    if (std::ranges::equal(keysAndItems(*dict), left.second, isSame)) {
      writes.resized.remove(dict);
    } else {
      reportResize(ev, dict, left.first);
    }
  }
  return writes;
}

// Evaluates `body` into a new block, which it is given, and returns what it wrote.
Writes evaluateRegion(Evaluator& ev, const RegionSite& site, Transaction& transaction,
                      llvm::function_ref<void(ir::Block*)> body) {
  Session& session = ev.session;
  if (session.regions.open.size() >= maxRegionDepth)
    stopAtLimit(
        ev, fmt::format("run-time branches and loops are nested more than {} deep", maxRegionDepth),
        "calls are expanded at compile time, so a recursion must end on a static condition");
  ev.step(20);
  const bool hasHandler = session.running.handlerDepth;
  const llvm::SaveAndRestore handlers(session.running.handlerDepth,
                                      site.frame ? 0 : session.running.handlerDepth);
  session.regions.open.push_back({ev.journal.floor(), site.span, site.frame});
  ir::Block* block = ev.builder.beginBlock();
  const auto end = llvm::make_scope_exit([&] {
    ev.builder.endBlock();
    session.regions.open.pop_back();
    ev.builder.span = site.span;
  });
  try {
    body(block);
  } catch (const Raised& raised) {
    if (!hasHandler) throw;
    // A handler outside the region would run whatever the condition is.
    throw UnknownOperand{reportUncaught(ev, raised)};
  }
  return rollBackRegion(ev, transaction);
}

// Library code opens regions on behalf of the user's call.
RegionSite inUserCode(const Evaluator& ev, RegionSite site) {
  if (!site.frame || !site.frame->isUser) site.span = ev.builder.span;
  return site;
}

Arm evaluateArm(Evaluator& ev, const RegionSite& site, const ir::Value* condition, bool taken,
                llvm::function_ref<Value()> body) {
  Arm arm;
  Transaction transaction(ev);
  arm.writes = evaluateRegion(ev, site, transaction, [&](ir::Block* block) {
    arm.block = block;
    ev.session.regions.open.back().controls = {condition};
    ev.session.regions.open.back().taken = taken;
    arm.result = body();
  });
  return arm;
}

// Evaluates a loop's body until what it carries is stable: every outcome of the body is then
// covered by what the body was given at its top.
class Loop {
 public:
  Loop(Evaluator& ev, const RegionSite& site, LoopMemory* remembered)
      : ev_(ev), site_(site), slots_(ev, site.span), memory_(remembered ? *remembered : own_) {
    if (!memory_.slots.empty()) slots_.seed(memory_.slots, *site.frame);
  }

  // `begin` may add the block's first arguments; the carried values follow them.
  ir::Block* settle(llvm::function_ref<void(ir::Block*)> begin, llvm::function_ref<void()> body) {
    const llvm::SaveAndRestore current(ev_.session.regions.loop, &memory_);
    memory_.exploring = slots_.empty() ? ev_.builder.function() : nullptr;
    while (true) {
      Transaction transaction(ev_);
      const Arm pass = evaluate(transaction, begin, body);
      if (!slots_.absorb(pass.outcome()) && !memory_.hasUnsettledInner) return finish(pass);
      if (std::exchange(memory_.exploring, nullptr)) slots_.addFollowers();
      slots_.clearFaults();
      transaction.undoReports();
      if (canSettleLater()) break;
    }
    // An empty body stands in until the outer loop comes round again.
    outer_->hasUnsettledInner = true;
    Transaction transaction(ev_);
    return finish(evaluate(transaction, begin, [] {}));
  }

  Leaves initial() { return slots_.leaves({}); }
  void leave(llvm::ArrayRef<ir::Value*> results) { slots_.leave(results); }

 private:
  Arm evaluate(Transaction& transaction, llvm::function_ref<void(ir::Block*)> begin,
               llvm::function_ref<void()> body) {
    memory_.beginEvaluation(ev_.journal.floor());
    Arm pass;
    pass.writes = evaluateRegion(ev_, site_, transaction, [&](ir::Block* block) {
      begin(pass.block = block);
      slots_.enter([&](ir::Type type, const ir::Facts& facts) {
        return ev_.builder.addArgument(block, type, facts);
      });
      body();
    });
    return pass;
  }

  ir::Block* finish(const Arm& pass) {
    pass.block->yields = slots_.leaves(pass.writes);
    if (isRemembered()) memory_.slots = slots_.hints(*site_.frame, memory_.nestFloor);
    return pass.block;
  }

  bool isRemembered() const { return outer_ && &memory_ != &own_; }

  // If the outer loop has yet to carry what this one does, it will evaluate this one again.
  bool canSettleLater() const {
    // Another function, such as an entry that an import compiles, may not be built again.
    return isRemembered() && outer_->exploring == ev_.builder.function() &&
           slots_.carriesPartOfOlder(outer_->floor);
  }

  Evaluator& ev_;
  RegionSite site_;
  CarriedSlots slots_;
  LoopMemory* outer_ = ev_.session.regions.loop;
  LoopMemory own_;
  LoopMemory& memory_;
};

ir::Value* typedCondition(Evaluator& ev, Value test) {
  return test.isUnknown() ? standIn(ev, test, DType::Bool) : use(ev, toTyped(ev, test));
}

bool opensRegion(const Evaluator& ev, const RegionSite& site, Value test) {
  if (test.isDynamic()) return true;
  return test.as<Unknown>()->surelyDynamic && isStaging(ev) && (!site.frame || site.frame->staged);
}

bool isRecursive(const Evaluator& ev, const Frame& frame) {
  return llvm::count_if(ev.session.running.calls, [&](const CallRecord& call) {
           return frame.function && call.function->code == frame.function->code;
         }) > 1;
}

}  // namespace

Value branchRegion(Evaluator& ev, const RegionSite& where, ir::Value* condition,
                   llvm::function_ref<Value()> thenBody,
                   llvm::function_ref<Value()> otherwiseBody) {
  const RegionSite site = inUserCode(ev, where);
  const Arm then = evaluateArm(ev, site, condition, true, thenBody);
  const Arm otherwise = evaluateArm(ev, site, condition, false, otherwiseBody);
  CarriedSlots slots(ev, site.span);
  slots.join(then, otherwise);
  const Leaves results(ev.builder.ifOp(condition, then.block, otherwise.block));
  return slots.leave(results);
}

void forRegion(Evaluator& ev, const RegionSite& where, const Range& range,
               llvm::function_ref<void(Value index)> body) {
  const RegionSite site = inUserCode(ev, where);
  const auto [start, stop, step] = typedBounds(ev, range);
  Loop loop(ev, site, LoopMemory::ofInner(ev, site.node));
  ir::Value* index = nullptr;
  ir::Block* block = loop.settle(
      [&](ir::Block* made) {
        ev.session.regions.open.back().controls = {start, stop, step};
        index =
            ev.builder.addArgument(made, start->type, ir::Builder::indexFacts(start, stop, step));
        ev.session.regions.origins[index] = {site.span,
                                             "this loop counts at run time; "
                                             "`cutlass.range_constexpr` would unroll it"};
      },
      [&] { body(Value::dynamic(index)); });
  const bool isKernel = ev.builder.function()->isKernel;
  const bool packsFloats = isKernel && ev.session.options.target.sm >= 100;
  if (range.vectorizes && packsFloats) ir::markForPairing(*block);
  const ir::LoopHints hints{range.unrollFull, range.unrollCount,
                            isKernel ? range.prefetchStages : 0};
  loop.leave(ev.builder.forOp(start, stop, step, loop.initial(), hints, block));
}

// The body is a branch inside the test, so that both see and write the same slots.
void whileRegion(Evaluator& ev, const RegionSite& where, llvm::function_ref<Value()> test,
                 llvm::function_ref<void()> body, LoopMemory* memory) {
  const RegionSite site = inUserCode(ev, where);
  Loop loop(ev, site, memory);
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
  if (flow == Flow::Next || !ev.session.running.exitSpan) return;
  const char* keyword = flow == Flow::Return  ? "return"
                        : flow == Flow::Break ? "break"
                                              : "continue";
  report(ev,
         {.code = "early-exit",
          .span = ev.session.running.exitSpan,
          .message = fmt::format("`{}` cannot leave a run-time branch or loop", keyword),
          .notes = {{ev.session.regions.open.back().span, "this is decided at run time"}},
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
  return results[1].isBound() ? reaching(ev, asDecider(ev, condition), results) : results[0];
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
  site.frame->result = ev.session.reports.errorUnknown;
  return exit;
}

void beforeResize(Evaluator& ev, Cells* container) {
  const auto& regions = ev.session.regions.open;
  if (!regions.empty() && container->birth < regions.back().floor && container->kind != Kind::Dict)
    reportResize(ev, container);
  ev.journal.resize(container);
}

void beforeAdvance(Evaluator& ev, Iterator* iterator) {
  Session& session = ev.session;
  if (iterator->lost.isBound()) throw UnknownOperand{iterator->lost};
  if (session.doubts.guard.isBound() && iterator->birth < session.doubts.guardFloor)
    iterator->lost = session.doubts.guard;
  if (!session.regions.open.empty() && iterator->birth < session.regions.open.back().floor)
    reject(ev,
           {.code = "container-mutation",
            .message = "this advances an iterator that was made outside a run-time branch or loop",
            .notes = {{session.regions.open.back().span, "this is decided at run time"}},
            .help = "take its items into a tuple first"});
  if (iterator->birth < session.regions.replayFloor) session.regions.replayImpossible = true;
}

}  // namespace cutec::sema
