// For `stages` iterations ahead, `for i: fetch(i); rest(i)` becomes
//   for i in the first `stages` indices: if i is in range: fetch(i)
//   for i: if i + stages is in range: fetch(i + stages)
//          rest(i)
// Each side has its own copy of what the loop carries and of its pure ops, and those that it does
// not use die afterwards.
#include "sema/ir/prefetch.h"

#include <fmt/format.h>

#include "sema/ir/copier.h"
#include "sema/ir/dead_code.h"
#include "sema/ir/fetches.h"

namespace cutec::ir {
namespace {

class Pipeliner {
 public:
  Pipeliner(Builder& builder, const Op& loop, const Fetch& fetch, unsigned stages)
      : builder_(builder), loop_(loop), body_(*loop.blocks[0]), fetch_(fetch), stages_(stages) {}

  // Returns what stands for the loop's results.
  Values run() {
    const auto initial = llvm::ArrayRef(loop_.operands).drop_front(3);
    Values both = prologue(initial);
    llvm::append_range(both, initial);
    const Values results = mainLoop(both);
    Values chosen;
    for (const auto [position, isFetched] : llvm::enumerate(fetch_.carries))
      chosen.push_back(results[isFetched ? position : initial.size() + position]);
    return chosen;
  }

 private:
  Value* wide(Value* value) { return builder_.cast(value, DType::I64); }
  Value* count(unsigned number) { return builder_.integer(DType::I32, number); }

  // The fetch's state goes on to the value after the last iteration.
  Values receiveFetchState(Block* block) {
    Values state;
    for (const auto [old, next] : llvm::zip(llvm::drop_begin(body_.arguments), body_.yields))
      state.push_back(builder_.addArgument(block, old->type, Facts::join(old->facts, next->facts)));
    return state;
  }

  // Fetches for the iteration that is `distance` after `index`, if there is one.
  Values fetchAhead(Value* index, Value* distance, const Values& state) {
    Value* step = loop_.operands[2];
    Value* stop = wide(loop_.operands[1]);
    Value* ahead = builder_.binary(Opcode::Add, wide(index),
                                   builder_.binary(Opcode::Mul, wide(distance), wide(step)));
    Value* zero = zeroOf(builder_, step->type);
    const auto bothLess = [&](Value* a, Value* b, Value* c, Value* d) {
      Value* first = builder_.binary(Opcode::Lt, a, b);
      return builder_.binary(Opcode::And, first, builder_.binary(Opcode::Lt, c, d));
    };
    Value* rises = bothLess(zero, step, ahead, stop);
    Value* isInRange = builder_.binary(Opcode::Or, rises, bothLess(step, zero, stop, ahead));

    const auto keeps = [&](const Op& op) { return fetch_.ops.contains(&op) || !hasEffects(op); };
    Copier copier(builder_, keeps);
    Block* then = builder_.beginBlock();
    Value* own =
        builder_.binary(Opcode::Add, index,
                        builder_.binary(Opcode::Mul, builder_.cast(distance, step->type), step));
    Values arguments = {builder_.assume(own, body_.arguments[0]->facts)};
    llvm::append_range(arguments, state);
    then->yields = copier.inlineBlock(body_, arguments);
    for (const auto [yield, old, isFetched] : llvm::zip(then->yields, state, fetch_.carries))
      if (!isFetched) yield = old;
    builder_.endBlock();

    // Empty groups keep the count that the waits rely on.
    Block* otherwise = builder_.beginBlock();
    for (const Op* commit : fetch_.commits) copier.copy(*commit);
    otherwise->yields.assign(state);
    builder_.endBlock();
    builder_.span = loop_.span;
    return Values(builder_.ifOp(isInRange, then, otherwise));
  }

  Values prologue(llvm::ArrayRef<Value*> initial) {
    Block* block = builder_.beginBlock();
    Value* distance = builder_.addArgument(block, DType::I32,
                                           Builder::indexFacts(count(0), count(stages_), count(1)));
    block->yields = fetchAhead(loop_.operands[0], distance, receiveFetchState(block));
    builder_.endBlock();
    return Values(builder_.forOp(count(0), count(stages_), count(1), initial, {}, block));
  }

  Values mainLoop(llvm::ArrayRef<Value*> initial) {
    Block* block = builder_.beginBlock();
    const auto receive = [&](const Value* old) {
      return builder_.addArgument(block, old->type, old->facts);
    };
    Values own = {receive(body_.arguments[0])};
    const Values state = receiveFetchState(block);
    for (const Value* old : llvm::drop_begin(body_.arguments)) own.push_back(receive(old));

    const auto keeps = [&](const Op& op) {
      return !fetch_.ops.contains(&op) || fetch_.repeated.contains(&op);
    };
    Copier rest(builder_, keeps);
    rest.set(body_.arguments, own);
    if (!fetch_.after) block->yields = fetchAhead(own[0], count(stages_), state);
    unsigned iterationsAhead = fetch_.after ? stages_ - 1 : stages_;
    for (Op* op : body_.ops) {
      allowNewerGroups(*op, iterationsAhead);
      rest.copy(*op);
      if (op != fetch_.after) continue;
      block->yields = fetchAhead(own[0], count(stages_), state);
      ++iterationsAhead;
    }
    llvm::append_range(block->yields, rest.get(body_.yields));
    builder_.endBlock();
    builder_.span = loop_.span;
    return Values(builder_.forOp(loop_.operands[0], loop_.operands[1], loop_.operands[2], initial,
                                 loop_.get<LoopHints>(), block));
  }

  // A wait for groups of copies need not wait for those of later iterations.
  void allowNewerGroups(Op& op, unsigned iterations) const {
    for (const Block* block : op.blocks)
      for (Op* inner : block->ops) allowNewerGroups(*inner, iterations);
    if (!awaitsGroups(op)) return;
    for (auto& [name, attribute] : std::get<Intrinsic>(op.payload).attributes)
      if (auto* pending = std::get_if<int64_t>(&attribute))
        *pending += static_cast<int64_t>(iterations * fetch_.commits.size());
  }

  Builder& builder_;
  const Op& loop_;
  const Block& body_;
  const Fetch& fetch_;
  unsigned stages_;
};

// Builds the pipelined loop, unless it cannot be.
std::optional<Values> pipeline(Builder& builder, Op& loop, FinishWarnings& warnings) {
  unsigned stages = std::exchange(std::get<LoopHints>(loop.payload).prefetchStages, 0);
  try {
    const Fetch fetch = findFetch(loop);
    // One buffer is in use, and another may still be in a slower thread.
    const unsigned busy = fetch.freesAtOnce ? 1 : 2;
    const auto buffers = bufferCount(builder, loop, fetch, stages + busy - 1);
    if (buffers && *buffers <= busy)
      throw Obstacle{fetch.copies[0]->span, "this copy has no spare buffer to fill ahead"};
    if (fetch.earlierUse)
      throw Obstacle{fetch.earlierUse->span,
                     "its first copies could overtake this use of shared memory in another thread; "
                     "put the loop's barrier before the loop too"};
    if (buffers) {
      warnings.push_back(
          {loop.span,
           fmt::format("this loop prefetches only {} of its {} stages, since it has {} buffers{}",
                       *buffers - busy, stages, *buffers,
                       fetch.freesAtOnce ? "" : " and no barrier that frees them"),
           "not-pipelined"});
      stages = *buffers - busy;
    }
    builder.span = loop.span;
    return Pipeliner(builder, loop, fetch, stages).run();
  } catch (const Obstacle& obstacle) {
    warnings.push_back(
        {obstacle.span,
         fmt::format("a loop with `prefetch_stages` is not pipelined: {}", obstacle.reason),
         "not-pipelined"});
    return std::nullopt;
  }
}

}  // namespace

bool pipelineLoops(Module& module, Block& block, FinishWarnings& warnings) {
  bool hasAny = false;
  for (size_t position = 0; position < block.ops.size(); ++position) {
    Op& op = *block.ops[position];
    for (Block* inner : op.blocks) hasAny |= pipelineLoops(module, *inner, warnings);
    if (op.opcode != Opcode::For || op.get<LoopHints>().prefetchStages == 0) continue;
    hasAny = true;
    // The new ops go at the block's end, and then take the loop's place.
    const auto oldCount = static_cast<ptrdiff_t>(block.ops.size());
    Builder builder(module);
    builder.resumeBlock(&block);
    const std::optional<Values> results = pipeline(builder, op, warnings);
    builder.endBlock();
    if (!results) continue;
    const auto place = block.ops.begin() + static_cast<ptrdiff_t>(position);
    block.ops.erase(std::rotate(place, block.ops.begin() + oldCount, block.ops.end()));
    replaceUses(block, [&](Value* value) {
      if (value->op != &op) return value;
      return (*results)[llvm::find(op.results, value) - op.results.begin()];
    });
  }
  return hasAny;
}

}  // namespace cutec::ir
