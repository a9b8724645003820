#include "sema/ir/fetches.h"

#include <llvm/ADT/STLExtras.h>

#include "sema/ir/copier.h"
#include "sema/ir/dependencies.h"

namespace cutec::ir {
namespace {

using enum Effects::Bit;

bool isShared(const Value* value) {
  return value->type.space == Space::Shared || value->type.space == Space::ClusterShared;
}

// The array that an address is in: where it starts, leaving out the run-time part of its offset.
using Array = std::pair<const Value*, uint64_t>;

Array arrayOf(const Value* address, const Op& loop) {
  const Block& body = *loop.blocks[0];
  uint64_t bytes = 0;
  while (true) {
    const Op* op = address->op;
    if (!op && address->block == &body) {
      const auto position = llvm::find(body.arguments, address) - body.arguments.begin();
      if (position == 0) break;
      address = loop.operands[2 + position];
      continue;
    }
    // A block of the cluster has it at the same place, which masks and pure instructions reach.
    using enum Opcode;
    if (!op || op->operands.empty() || !effectsOf(*op).isPure() ||
        !llvm::is_contained({Offset, Cast, Bitcast, Assume, And, Intrinsic, Asm}, op->opcode))
      break;
    if (op->opcode == Offset && op->operands[1]->isConstant())
      bytes += op->operands[1]->bits * op->get<int64_t>();
    address = op->operands[0];
  }
  return {address, bytes};
}

// An op that is not pure, other than an If or a For, with the conditions and bounds around it.
struct Step {
  const Op* op;
  Effects effects;
  Values controls;
  // Its operands, or those of the instructions inside a While.
  Values operands;

  bool is(unsigned all) const { return (effects.bits & (all | Undeclared)) == all; }
  bool isCopy() const { return is(Starts | ReadsGlobal | WritesShared); }
  bool isCommit() const { return is(Commits | GroupsCopies); }
  bool isArrival() const { return is(WritesShared | Orders) && !effects.any(Asynchronous); }
  bool isWait() const { return is(Awaits | ReadsShared) && !effects.any(Writes); }
  // An election, a shuffle or a vote, which can be held again.
  bool isPoll() const { return effects.bits == (Converges | Changes) && !op->results.empty(); }
  bool isFence() const { return effects.bits == Orders; }
  bool isBarrier() const { return is(Orders | Converges); }
};

void listSteps(const Block& block, const Values& controls, std::vector<Step>& steps) {
  for (const Op* op : block.ops) {
    if (op->opcode == Opcode::If || op->opcode == Opcode::For) {
      Values inner = controls;
      llvm::append_range(inner, Dependencies::inputsOf(*op));
      for (const Block* each : op->blocks) listSteps(*each, inner, steps);
    } else if (const Effects effects = effectsOf(*op); !effects.isPure()) {
      Step& step = steps.emplace_back(op, effects, controls, Values(llvm::ArrayRef(op->operands)));
      for (const Block* each : op->blocks) {
        llvm::append_range(step.controls, each->yields);
        walk(*each, [&](const Op& inner) {
          llvm::append_range(effectsOf(inner).isPure() ? step.controls : step.operands,
                             inner.operands);
        });
      }
    }
  }
}

bool isSameInstruction(const Op& a, const Op& b) {
  if (a.opcode != b.opcode) return false;
  if (a.opcode == Opcode::Asm) return a.get<Asm>().text == b.get<Asm>().text;
  return a.opcode == Opcode::Intrinsic && a.get<Intrinsic>().name == b.get<Intrinsic>().name;
}

// Finds a use of shared memory from which `loop` can be reached without a barrier like `barrier`.
struct EarlierUse {
  const Op& loop;
  const Op& barrier;
  const Op* found = nullptr;

  // `open` is such a use at the block's start, and the result is one at its end.
  const Op* scan(const Block& block, const Op* open) {
    for (const Op* op : block.ops) {
      if (op == &loop && !found) found = open;
      if (op->opcode == Opcode::If) {
        const Op* then = scan(*op->blocks[0], open);
        const Op* otherwise = scan(*op->blocks[1], open);
        open = then ? then : otherwise;
      } else if (!op->blocks.empty()) {
        open = scanLoop(*op, open);
      } else if (const Step step{op, effectsOf(*op), {}, {}}; step.isBarrier()) {
        if (isSameInstruction(*op, barrier)) open = nullptr;
      } else if (step.effects.any(ReadsShared | WritesShared) && !step.isWait() &&
                 !step.isArrival()) {
        open = op;
      }
    }
    return open;
  }

  const Op* scanLoop(const Op& op, const Op* before) {
    const auto iterate = [&](const Op* open) {
      for (const Block* block : op.blocks) open = scan(*block, open);
      return open;
    };
    const Op* after = iterate(before);
    if (before) return before;
    return after ? iterate(after) : nullptr;
  }
};

class Splitter {
 public:
  explicit Splitter(const Op& loop)
      : loop_(loop), needed_(*loop.blocks[0]->function, [](const Op&) { return true; }) {
    listSteps(*loop.blocks[0], {}, steps_);
  }

  Fetch run() {
    findCopies();
    findCompanions();
    checkInputs();
    checkOrder();
    checkRest();
    if (!fetch_.freesAtOnce) {
      findEarlierUse();
      findBarrier();
    }
    return std::move(fetch_);
  }

 private:
  bool isFetch(const Step& step) const { return fetch_.ops.contains(step.op); }
  bool isNeeded(const Step& step) const {
    return llvm::any_of(step.op->results, [&](Value* each) { return needed_.contains(each); });
  }
  bool usesSignal(const Step& step) const {
    return llvm::any_of(step.operands, [&](const Value* each) {
      return isShared(each) && signals_.contains(arrayOf(each, loop_));
    });
  }

  void take(const Step& step) {
    fetch_.ops.insert(step.op);
    needed_.add(step.controls);
    needed_.add(step.operands);
    fetch_.freesAtOnce |= step.isWait();
  }

  void findCopies() {
    for (const Step& step : steps_) {
      if (!step.isCopy() && !step.isCommit()) continue;
      if (step.op->opcode == Opcode::While)
        throw Obstacle{step.op->span, "its copies are inside this `while` loop"};
      take(step);
      if (step.isCopy()) fetch_.copies.push_back(step.op);
      // A copy's first address is its destination.
      const auto addresses = llvm::to_vector(llvm::make_filter_range(step.operands, isShared));
      for (const Value* address : llvm::drop_begin(addresses, step.isCopy() && !addresses.empty()))
        signals_.insert(arrayOf(address, loop_));
      if (step.isCopy() || !addresses.empty()) continue;
      if (!step.controls.empty())
        throw Obstacle{step.op->span, "this commit does not run exactly once in each iteration"};
      fetch_.commits.push_back(step.op);
    }
    if (fetch_.copies.empty())
      throw Obstacle{loop_.span, "it has no TMA or cp.async copy from global to shared memory"};
    const auto awaitsCopies = [&](const Step& step) {
      return step.isWait() ? usesSignal(step) : awaitsGroups(*step.op) && !fetch_.commits.empty();
    };
    if (llvm::none_of(steps_, awaitsCopies))
      throw Obstacle{loop_.span, "it does not wait for its own copies"};
  }

  void findCompanions() {
    bool precedesFetch = false;
    for (const Step& step : llvm::reverse(steps_)) {
      if (!hasEffects(*step.op) || step.isPoll() || step.op->opcode == Opcode::Check) continue;
      const bool prepares = step.isFence() || (step.isWait() && !usesSignal(step));
      if ((step.isArrival() && usesSignal(step)) || (prepares && precedesFetch)) take(step);
      precedesFetch = isFetch(step);
    }
    // A wait may have been tried an iteration earlier.
    for (const Step& step : steps_)
      if (step.isWait() && !usesSignal(step) && isNeeded(step)) take(step);
    for (const Step& step : steps_)
      if (step.isPoll() && isNeeded(step)) take(step);
    for (const Value* result : loop_.results) fetch_.carries.push_back(needed_.contains(result));
  }

  // The first fetches overtake the first iteration's barriers, which may be all that parts them
  // from what came before the loop.
  void findEarlierUse() {
    for (const Step& step : steps_) {
      if (!step.isBarrier() || isFetch(step) || fetch_.earlierUse) continue;
      EarlierUse search{loop_, *step.op};
      search.scan(*loop_.blocks[0]->function->body, nullptr);
      fetch_.earlierUse = search.found;
    }
  }

  // With no wait for a free buffer, only a barrier shows that every thread has finished with one.
  void findBarrier() {
    const auto matters = [](const Step& step) {
      return (step.isBarrier() && step.controls.empty()) ||
             (step.effects.any(ReadsShared) && !step.isWait());
    };
    const auto first = llvm::find_if(steps_, matters);
    if (first == steps_.end()) return;
    if (first->isBarrier()) fetch_.after = first->op;
    fetch_.freesAtOnce = fetch_.after || llvm::find_if(llvm::reverse(steps_), matters)->isBarrier();
  }

  void checkInputs() const {
    llvm::DenseSet<const Value*> sources;
    const auto globalArrays = [&](const Step& step) {
      llvm::SmallVector<const Value*> arrays;
      for (const Value* each : step.operands)
        if (each->type.isPointer() && !isShared(each)) arrays.push_back(arrayOf(each, loop_).first);
      return arrays;
    };
    for (const Step& step : steps_) {
      if (!isFetch(step) && !isNeeded(step)) continue;
      if (!isFetch(step) && (hasEffects(*step.op) || step.effects.any(ReadsShared | ReadsTensor)))
        throw Obstacle{step.op->span, "its copies depend on this, which cannot run ahead"};
      sources.insert_range(globalArrays(step));
    }
    for (const Step& step : steps_) {
      if (step.effects.any(WritesGlobal) &&
          llvm::any_of(globalArrays(step), [&](auto* array) { return sources.contains(array); }))
        throw Obstacle{step.op->span, "this writes to a tensor that its copies depend on"};
    }
  }

  // What comes before a copy in the same iteration may be there to make way for it.
  void checkOrder() const {
    for (const Step& step : steps_) {
      if (step.op == fetch_.copies.front()) break;
      if (!isFetch(step) && step.effects.any(Orders | Awaits | ReadsShared))
        throw Obstacle{step.op->span, "its copies would overtake this, which comes before them"};
    }
    for (const Step& step : steps_) {
      if (step.op == fetch_.copies.back()) break;
      const bool signals = step.isArrival() || step.is(Commits);
      if (!isFetch(step) && step.effects.any(WritesShared) && !signals)
        throw Obstacle{step.op->span, "its copies would overtake this write to shared memory"};
    }
  }

  void checkRest() {
    Dependencies used(*loop_.blocks[0]->function, [](const Op&) { return true; });
    for (const Step& step : steps_) {
      if (isFetch(step) || !hasEffects(*step.op)) continue;
      used.add(step.controls);
      used.add(step.operands);
    }
    for (const auto [result, isCarried] : llvm::zip(loop_.results, fetch_.carries))
      if (!isCarried) used.add(result);
    for (const Step& step : steps_) {
      const auto isUsed = [&](const Value* result) { return used.contains(result); };
      if (!isFetch(step) || llvm::none_of(step.op->results, isUsed)) continue;
      if (!step.isPoll())
        throw Obstacle{step.op->span, "this must run ahead, but the rest uses its result"};
      fetch_.repeated.insert(step.op);
    }
  }

  const Op& loop_;
  std::vector<Step> steps_;
  Fetch fetch_;
  // The barriers that the copies signal.
  llvm::DenseSet<Array> signals_;
  Dependencies needed_;
};

// Folds one iteration's addresses, along the path that reaches the copies.
class Rehearsal {
 public:
  Rehearsal(Builder& builder, const Fetch& fetch)
      : builder_(builder), fetch_(fetch), copier_(builder, isPure) {}

  Values run(const Block& block, llvm::ArrayRef<Value*> arguments) {
    copier_.set(block.arguments, arguments);
    for (const Op* op : block.ops) {
      Values operands = copier_.get(op->operands);
      if (op->opcode == Opcode::If) {
        const bool skips = operands[0]->isConstant() ? !operands[0]->bits : fetches(*op->blocks[1]);
        copier_.set(op->results, run(*op->blocks[skips], {}));
      } else if (op->opcode == Opcode::For) {
        operands.erase(operands.begin() + 1, operands.begin() + 3);
        copier_.set(op->results, run(*op->blocks[0], operands));
      } else if (llvm::is_contained(fetch_.copies, op)) {
        const auto* target = llvm::find_if(operands, isShared);
        if (target != operands.end()) targets.emplace_back(op, *target);
      } else if (isPure(*op)) {
        copier_.copy(*op);
      } else {
        // What it gives may differ in each iteration.
        for (Value* result : op->results)
          copier_.set(result, builder_.addArgument(builder_.block(), result->type, result->facts));
      }
    }
    return copier_.get(block.yields);
  }

  std::vector<std::pair<const Op*, const Value*>> targets;

 private:
  static bool isPure(const Op& op) { return effectsOf(op).isPure(); }
  bool fetches(const Block& block) const {
    bool found = false;
    walk(block, [&](const Op& op) { found |= fetch_.ops.contains(&op); });
    return found;
  }

  Builder& builder_;
  const Fetch& fetch_;
  Copier copier_;
};

}  // namespace

Fetch findFetch(const Op& loop) { return Splitter(loop).run(); }

bool awaitsGroups(const Op& op) {
  return op.opcode == Opcode::Intrinsic && effectsOf(op).bits == (Awaits | GroupsCopies);
}

// A ring has the same size wherever it is entered, so zeros stand for a start that is not constant.
std::optional<unsigned> bufferCount(Builder& builder, const Op& loop, const Fetch& fetch,
                                    unsigned most) {
  builder.beginBlock();
  Values state = llvm::to_vector<8>(loop.operands);
  state.erase(state.begin() + 1, state.begin() + 3);
  for (Value*& value : state)
    if (!value->isConstant() && value->type.isScalarInteger()) value = zeroOf(builder, value->type);
  Value* step = loop.operands[2];
  if (!step->isConstant()) step = builder.integer(step->type.element, 1);

  llvm::DenseSet<std::pair<const Op*, const Value*>> first;
  std::optional<unsigned> count;
  for (unsigned trip = 0; trip <= most && !count; ++trip) {
    Rehearsal rehearsal(builder, fetch);
    Values next = rehearsal.run(*loop.blocks[0], state);
    next.insert(next.begin(), builder.binary(Opcode::Add, state[0], step));
    state = std::move(next);
    if (llvm::any_of(rehearsal.targets, [&](auto target) { return first.contains(target); }))
      count = trip;
    if (trip == 0) first.insert_range(rehearsal.targets);
  }
  builder.endBlock();
  return count;
}

}  // namespace cutec::ir
