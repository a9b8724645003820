// What passes between an entry and its kernels: shared memory, checks and parameters.
#include "sema/ir/finish.h"

#include <cutec/tensor_map.h>
#include <fmt/args.h>
#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Support/MathExtras.h>

#include "sema/ir/dead_code.h"
#include "sema/ir/dependencies.h"
#include "sema/ir/facts.h"
#include "sema/ir/host_tensors.h"
#include "sema/ir/kernel_maps.h"
#include "sema/ir/loops.h"
#include "sema/ir/pairs.h"
#include "sema/ir/prefetch.h"
#include "sema/ir/read_only.h"
#include "sema/ir/rebuild.h"
#include "sema/ir/replay.h"
#include "sema/ir/value_table.h"

namespace cutec::ir {
namespace {

constexpr uint64_t sharedBaseAlignment = 1024;
constexpr uint64_t sharedLimit = INT32_MAX;
constexpr uint64_t parameterLimit = 32764;

bool isTensorMap(const Value* value) { return value->op && value->op->opcode == Opcode::TensorMap; }

// Such as "batch.x". Empty if the value is no part of these parameters.
std::string nameAmong(llvm::ArrayRef<Parameter> parameters, const Value* leaf) {
  for (const Parameter& parameter : parameters) {
    if (llvm::is_contained(parameter.leaves, leaf)) return parameter.name;
    if (const std::string field = nameAmong(parameter.fields, leaf); !field.empty())
      return fmt::format("{}.{}", parameter.name, field);
  }
  return "";
}

// The entry's argument that an address or a tensor map is made from.
std::string argumentNameOf(const Value* address) {
  while (address->op && address->op->blocks.empty() && !address->op->operands.empty())
    address = address->op->operands[0];
  return address->isConstant() ? "" : nameAmong(address->block->function->parameters, address);
}

// Returns where the allocation ends.
uint64_t place(Op& op, uint64_t start, uint64_t capacity) {
  auto& allocation = std::get<Allocation>(op.payload);
  if (allocation.alignment > sharedBaseAlignment) {
    throw FinishError{op.span,
                      fmt::format("shared memory can be aligned to at most {} bytes, not {}",
                                  sharedBaseAlignment, allocation.alignment)};
  }
  allocation.offset = llvm::alignTo(start, allocation.alignment);
  op.results[0]->facts = alignedTo(allocation.offset | sharedBaseAlignment);
  const uint64_t end = llvm::SaturatingAdd(allocation.offset, allocation.bytes);
  if (end > capacity) {
    throw FinishError{
        op.span,
        fmt::format(
            "with this, the kernel needs {} bytes of shared memory, but a block can have only {}",
            end, capacity)};
  }
  return end;
}

// Places the block's allocations of one area from `start` on, and returns where they end.
uint64_t placeArea(const Block& block, Allocation::Area area, uint64_t start, uint64_t capacity) {
  for (Op* op : block.ops) {
    if (op->opcode == Opcode::Shared && op->get<Allocation>().area == area)
      start = place(*op, start, capacity);
    const bool overlaps = op->opcode == Opcode::If && block.function->armsShareMemory;
    const uint64_t before = start;
    for (const Block* inner : op->blocks)
      start = std::max(start, placeArea(*inner, area, overlaps ? before : start, capacity));
  }
  return start;
}

// This comes before any unrolling or folding, so the layout is the one that the source shows.
void placeAllShared(Function& kernel, uint64_t capacity) {
  uint64_t dynamicAlignment = 1;
  std::vector<Op*> bases;
  walk(*kernel.body, [&](Op& op) {
    if (op.opcode != Opcode::Shared || op.get<Allocation>().area == Allocation::Static) return;
    dynamicAlignment = std::max(dynamicAlignment, op.get<Allocation>().alignment);
    if (op.get<Allocation>().area == Allocation::DynamicBase) bases.push_back(&op);
  });
  const uint64_t start = llvm::alignTo(placeArea(*kernel.body, Allocation::Static, 0, capacity),
                                       std::min(dynamicAlignment, sharedBaseAlignment));
  for (Op* op : bases) place(*op, start, capacity);
  kernel.dynamicSharedOffset = start;
  kernel.sharedBytes = placeArea(*kernel.body, Allocation::Dynamic, start, capacity);
}

bool isSureToRun(const Op& region, const Function& kernel) {
  return region.opcode == Opcode::For && constantTrips(region.operands, kernel);
}

// A Check whose message starts so is only ever for the simulator, which goes on after it.
bool isBindingCheck(const Op& op) {
  return op.opcode == Opcode::Check && !op.get<std::string>().starts_with("warning: ");
}

// One that may never run is left to the header or the simulator.
void refuseFailedChecks(const Block& block) {
  for (const Op* op : block.ops) {
    if (isSureToRun(*op, *block.function)) refuseFailedChecks(*op->blocks[0]);
    if (!isBindingCheck(*op) || !op->operands[0]->isConstant()) continue;
    fmt::dynamic_format_arg_store<fmt::format_context> shown;
    for (const Value* value : llvm::drop_begin(op->operands))
      shown.push_back(value->isConstant() ? fmt::to_string(Builder::integerOf(value)) : "?");
    throw FinishError{op->span, fmt::vformat(op->get<std::string>(), shown), "invalid-argument"};
  }
}

// Finishes a kernel while `host` stands just before its Launch.
class KernelFinisher {
 public:
  KernelFinisher(Builder& host, Op& launch)
      : host_(host), launch_(launch), kernel_(*launch.get<Launch>().kernel) {}

  void run(FinishWarnings& warnings) {
    placeAllShared(kernel_, sharedLimit);
    hoistChecks(*kernel_.body);
    moveTensorMaps(host_, kernel_);
    optimise(host_.module(), kernel_, warnings,
             [this](Builder& device, Value* result) { return moveCheck(device, result); });
    if (pipelineLoops(host_.module(), *kernel_.body, warnings))
      optimise(host_.module(), kernel_, warnings);
    if (joinPairs(host_.module(), *kernel_.body)) removeDeadCode(kernel_);
    refuseFailedChecks(*kernel_.body);
    isOptimised_ = true;
    // Unrolling can leave a check with only the entry's values.
    if (hoistChecks(*kernel_.body)) removeDeadCode(kernel_);
    host_.span = launch_.span;
    passParameters();

    const auto bytes = [&](uint64_t count) { return host_.constant(DType::I64, count); };
    Value*& asked = launch_.operands[Launch::sharedBytes];
    const uint64_t offset = kernel_.dynamicSharedOffset;
    asked = host_.binary(Opcode::Max, asked, bytes(kernel_.sharedBytes - offset));
    asked = host_.binary(Opcode::Add, asked, bytes(offset));
  }

 private:
  bool isOwn(const Value* value) const {
    return !value->isConstant() && value->block->function == &kernel_;
  }

  // A block of the kernel, and the region that it belongs to.
  struct Scope {
    const Op* region;
    const Block* block;
  };

  // Returns whether it removed any.
  bool hoistChecks(Block& block) {
    bool removed = false;
    llvm::SmallPtrSet<const Value*, 8> checked;
    const auto leaves = [&](const Op* op) {
      for (Block* inner : op->blocks) {
        scopes_.push_back({op, inner});
        removed |= hoistChecks(*inner);
        scopes_.pop_back();
      }
      return isBindingCheck(*op) && (!checked.insert(op->operands[0]).second || hoist(*op));
    };
    const size_t count = std::erase_if(block.ops, leaves);
    return removed || count != 0;
  }

  bool hoist(const Op& check) {
    // It is an error unless it is in dead code, which only folding shows.
    if (check.operands[0]->isConstant() && !isOptimised_) return false;
    Values operands;
    for (Value* operand : check.operands)
      if (!operands.emplace_back(onHost(operand, 0))) return false;
    if (hoisted_.contains(operands[0])) return true;
    if (!llvm::all_of(scopes_, [&](Scope scope) { return mayLeave(*scope.region); })) return false;
    Value* reached = mayReachScope();
    host_.span = check.span;
    if (scopes_.empty()) hoisted_.insert(operands[0]);
    operands[0] = host_.binary(Opcode::Or, operands[0], host_.unary(Opcode::Not, reached));
    if (scopes_.empty() || hoisted_.insert(operands[0]).second)
      std::ignore = host_.add(Opcode::Check, operands, {}, check.payload);
    return true;
  }

  // Whether the entry may make a check from inside the region. It takes it that some thread passes
  // a test of its index, but not for the bounds that optimising adds, which such tests often guard.
  bool mayLeave(const Op& region) {
    const auto inputs = Dependencies::inputsOf(region);
    if (!isOptimised_) return !dependsOnMemory(inputs);
    if (isSureToRun(region, kernel_)) return true;
    if (region.opcode == Opcode::While) return false;
    return (region.opcode == Opcode::If || inputs[2]->facts.min > 0) &&
           llvm::all_of(inputs, [&](Value* input) { return onHost(input, 0); });
  }

  bool dependsOnMemory(llvm::ArrayRef<Value*> values) {
    if (!reads_) {
      reads_.emplace();
      walk(*kernel_.body, [&](const Op& op) {
        if (op.blocks.empty() && !op.results.empty() && effectsOf(op).any(Effects::Reads))
          reads_->push_back(op.results[0]);
      });
    }
    return llvm::any_of(values, [&](Value* value) {
      const auto [known, isNew] = fromMemory_.try_emplace(value);
      if (!isNew) return known->second;
      if (!sources_) sources_.emplace(kernel_, [](const Op&) { return true; });
      sources_->add(value);
      known->second =
          llvm::any_of(*reads_, [&](const Value* read) { return sources_->contains(read); });
      if (known->second) sources_.reset();
      return known->second;
    });
  }

  // False if the entry can tell that no thread runs the innermost scope.
  Value* mayReachScope() {
    Value* reached = host_.boolean(true);
    const auto needs = [&](Value* condition) {
      reached = host_.binary(Opcode::And, reached, condition);
    };
    for (Value* blocks : llvm::ArrayRef(launch_.operands).slice(Launch::grid, 3))
      needs(host_.binary(Opcode::Ne, blocks, host_.constant(DType::I64, 0)));
    for (const auto [region, block] : scopes_) {
      if (region->opcode == Opcode::If)
        needs(mayEqual(region->operands[0], block == region->blocks[0]));
      if (region->opcode != Opcode::For || region->operands[2]->facts.min < 0) continue;
      Value* start = onHost(region->operands[0], 0);
      Value* stop = onHost(region->operands[1], 0);
      if (start && stop) needs(host_.binary(Opcode::Lt, start, stop));
    }
    return reached;
  }

  // False if the entry can tell that in no thread does the condition have this value.
  Value* mayEqual(Value* condition, bool wanted, int depth = 6) {
    if (Value* known = onHost(condition, 0))
      return wanted ? known : host_.unary(Opcode::Not, known);
    const Op* op = condition->op;
    if (!op || depth == 0) return host_.boolean(true);
    const auto combine = [&](Opcode opcode, Value* a, bool aWanted, Value* b) {
      Value* first = mayEqual(a, aWanted, depth - 1);
      return host_.binary(opcode, first, mayEqual(b, wanted, depth - 1));
    };
    const auto choose = [&](Value* then, Value* otherwise) {
      Value* first = combine(Opcode::And, op->operands[0], true, then);
      return host_.binary(Opcode::Or, first,
                          combine(Opcode::And, op->operands[0], false, otherwise));
    };
    switch (op->opcode) {
      case Opcode::Not: return mayEqual(op->operands[0], !wanted, depth - 1);
      case Opcode::And:
      case Opcode::Or: {
        const bool needsBoth = wanted == (op->opcode == Opcode::And);
        return combine(needsBoth ? Opcode::And : Opcode::Or, op->operands[0], wanted,
                       op->operands[1]);
      }
      case Opcode::Select: return choose(op->operands[1], op->operands[2]);
      case Opcode::If: {
        const auto i = llvm::find(op->results, condition) - op->results.begin();
        return choose(op->blocks[0]->yields[i], op->blocks[1]->yields[i]);
      }
      default: return host_.boolean(true);
    }
  }

  Value* moveCheck(Builder& device, Value* result) {
    if (Value* moved = onHost(result, 0)) return device.assume(moved, result->facts);
    const Op& op = *result->op;
    return rebuildArithmetic(device, op, op.operands, result->type, Overflow::Wrap);
  }

  // The same integer, computed by the entry; or null if the entry cannot.
  Value* onHost(Value* value, int depth) {
    constexpr int depthLimit = 500;
    if (!hasRange(value->type)) return nullptr;
    if (!isOwn(value)) return value;
    if (!value->op || !isLaneWise(value->op->opcode) || depth > depthLimit) return nullptr;
    std::optional<Value*>& known = onHost_[value];
    if (!known) known = rebuildOnHost(*value->op, depth);
    return *known;
  }

  // The op may lie under a branch of the kernel, so the entry takes nothing on trust.
  Value* rebuildOnHost(const Op& op, int depth) {
    Values operands;
    for (Value* operand : op.operands) {
      if (!operands.emplace_back(onHost(operand, depth + 1))) return nullptr;
    }
    if (op.opcode == Opcode::Assume) return operands[0];
    if (isDivision(op.opcode) && mayBeZero(operands[1])) return nullptr;
    host_.span = op.span;
    return rebuildArithmetic(host_, op, operands, op.results[0]->type,
                             op.overflow == Overflow::Checked ? op.overflow : Overflow::Wrap);
  }

  void passParameters() {
    Block& body = *kernel_.body;
    // The vectors that are put together from parameters go before these ops.
    Block rest{.ops = std::exchange(body.ops, {})};
    Builder device(host_.module());
    device.span = kernel_.span;
    device.resumeBlock(&body);
    ValueTable<Value*> passed;
    replaceUses(rest, [&](Value* value) {
      if (value->isConstant() || isOwn(value)) return value;
      Value*& received = passed[value];
      if (received) return received;
      received = pass(device, value);
      if (std::string name = value->type.isPointer() ? argumentNameOf(value) : ""; !name.empty())
        kernel_.argumentNames[received] = std::move(name);
      return received;
    });
    device.endBlock();
    llvm::append_range(body.ops, rest.ops);

    if (kernel_.tensorMapCount > rt::TensorMap::maxCount) {
      throw FinishError{
          launch_.span,
          fmt::format("`{}` uses {} tensor maps, but a launch passes at most {}; split the kernel",
                      kernel_.name, kernel_.tensorMapCount, rt::TensorMap::maxCount)};
    }
    uint64_t bytes = kernel_.tensorMapCount * rt::TensorMap::bytes;
    for (const Value* parameter : llvm::drop_begin(body.arguments, kernel_.tensorMapCount)) {
      const uint64_t size = byteWidth(parameter->type.element);
      bytes = llvm::alignTo(bytes, size) + size;
    }
    if (bytes > parameterLimit) {
      throw FinishError{
          launch_.span,
          fmt::format("the run-time values that `{}` uses take {} bytes, but a kernel's "
                      "parameters hold {}; pass them in a tensor",
                      kernel_.name, bytes, parameterLimit)};
    }
  }

  // Tensor maps come first, where their alignment wastes no room.
  Value* passTensorMap(Builder& device, Value* map) {
    const uint32_t position = kernel_.tensorMapCount++;
    launch_.operands.insert(launch_.operands.begin() + Launch::firstArgument + position, map);
    Value* parameter =
        device.addArgument(kernel_.body, map->type, alignedTo(rt::TensorMap::alignment));
    auto& parameters = kernel_.body->arguments;
    std::rotate(parameters.begin() + position, parameters.end() - 1, parameters.end());
    return parameter;
  }

  Value* pass(Builder& device, Value* value) {
    if (isTensorMap(value)) return passTensorMap(device, value);
    if (value->type.space == Space::Register) {
      throw FinishError{launch_.span, fmt::format("`{}` uses a register tensor that the host made; "
                                                  "pass the values that it holds",
                                                  kernel_.name)};
    }
    Values scalars;
    appendScalars(host_, value, scalars);
    for (Value*& scalar : scalars) {
      if (scalar->isConstant()) continue;
      launch_.operands.push_back(scalar);
      scalar = device.addArgument(kernel_.body, scalar->type, scalar->facts);
    }
    return value->type.isVector() ? device.concat(scalars) : scalars[0];
  }

  Builder& host_;
  Op& launch_;
  Function& kernel_;
  ValueTable<std::optional<Value*>> onHost_;
  llvm::SmallPtrSet<const Value*, 4> hoisted_;
  llvm::SmallVector<Scope> scopes_;
  bool isOptimised_ = false;
  // For `dependsOnMemory`: a set that is reused while it holds no read, all that the kernel reads,
  // and the answers so far.
  std::optional<Dependencies> sources_;
  std::optional<std::vector<const Value*>> reads_;
  llvm::DenseMap<const Value*, bool> fromMemory_;
};

void finishKernels(Builder& host, Block& block, FinishWarnings& warnings) {
  for (Op* op : std::exchange(block.ops, {})) {
    for (Block* inner : op->blocks) finishKernels(host, *inner, warnings);
    if (op->opcode == Opcode::Launch) {
      host.resumeBlock(&block);
      KernelFinisher(host, *op).run(warnings);
      host.endBlock();
    }
    block.ops.push_back(op);
  }
}

// A tensor map has no address on the host, so each launch must know which one it passes.
void checkTensorMapUses(const Function& entry) {
  const auto refuseAny = [](llvm::ArrayRef<Value*> values, const Op& user) {
    if (llvm::none_of(values, isTensorMap)) return;
    throw FinishError{user.span,
                      "host code cannot choose between TMA atoms at run time; choose the tensor "
                      "and then make the atom, or launch the kernel in each branch"};
  };
  walk(*entry.body, [&](const Op& op) {
    const auto* launch = std::get_if<Launch>(&op.payload);
    const size_t passed = launch ? Launch::firstArgument + launch->kernel->tensorMapCount : 0;
    refuseAny(llvm::ArrayRef(op.operands).drop_front(passed), op);
    for (const Block* block : op.blocks) refuseAny(block->yields, op);
  });
}

}  // namespace

std::optional<FinishError> layOutSharedMemory(Function& kernel, uint64_t capacity) {
  try {
    placeAllShared(kernel, capacity);
    return std::nullopt;
  } catch (FinishError& error) {
    return std::move(error);
  }
}

// Kernels come first, so that one launched from a loop stays one when the loop is unrolled.
std::optional<FinishError> finishEntry(Builder& builder, Function& entry,
                                       FinishWarnings* warnings) {
  FinishWarnings unwanted;
  if (!warnings) warnings = &unwanted;
  try {
    Builder host(builder.module());
    finishKernels(host, *entry.body, *warnings);
    optimise(builder.module(), entry, *warnings);
    checkTensorMapUses(entry);
    if (auto error = settleHostTensors(entry)) return error;
    return checkReadOnlyParameters(entry);
  } catch (FinishError& error) {
    return std::move(error);
  }
}

}  // namespace cutec::ir
