#include "sema/ir/replay.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/ir/copier.h"
#include "sema/ir/dead_code.h"
#include "sema/ir/facts.h"
#include "sema/ir/finish.h"
#include "sema/ir/loops.h"
#include "sema/ir/rebuild.h"
#include "sema/ir/slot_instances.h"
#include "sema/ir/slots.h"

namespace cutec::ir {
namespace {

constexpr size_t opLimit = 2'000'000;
// Bounds the time that goes on ops and iterations that fold away.
constexpr size_t stepLimit = 10 * opLimit;
// A round is needed for each register tensor that is indexed by what another one holds.
constexpr int roundLimit = 8;
// A `while` that is longer stays a loop from there on.
constexpr int peelLimit = 256;

// What a replay adds checks for. Lanes come first, before folding hides an index. Slots come last,
// when only the accesses that stay in memory are left.
enum class Guards : uint8_t { None, Lanes, Slots };

using Cells = llvm::ArrayRef<Slots::Cell>;

// One pass over a function's ops, which maps each old value to a new one. A new region carries the
// old region's values, and then the cells of promoted slots that it writes.
class Replay {
 public:
  Replay(Module& module, Function& function, CheckedHandler handleChecked, Guards guards)
      : function_(function),
        builder_(module),
        slots_(function, builder_),
        toUnroll_(loopsToUnroll(function)),
        handleChecked_(handleChecked),
        guards_(guards),
        firstOp_(module.ops.size()) {}

  bool hasWork() const {
    return slots_.any() || llvm::any_of(toUnroll_, [&](const Op* loop) {
             return loop->opcode == Opcode::For && constantTrips(loop->operands, function_);
           });
  }

  void run() {
    const std::vector<Op*> ops = std::exchange(function_.body->ops, {});
    builder_.resumeBlock(function_.body);
    for (const Op* op : ops) replay(*op);
    builder_.endBlock();
  }

 private:
  Value* get(Value* old) const {
    Value* mapped = values_.lookup(old);
    return mapped ? mapped : old;
  }
  Values get(llvm::ArrayRef<Value*> olds) const {
    Values mapped;
    for (Value* old : olds) mapped.push_back(get(old));
    return mapped;
  }
  void set(llvm::ArrayRef<Value*> olds, llvm::ArrayRef<Value*> news) {
    for (auto [old, value] : llvm::zip_equal(olds, news)) values_[old] = value;
  }

  void standAt(const Op& op) {
    builder_.span = op.span;
    builder_.origin = op.origin;
  }

  void countSteps(const Op& op, uint64_t steps) {
    steps_ += std::min<uint64_t>(steps, stepLimit + 1);
    if (steps_ <= stepLimit && builder_.module().ops.size() - firstOp_ <= opLimit) return;
    if (!outermostUnrolled_) {
      throw FinishError{op.span,
                        fmt::format("`{}` has more than {} operations", function_.name, opLimit)};
    }
    const char* reason = asksForUnrolling(*outermostUnrolled_)
                             ? ""
                             : "; it must be unrolled because it indexes a register tensor";
    throw FinishError{
        outermostUnrolled_->span,
        fmt::format("this loop unrolls to more than {} operations{}", opLimit, reason)};
  }

  void replay(const Block& block) {
    for (const Op* op : block.ops) replay(*op);
  }

  void replay(const Op& op) {
    countSteps(op, 1);
    standAt(op);
    if (op.opcode == Opcode::If) return replayIf(op);
    if (op.opcode == Opcode::For) return replayFor(op);
    if (op.opcode == Opcode::While) return replayWhile(op);
    if (replaySlotAccess(op)) return;

    const Values operands = get(op.operands);
    if (guards_ == Guards::Lanes && op.opcode == Opcode::Extract)
      checkLane(operands[0], operands[1]);
    if (guards_ == Guards::Slots && guardAccess(op, operands)) return;
    Values results = function_.isKernel ? rebuild(builder_, op, operands)
                                        : rebuildAsScalars(builder_, op, operands);
    if (op.overflow == Overflow::Checked && handleChecked_) {
      const Value* result = results[0];
      if (result->op && result->op->overflow == Overflow::Checked &&
          result->block->function == &function_) {
        results[0] = handleChecked_(builder_, results[0]);
      }
    }
    set(op.results, results);
  }

  // Whether an I64 lies from 0 to `last`.
  Value* isWithin(Value* position, Wide last) {
    Value* starts = builder_.binary(Opcode::Le, builder_.integer(DType::I64, 0), position);
    Value* ends = builder_.binary(Opcode::Le, position, builder_.integer(DType::I64, last));
    return builder_.binary(Opcode::And, starts, ends);
  }

  void checkLane(const Value* vector, Value* index) {
    const uint32_t lanes = vector->type.lanes;
    if (index->facts.min >= 0 && index->facts.max < lanes) return;
    Value* lane = builder_.cast(index, DType::I64);
    std::ignore =
        builder_.add(Opcode::Check, {isWithin(lane, lanes - 1), lane}, {},
                     fmt::format("the index {{}} is outside a value of {} elements", lanes));
  }

  // Checks that a load or store lies within its slot. Returns whether the check takes its place,
  // as it does for one that cannot lie there but may never run.
  bool guardAccess(const Op& op, llvm::ArrayRef<Value*> operands) {
    const bool reads = op.opcode == Opcode::Load;
    if (!reads && op.opcode != Opcode::Store) return false;
    llvm::SmallVector<const Op*> steps;
    const Op* slot = operands[0]->op;
    for (; slot && slot->opcode != Opcode::StackSlot; slot = slot->operands[0]->op) {
      if (slot->opcode == Opcode::Offset)
        steps.push_back(slot);
      else if (slot->opcode != Opcode::Assume && slot->opcode != Opcode::Cast)
        return false;
    }
    if (!slot) return false;
    Value* position = builder_.integer(DType::I64, 0);
    for (const Op* step : steps) {
      Value* distance = builder_.binary(Opcode::Mul, builder_.cast(step->operands[1], DType::I64),
                                        builder_.integer(DType::I64, step->get<int64_t>()));
      position = builder_.binary(Opcode::Add, position, distance);
    }
    const Type type = reads ? op.results[0]->type : operands[1]->type;
    const Wide size = byteWidth(type.element) * std::max(type.lanes, 1U);
    const uint64_t bytes = slot->get<Allocation>().bytes;
    Value* isInside = isWithin(position, bytes - size);
    const bool strays = isInside->isConstant() && !isInside->bits;
    // One that is sure to run is refused, and the host checks its own accesses as it makes them.
    if (strays ? !mayNotRun_ : !function_.isKernel) return false;
    std::ignore =
        builder_.add(Opcode::Check, {isInside, position}, {},
                     fmt::format("this {} {} bytes at byte {{}} of a register tensor that has {}",
                                 reads ? "reads" : "writes", size, bytes));
    if (strays && reads) values_[op.results[0]] = zeroOf(builder_, type);
    return strays;
  }

  // Returns whether the op concerns a promoted slot.
  bool replaySlotAccess(const Op& op) {
    const bool isSlot = op.opcode == Opcode::StackSlot;
    if (!isSlot && op.operands.empty()) return false;
    const Value* pointer = isSlot ? op.results[0] : op.operands[0];
    if (!slots_.owns(pointer)) return false;
    if (isSlot) {
      slots_.clear(pointer);
    } else if (op.opcode == Opcode::Load) {
      values_[op.results[0]] = slots_.read(slots_.cell(pointer, op.results[0]->type));
    } else if (op.opcode == Opcode::Store) {
      slots_.write(slots_.cell(pointer, op.operands[1]->type), get(op.operands[1]));
    }
    return true;
  }

  bool splits(Type type) const { return type.isVector() && !function_.isKernel; }

  // What a region is handed, or hands on, at this point.
  Values collect(llvm::ArrayRef<Value*> olds, Cells cells) {
    Values carried;
    const auto append = [&](Value* value) {
      if (splits(value->type)) return appendScalars(builder_, value, carried);
      carried.push_back(value);
    };
    for (Value* old : olds) append(get(old));
    for (const Slots::Cell& cell : cells) append(slots_.read(cell));
    return carried;
  }

  // The inverse of `collect`.
  void distribute(llvm::ArrayRef<Value*> carried, llvm::ArrayRef<Value*> olds, Cells cells) {
    const auto take = [&](Type type) {
      if (!splits(type)) return carried.consume_front();
      Value* vector = builder_.concat(carried.take_front(type.lanes));
      carried = carried.drop_front(type.lanes);
      return vector;
    };
    for (const Value* old : olds) values_[old] = take(old->type);
    for (const Slots::Cell& cell : cells) slots_.write(cell, take(cell.type));
  }

  // Gives the open block an argument for each of `incoming`, which `collect` made.
  void receive(llvm::ArrayRef<Value*> incoming, llvm::ArrayRef<Value*> olds, Cells cells,
               llvm::function_ref<Facts(size_t position, const Value* incoming)> factsOf) {
    Values arguments;
    const auto add = [&](std::optional<Facts> facts) {
      const Type type = incoming[arguments.size()]->type;
      arguments.push_back(argument(type, facts.value_or(Facts::of(type))));
    };
    for (const auto [position, old] : llvm::enumerate(olds)) {
      if (!splits(old->type)) add(factsOf(position, incoming[arguments.size()]));
      for (uint32_t lane = 0; splits(old->type) && lane < old->type.lanes; ++lane) add({});
    }
    while (arguments.size() < incoming.size()) add({});
    distribute(arguments, olds, cells);
  }

  Value* argument(Type type, const Facts& facts) {
    Value* value = builder_.addArgument(builder_.block(), type, facts);
    const bool isKnown = hasRange(type) && value->facts.min == value->facts.max;
    return isKnown ? builder_.integer(type.element, value->facts.min) : value;
  }

  // Replays `old` into the open block, and ends that.
  Block* finishBlock(const Op& region, const Block& old, Cells cells) {
    replay(old);
    standAt(region);
    builder_.block()->yields = collect(old.yields, cells);
    return builder_.endBlock();
  }

  void replayIf(const Op& op) {
    Value* condition = get(op.operands[0]);
    if (condition->isConstant()) {
      const Block& taken = *op.blocks[condition->bits ? 0 : 1];
      replay(taken);
      return set(op.results, get(taken.yields));
    }
    const llvm::SaveAndRestore inBranch(mayNotRun_, true);
    const Cells cells = slots_.writtenBy(op);
    const std::vector<Slots::Piece> before = slots_.save(cells);
    builder_.beginBlock();
    Block* then = finishBlock(op, *op.blocks[0], cells);
    slots_.restore(cells, before);
    builder_.beginBlock();
    Block* otherwise = finishBlock(op, *op.blocks[1], cells);
    distribute(builder_.ifOp(condition, then, otherwise), op.results, cells);
  }

  void replayFor(const Op& op) {
    const Values bounds = get(llvm::ArrayRef(op.operands).take_front(3));
    const auto trips = constantTrips(bounds, function_);
    if (trips && (trips->count <= 1 || toUnroll_.contains(&op))) return unroll(op, *trips);

    const llvm::SaveAndRestore inLoop(mayNotRun_, mayNotRun_ || !trips);
    const Block& old = *op.blocks[0];
    const Value* index = old.arguments[0];
    const Cells cells = slots_.writtenBy(op);
    const Values initial = collect(llvm::ArrayRef(op.operands).drop_front(3), cells);
    builder_.beginBlock();
    const Facts visited = Builder::indexFacts(bounds[0], bounds[1], bounds[2]);
    values_[index] = argument(index->type, refine(index->type, visited, index->facts));
    receive(initial, llvm::ArrayRef(old.arguments).drop_front(), cells,
            [&](size_t position, const Value* first) {
              return carriedFacts(op, position, bounds, first);
            });
    Block* body = finishBlock(op, old, cells);
    distribute(builder_.forOp(bounds[0], bounds[1], bounds[2], initial, op.get<LoopHints>(), body),
               op.results, cells);
  }

  void unroll(const Op& op, const Trips& trips) {
    const bool isOutermost = !outermostUnrolled_ && trips.count > 1;
    const llvm::SaveAndRestore blamed(outermostUnrolled_, isOutermost ? &op : outermostUnrolled_);
    countSteps(op, trips.count);
    const Block& body = *op.blocks[0];
    const Value* index = body.arguments[0];
    Values carried = get(llvm::ArrayRef(op.operands).drop_front(3));
    for (uint64_t trip = 0; trip < trips.count; ++trip) {
      standAt(op);
      Value* number = builder_.integer(index->type.element, trips.first + trips.step * trip);
      values_[index] =
          trips.base ? builder_.binary(Opcode::Add, trips.base, number, Overflow::Never) : number;
      set(llvm::ArrayRef(body.arguments).drop_front(), carried);
      replay(body);
      carried = get(body.yields);
    }
    set(op.results, carried);
  }

  // Unrolls a While for as long as its test folds. Returns whether that is all of it; if not, the
  // test's arguments stand for what the rest starts from.
  bool peel(const Op& op) {
    const Block& test = *op.blocks[0];
    const Block& body = *op.blocks[1];
    set(test.arguments, get(op.operands));
    const auto mayRepeat = [](const Op* inner) {
      return inner->opcode == Opcode::Check || !hasEffects(*inner);
    };
    if (!toUnroll_.contains(&op)) return false;
    // The test may hold the loop's work too. That is replayed only once a counter has decided.
    const auto head = llvm::ArrayRef(test.ops).take_while(mayRepeat);
    const auto work = llvm::ArrayRef(test.ops).drop_front(head.size());
    const Op* decider = test.yields[0]->op;
    if (!work.empty() && (!llvm::is_contained(head, decider) || decider->opcode == Opcode::Not))
      return false;
    const llvm::SaveAndRestore blamed(outermostUnrolled_,
                                      outermostUnrolled_ ? outermostUnrolled_ : &op);
    for (int trip = 0; work.empty() || trip < peelLimit; ++trip) {
      countSteps(op, 1);
      for (const Op* inner : head) replay(*inner);
      const Value* condition = get(test.yields[0]);
      if (!condition->isConstant()) return false;
      for (const Op* inner : work) replay(*inner);
      set(condition->bits ? llvm::ArrayRef(body.arguments) : llvm::ArrayRef(op.results),
          get(llvm::ArrayRef(test.yields).drop_front()));
      if (!condition->bits) return true;
      replay(body);
      set(test.arguments, get(body.yields));
    }
    return false;
  }

  void replayWhile(const Op& op) {
    if (peel(op)) return;
    standAt(op);
    const llvm::SaveAndRestore inLoop(mayNotRun_, true);
    const Block& oldTest = *op.blocks[0];
    const Block& oldBody = *op.blocks[1];
    const Cells cells = slots_.writtenBy(op);
    const Values initial = collect(oldTest.arguments, cells);

    builder_.beginBlock();
    receive(initial, oldTest.arguments, cells, [&](size_t position, const Value* first) {
      return refine(first->type, oldTest.arguments[position]->facts,
                    Facts::join(first->facts, oldBody.yields[position]->facts));
    });
    Block* test = finishBlock(op, oldTest, cells);

    builder_.beginBlock();
    receive(llvm::ArrayRef(test->yields).drop_front(), oldBody.arguments, cells,
            [&](size_t position, const Value* state) {
              return refine(state->type, state->facts, oldBody.arguments[position]->facts);
            });
    Block* body = finishBlock(op, oldBody, cells);
    distribute(builder_.whileOp(initial, test, body), op.results, cells);
  }

  Function& function_;
  Builder builder_;
  Slots slots_;
  llvm::DenseSet<const Op*> toUnroll_;
  CheckedHandler handleChecked_;
  Guards guards_;
  // Whether a run-time condition decides if the open block runs.
  bool mayNotRun_ = false;
  ValueTable<Value*> values_;
  size_t firstOp_;
  size_t steps_ = 0;
  const Op* outermostUnrolled_ = nullptr;
};

void replayRounds(Module& module, Function& function, FinishWarnings& warnings,
                  CheckedHandler handleChecked, Guards guards) {
  for (int round = 0; round < roundLimit; ++round) {
    Replay replay(module, function, handleChecked, round == 0 ? guards : Guards::None);
    if (round > 0 && !replay.hasWork()) break;
    replay.run();
    dropStrayCopies(function, warnings);
    removeDeadCode(function);
  }
}

}  // namespace

void optimise(Module& module, Function& function, FinishWarnings& warnings,
              CheckedHandler handleChecked) {
  removeDeadCode(function);
  refuseAlwaysStray(function);
  replayRounds(module, function, warnings, handleChecked, Guards::Lanes);
  bool hasSlots = false;
  walk(*function.body, [&](const Op& op) { hasSlots |= op.opcode == Opcode::StackSlot; });
  if (hasSlots) replayRounds(module, function, warnings, handleChecked, Guards::Slots);
  refuseStrayAccesses(function);
  separateSlotInstances(module, function);
}

}  // namespace cutec::ir
