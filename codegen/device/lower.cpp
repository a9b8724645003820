#include "codegen/device/lower.h"

#include <cutec/tensor_map.h>
#include <mlir/Dialect/LLVMIR/LLVMAttrs.h>

#include "codegen/device/asm_chains.h"
#include "codegen/device/doors.h"
#include "codegen/device/line_table.h"
#include "codegen/device/memory.h"
#include "codegen/device/numbers.h"

namespace cutec::codegen {
namespace {

namespace LLVM = mlir::LLVM;
using ir::Opcode;
using mlir::Value;
using ValueList = llvm::SmallVector<Value>;

bool usesSharedMemory(const ir::Function& kernel) {
  bool found = false;
  ir::walk(*kernel.body, [&](const ir::Op& op) { found |= op.opcode == Opcode::Shared; });
  return found;
}

// Sema puts a `while` loop's body at the end of its test, under an If on the same condition. LLVM
// would keep both branches, and so could not rotate the loop.
bool hasGuardedBody(const ir::Op& loop) {
  const ir::Block& test = *loop.blocks[0];
  const ir::Op* last = test.ops.empty() ? nullptr : test.ops.back();
  return last && last->opcode == Opcode::If && last->operands[0] == test.yields[0] &&
         last->blocks[1]->ops.empty();
}

class KernelLowering {
 public:
  KernelLowering(Compilation& compilation, Backend& backend, mlir::Operation& module)
      : compilation_(compilation),
        backend_(backend),
        emit_(*module.getContext(), module.getRegion(0).front()),
        builder_(emit_.builder),
        printer_(emit_),
        lines_(module.getContext(), compilation) {}

  void lower(const ir::Function& kernel) {
    const mlir::OpBuilder::InsertionGuard guard(builder_);
    hasLines_ = compilation_.options.lineInfo && kernel.span;
    setsRegisterCount_ = false;
    chains_ = std::make_unique<AsmChains>(kernel);
    emit_.location = hasLines_ ? lines_.enterKernel(kernel) : builder_.getUnknownLoc();
    mlir::Operation* function = declareKernel(kernel);
    if (usesSharedMemory(kernel)) sharedBase_ = sharedBase(emit_);
    lowerBlock(*kernel.body);
    emit_.create("llvm.return", {}, {});
    setLaunchBounds(kernel, *function);
  }

 private:
  // The host passes a Bool as a byte, and every pointer as 64 bits.
  static ir::Type parameterType(ir::Type type) {
    if (type.isPointer() && bitsOf(type) < 64) return DType::U64;
    return type.element == DType::Bool ? type.withElement(DType::U8) : type;
  }

  // Null unless the facts rule out some value of the type.
  mlir::Attribute rangeOf(const ir::Value& value) {
    if (!value.type.isScalarInteger()) return {};
    const unsigned bits = bitsOf(value.type);
    const auto wrap = [&](ir::Wide bound) {
      return llvm::APInt(64, static_cast<uint64_t>(bound)).trunc(bits);
    };
    const llvm::APInt lower = wrap(value.facts.min);
    const llvm::APInt upper = wrap(value.facts.max + 1);
    if (lower == upper || value.facts.min > value.facts.max) return {};
    return LLVM::ConstantRangeAttr::get(builder_.getContext(), lower, upper);
  }

  mlir::Attribute parameterAttributes(const ir::Value& parameter, bool isTensorMap) {
    mlir::NamedAttrList attributes;
    if (isTensorMap) {
      // Without grid_constant, taking the parameter's address would copy it to local memory.
      const auto bytes = LLVM::LLVMArrayType::get(builder_.getI8Type(), rt::TensorMap::bytes);
      attributes.append("llvm.byval", mlir::TypeAttr::get(bytes));
      attributes.append("nvvm.grid_constant", builder_.getUnitAttr());
    }
    attributes.append("llvm.noundef", builder_.getUnitAttr());
    if (const mlir::Attribute range = rangeOf(parameter)) attributes.append("llvm.range", range);
    if (parameterType(parameter.type).isPointer()) {
      const auto alignment = static_cast<int64_t>(alignmentOf(parameter.facts));
      attributes.append("llvm.align", builder_.getI64IntegerAttr(alignment));
    }
    return builder_.getDictionaryAttr(attributes);
  }

  mlir::Operation* declareKernel(const ir::Function& kernel) {
    llvm::SmallVector<mlir::Type> types;
    llvm::SmallVector<mlir::Attribute> attributes;
    for (const ir::Value* parameter : kernel.body->arguments) {
      types.push_back(emit_.type(parameterType(parameter->type)));
      attributes.push_back(
          parameterAttributes(*parameter, attributes.size() < kernel.tensorMapCount));
    }
    const auto signature =
        LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(builder_.getContext()), types);
    // An access through a null pointer must fault, and not let LLVM delete the code around it.
    mlir::Operation* function =
        emit_.create("llvm.func", {}, {},
                     {{"arg_attrs", builder_.getArrayAttr(attributes)},
                      {"convergent", builder_.getUnitAttr()},
                      {"function_type", mlir::TypeAttr::get(signature)},
                      {"no_unwind", builder_.getUnitAttr()},
                      {"passthrough", builder_.getStrArrayAttr({"null_pointer_is_valid"})},
                      {"sym_name", builder_.getStringAttr(kernel.name)}},
                     /*regions=*/1);
    function->setAttr("nvvm.kernel", builder_.getUnitAttr());

    const ValueList passed = enterRegion(function->getRegion(0), types);
    emit_.enterFunction(function->getRegion(0).front());
    printer_.enterKernel();
    for (const auto [parameter, value] : llvm::zip(kernel.body->arguments, passed)) {
      const ir::Type from = parameterType(parameter->type);
      values_[parameter] = from == parameter->type ? value : cast(value, from, parameter->type);
    }
    return function;
  }

  void setLaunchBounds(const ir::Function& kernel, mlir::Operation& function) {
    // PTX forbids having both bounds.
    const auto& block = kernel.requiredBlock ? kernel.requiredBlock : kernel.maxBlock;
    if (!block) return;
    function.setAttr(kernel.requiredBlock ? "nvvm.reqntid" : "nvvm.maxntid",
                     builder_.getDenseI32ArrayAttr(llvm::to_vector_of<int32_t>(*block)));
    // ptxas ignores setmaxnreg unless the bounds fix the register count at entry.
    const uint32_t minBlocks =
        std::max<uint32_t>(kernel.minBlocksPerMultiprocessor, setsRegisterCount_ ? 1 : 0);
    if (minBlocks != 0)
      function.setAttr("nvvm.minctasm", builder_.getI32IntegerAttr(static_cast<int>(minBlocks)));
  }

  Value cast(Value value, ir::Type from, ir::Type to, ir::Overflow overflow = ir::Overflow::Wrap) {
    return lowerCast(emit_, value, from, to, overflow, compilation_.options.target);
  }

  ValueList valuesOf(llvm::ArrayRef<ir::Value*> values) {
    ValueList lowered;
    for (const ir::Value* value : values)
      lowered.push_back(value->isConstant() ? emit_.constant(*value) : values_.at(value));
    return lowered;
  }

  llvm::SmallVector<mlir::Type> typesOf(llvm::ArrayRef<ir::Value*> values) {
    llvm::SmallVector<mlir::Type> types;
    for (const ir::Value* value : values) types.push_back(emit_.type(value->type));
    return types;
  }

  // Starts the region's block, and gives its arguments.
  ValueList enterRegion(mlir::Region& region, llvm::ArrayRef<mlir::Type> types) {
    const llvm::SmallVector<mlir::Location> locations(types.size(), emit_.location);
    return ValueList(builder_.createBlock(&region, {}, types, locations)->getArguments());
  }

  void bind(llvm::ArrayRef<ir::Value*> names, Emitter::Values values) {
    for (const auto [name, value] : llvm::zip(names, values)) values_[name] = value;
  }

  // Gives what the block yields.
  ValueList lowerBlock(const ir::Block& block, Emitter::Values arguments = {}) {
    bind(block.arguments, arguments);
    lowerOps(block.ops);
    return valuesOf(block.yields);
  }

  void lowerOps(llvm::ArrayRef<ir::Op*> ops) {
    const mlir::Location outer = emit_.location;
    for (const ir::Op* original : ops) {
      const ir::Op* op = chains_->replacement(original);
      if (!op) continue;
      if (hasLines_) emit_.location = op->span ? lines_.locate(*op) : outer;
      bind(op->results, lowerOp(*op, valuesOf(op->operands)));
    }
    emit_.location = outer;
  }

  ValueList lowerOp(const ir::Op& op, Emitter::Values operands) {
    switch (op.opcode) {
      case Opcode::If: return lowerIf(op, operands[0]);
      case Opcode::For: return lowerFor(op, operands);
      case Opcode::While: return lowerWhile(op, operands);
      case Opcode::Intrinsic:
      case Opcode::Asm: return lowerDoor(op, operands);
      case Opcode::Store: lowerStore(emit_, op, operands[0], operands[1]); return {};
      case Opcode::Print: printer_.lower(op, operands); return {};
      case Opcode::Check:
        if (compilation_.options.forSimulator) printer_.lowerCheck(op, operands);
        return {};
      case Opcode::DeviceAttribute:
      case Opcode::TensorMap:
      case Opcode::Launch: return reject(op, "this runs only on the host, not in a kernel");
      default: return {lowerValue(op, operands)};
    }
  }

  Value lowerValue(const ir::Op& op, Emitter::Values operands) {
    const ir::Type type = op.results[0]->type;
    switch (op.opcode) {
      case Opcode::Select: return emit_.select(operands[0], operands[1], operands[2]);
      case Opcode::Cast: return cast(operands[0], op.operands[0]->type, type, op.overflow);
      case Opcode::Bitcast: return emit_.bitcast(operands[0], emit_.type(type));
      case Opcode::Assume:
        // Facts that hold only in some branch say nothing of a read outside it.
        if (op.operands[0]->block == op.results[0]->block) boundRead(operands[0], *op.results[0]);
        return operands[0];
      case Opcode::Concat: return emit_.concat(operands);
      case Opcode::Splat: {
        const Value one = emit_.concat(operands);
        return emit_.shuffle(one, one, llvm::SmallVector<int32_t>(type.lanes, 0));
      }
      case Opcode::Extract: return lowerExtract(op, operands[0], operands[1]);
      case Opcode::Shuffle:
        return emit_.shuffle(operands[0], operands[0],
                             llvm::to_vector_of<int32_t>(op.get<ir::Lanes>().lanes));
      case Opcode::StackSlot:
        return emit_.stackSlot(op.get<ir::Allocation>().bytes, op.get<ir::Allocation>().alignment);
      case Opcode::Shared: return lowerShared(emit_, sharedBase_, op.get<ir::Allocation>());
      case Opcode::Offset: return lowerOffset(emit_, op, operands[0], operands[1]);
      case Opcode::Load: return lowerLoad(emit_, op, operands[0]);
      default: return lowerArithmetic(emit_, op, operands);
    }
  }

  // LLVM would index a copy in local memory; selects stay in registers, and define every index.
  Value lowerExtract(const ir::Op& op, Value vector, Value index) {
    const ir::Facts& facts = op.operands[1]->facts;
    const ir::Wide lastLane = op.operands[0]->type.lanes - 1;
    const auto first = static_cast<uint32_t>(std::clamp<ir::Wide>(facts.min, 0, lastLane));
    const auto last = static_cast<uint32_t>(std::clamp<ir::Wide>(facts.max, 0, lastLane));
    Value chosen = emit_.lane(vector, first);
    for (uint32_t lane = first + 1; lane <= last; ++lane) {
      const Value isThis =
          emit_.compare(IntegerTest::Eq, index, emit_.integer(index.getType(), lane));
      chosen = emit_.select(isThis, emit_.lane(vector, lane), chosen);
    }
    return chosen;
  }

  // Tells LLVM the range of a special register.
  void boundRead(Value read, const ir::Value& known) {
    mlir::Operation* op = read.getDefiningOp();
    if (!op || !op->getName().getStringRef().starts_with("nvvm.read.ptx.sreg.")) return;
    const mlir::StringAttr name = builder_.getStringAttr("range");
    const mlir::Attribute range = rangeOf(known);
    if (range && llvm::is_contained(op->getName().getAttributeNames(), name))
      op->setAttr(name, range);
  }

  ValueList reject(const ir::Op& op, std::string message) {
    compilation_.rejectOp(op, std::move(message));
    ValueList results;
    for (const mlir::Type type : typesOf(op.results)) results.push_back(emit_.poison(type));
    return results;
  }

  ValueList lowerDoor(const ir::Op& op, Emitter::Values operands) {
    if (op.opcode == Opcode::Intrinsic && op.get<ir::Intrinsic>().name == ir::unwrittenName)
      return {lowerUnwritten(emit_, op, compilation_.options.forSimulator)};
    compilation_.currentOp = &op;
    DoorResults results = op.opcode == Opcode::Asm ? lowerInlinePtx(emit_, backend_, op, operands)
                                                   : lowerIntrinsic(emit_, backend_, op, operands);
    compilation_.currentOp = nullptr;
    if (!results) return reject(op, llvm::toString(results.takeError()));
    setsRegisterCount_ |= ir::effectsOf(op).any(ir::Effects::SetsRegisters);
    if (results->size() == 1) boundRead(results->front(), *op.results[0]);
    return std::move(*results);
  }

  ValueList lowerIf(const ir::Op& op, Value condition) {
    mlir::Operation* branch = emit_.create("scf.if", condition, typesOf(op.results), {}, 2);
    const mlir::OpBuilder::InsertionGuard guard(builder_);
    for (unsigned i = 0; i < 2; ++i) {
      enterRegion(branch->getRegion(i), {});
      emit_.create("scf.yield", lowerBlock(*op.blocks[i]), {});
    }
    return ValueList(branch->getResults());
  }

  // `test` maps the carried values to (condition, state…), and `body` the state to carried values.
  ValueList loop(Emitter::Values initial, llvm::ArrayRef<mlir::Type> stateTypes,
                 ir::LoopHints unroll, llvm::function_ref<ValueList(Emitter::Values)> test,
                 llvm::function_ref<ValueList(Emitter::Values)> body) {
    mlir::Operation* op = emit_.create("scf.while", initial, stateTypes, {}, 2);
    const mlir::OpBuilder::InsertionGuard guard(builder_);
    const auto carriedTypes = llvm::to_vector(op->getOperandTypes());
    emit_.create("scf.condition", test(enterRegion(op->getRegion(0), carriedTypes)), {});
    mlir::Operation* yield =
        emit_.create("scf.yield", body(enterRegion(op->getRegion(1), stateTypes)), {});

    if (unroll.full || unroll.count != 0) {
      std::string how = fmt::format("count = {} : i32", unroll.count);
      if (unroll.count == 1) how = "disable = true";
      if (unroll.full) how = "full = true";
      const mlir::Attribute annotation =
          emit_.attribute("#llvm.loop_annotation<unroll = <" + how + ">>");
      yield->setLoc(mlir::FusedLoc::get(builder_.getContext(), {emit_.location}, annotation));
    }
    return ValueList(op->getResults());
  }

  ValueList lowerGuardedWhile(const ir::Op& op, Emitter::Values initial) {
    const ir::Block& test = *op.blocks[0];
    const ir::Op& guard = *test.ops.back();
    const llvm::ArrayRef<ir::Op*> before = llvm::ArrayRef(test.ops).drop_back();
    // The state is what the loop would end with, and then all that the body may use of the test.
    auto shared = llvm::to_vector(test.arguments);
    for (const ir::Op* each : before)
      if (chains_->replacement(each)) llvm::append_range(shared, each->results);
    llvm::SmallVector<mlir::Type> types = typesOf(op.results);
    llvm::append_range(types, typesOf(shared));

    ValueList results = loop(
        initial, types, {},
        [&](Emitter::Values carried) {
          bind(test.arguments, carried);
          lowerOps(before);
          bind(guard.results, valuesOf(guard.blocks[1]->yields));
          ValueList yields = valuesOf(test.yields);
          llvm::append_range(yields, valuesOf(shared));
          return yields;
        },
        [&](Emitter::Values state) {
          bind(shared, state.take_back(shared.size()));
          bind(guard.results, lowerBlock(*guard.blocks[0]));
          return lowerBlock(*op.blocks[1], valuesOf(llvm::ArrayRef(test.yields).drop_front()));
        });
    results.truncate(op.results.size());
    return results;
  }

  ValueList lowerWhile(const ir::Op& op, Emitter::Values initial) {
    if (hasGuardedBody(op)) return lowerGuardedWhile(op, initial);
    return loop(
        initial, typesOf(op.results), {},
        [&](Emitter::Values carried) { return lowerBlock(*op.blocks[0], carried); },
        [&](Emitter::Values state) { return lowerBlock(*op.blocks[1], state); });
  }

  // A For's counters are its index and any others that decide when it ends. It runs while the last
  // of them passes `test` against `limit`.
  ValueList countedLoop(const ir::Op& op, ValueList counters, Emitter::Values initial,
                        IntegerTest test, Value limit,
                        llvm::function_ref<ValueList(Emitter::Values)> advance) {
    const size_t count = counters.size();
    llvm::append_range(counters, initial);
    const ValueList results = loop(
        counters, llvm::to_vector(mlir::ValueRange(counters).getTypes()), op.get<ir::LoopHints>(),
        [&](Emitter::Values carried) {
          ValueList yields = {emit_.compare(test, carried[count - 1], limit)};
          llvm::append_range(yields, carried);
          return yields;
        },
        [&](Emitter::Values state) {
          ValueList arguments = {state.front()};
          llvm::append_range(arguments, state.drop_front(count));
          const ValueList yields = lowerBlock(*op.blocks[0], arguments);
          ValueList next = advance(state);
          llvm::append_range(next, yields);
          return next;
        });
    return ValueList(llvm::ArrayRef(results).drop_front(count));
  }

  ValueList lowerFor(const ir::Op& op, Emitter::Values operands) {
    const DType type = op.operands[0]->type.element;
    const ir::Facts all = ir::Facts::of(type);
    const ir::Facts& startFacts = op.operands[0]->facts;
    const ir::Facts& stopFacts = op.operands[1]->facts;
    const ir::Facts& stepFacts = op.operands[2]->facts;
    const Value start = operands[0];
    const Value stop = operands[1];
    const Value step = operands[2];
    const Emitter::Values initial = operands.drop_front(3);
    const Value zero = emit_.integer(start.getType(), 0);
    const IntegerTest less = isSigned(type) ? IntegerTest::Slt : IntegerTest::Ult;

    const auto plainLoop = [&](IntegerTest test, Value limit, DType fits) {
      return countedLoop(op, {start}, initial, test, limit, [&](Emitter::Values counters) {
        return ValueList{emit_.binary("arith.addi", counters[0], step, emit_.noWrap(fits))};
      });
    };
    if (stepFacts.min > 0 && stopFacts.max - 1 + stepFacts.max <= all.max)
      return plainLoop(less, stop, type);
    if (stepFacts.max < 0 && stopFacts.min + 1 + stepFacts.min >= all.min)
      return plainLoop(IntegerTest::Sgt, stop, type);
    if (isSigned(type) && stepFacts.min >= 0 && startFacts.min >= 0) {
      // The last step may carry into the sign bit, but no further.
      Value limit = stopFacts.min < 0 ? emit_.binary("arith.maxsi", stop, zero) : stop;
      if (stepFacts.min == 0)
        limit = emit_.select(emit_.compare(IntegerTest::Eq, step, zero), zero, limit);
      return plainLoop(IntegerTest::Ult, limit, DType::U64);
    }

    // Otherwise count down the distance to `stop`, which always fits the width without a sign.
    const Value descends = emit_.compare(less, step, zero);
    const Value low = emit_.select(descends, stop, start);
    const Value high = emit_.select(descends, start, stop);
    const Value stride = emit_.select(descends, emit_.binary("arith.subi", zero, step), step);
    const Value moves = emit_.compare(IntegerTest::Ne, step, zero);
    const Value runs = emit_.binary("arith.andi", moves, emit_.compare(less, low, high));
    const Value distance = emit_.select(runs, emit_.binary("arith.subi", high, low), zero);
    return countedLoop(
        op, {start, distance}, initial, IntegerTest::Ne, zero, [&](Emitter::Values counters) {
          return ValueList{
              emit_.binary("arith.addi", counters[0], step),
              emit_.callIntrinsic("llvm.usub.sat", {counters[1], stride}, stride.getType())};
        });
  }

  Compilation& compilation_;
  Backend& backend_;
  Emitter emit_;
  mlir::OpBuilder& builder_;
  Printer printer_;
  LineTable lines_;
  llvm::DenseMap<const ir::Value*, Value> values_;
  std::unique_ptr<AsmChains> chains_;
  Value sharedBase_;
  bool hasLines_ = false;
  bool setsRegisterCount_ = false;
};

}  // namespace

void lowerKernels(Compilation& compilation, Backend& backend, mlir::Operation& module) {
  KernelLowering lowering(compilation, backend, module);
  for (const ir::Function* kernel : compilation.kernels) lowering.lower(*kernel);
}

}  // namespace cutec::codegen
