// Evaluates a kernel where it is launched.
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/staging.h"
#include "sema/eval/transaction.h"
#include "sema/ir/host_tensors.h"
#include "sema/primitives/primitives.h"
#include "sema/ptxas_options.h"

namespace cutec::sema {
namespace {

ir::Value* extentOperand(Evaluator& ev, Value extent) {
  return ev.builder.cast(integerArgument(ev, extent), DType::I64);
}

void appendExtents(Evaluator& ev, Value extents, llvm::SmallVectorImpl<ir::Value*>& operands) {
  const ValueVector three = collect(ev, extents);
  if (three.size() != 3) raise(ev, ev.types.valueError, "a launch has three extents on each level");
  for (const Value extent : three) operands.push_back(extentOperand(ev, extent));
}

// The entry's own, unless one is given.
ir::Value* streamOperand(Evaluator& ev, Value given) {
  const ir::Type type = ir::Type::pointer(ir::Space::Generic);
  if (given.isGiven()) return ev.builder.cast(addressArgument(ev, given), type);
  const Entry* entry = ev.session.staging.entry;
  return entry && entry->stream ? entry->stream : ev.builder.constant(type, 0);
}

// Null unless all three are constants that a block can have.
std::optional<std::array<uint32_t, 3>> constantExtents(llvm::ArrayRef<ir::Value*> operands) {
  std::array<uint32_t, 3> extents{};
  for (const auto [extent, operand] : llvm::zip(extents, operands)) {
    if (!operand->isConstant() || operand->bits == 0 || operand->bits > 1024) return std::nullopt;
    extent = operand->bits;
  }
  if (extents[0] * extents[1] * extents[2] > 1024) return std::nullopt;
  return extents;
}

// An argument for a parameter that is annotated with a numeric type. An integer that does not fit
// is an error rather than another number.
Value convertArgument(Evaluator& ev, Value argument, DType type, Symbol name) {
  const bool isNumber = argument.isDynamic()
                            ? argument.asDynamic()->type == argument.asDynamic()->type.element
                            : argument.isPythonNumber();
  if (!isNumber) return argument;
  if (!argument.isDynamic() && !adapts(argument, type))
    raise(ev, ev.types.valueError, "`{}` is annotated {}, which cannot hold {}", name,
          info(type).name, strOf(ev, argument));
  const bool narrows = argument.isDynamic() && !argument.isLiteral() && isInteger(type) &&
                       argument.asDynamic()->type.isScalarInteger() &&
                       bitWidth(type) < bitWidth(argument.asDynamic()->type.element);
  if (narrows)
    return Value::dynamic(ev.builder.cast(use(ev, argument), type, ir::Overflow::Checked));
  return convert(ev, argument, type);
}

// In CuTe DSL a kernel's arguments are run-time values.
Value asRunTime(Evaluator& ev, Value argument) {
  if (argument.is(Kind::Tuple)) {
    ValueVector items = collect(ev, argument);
    for (Value& item : items) item = asRunTime(ev, item);
    return makeTuple(ev, items);
  }
  if (!argument.is(Kind::Float) && !argument.isLiteral()) return argument;
  ir::Value* constant = use(ev, toTyped(ev, argument));
  return computesOtherwiseIfStatic(constant) ? Value::dynamic(constant) : argument;
}

Value typeArguments(Evaluator& ev, const Args& args) {
  Function& kernel = functionArgument(ev, args[0]);
  ValueVector values = collect(ev, args[1]);
  for (const auto [index, value] :
       llvm::enumerate(llvm::MutableArrayRef(values).take_front(kernel.code->parameters.size()))) {
    const auto* type = annotationOf(ev, kernel, index).as<Class>();
    if (type && type->dtype >= 0)
      value = convertArgument(ev, value, static_cast<DType>(type->dtype),
                              kernel.code->parameters[index].name->symbol);
    const bool isRunTime = type ? !type->lookup("__cutec_constexpr__"_sym).isBound()
                                : !kernel.code->parameters[index].annotation;
    if (isRunTime) value = asRunTime(ev, value);
  }
  return makeTuple(ev, values);
}

enum Argument : uint8_t {
  Kernel,
  Body,
  Name,
  Grid,
  Block,
  Cluster,
  Shared,
  Stream,
  MaxBlock,
  MinBlocks,
  Cooperative,
  Dependent,
  Fallback,
  ArmsShareMemory
};

// The kernel sees the entry's own objects, and undoing its writes makes that a copy.
ir::Function* evaluateKernel(Evaluator& ev, const Args& args, llvm::ArrayRef<ir::Value*> extents) {
  Session& session = ev.session;
  const llvm::SaveAndRestore grid(session.staging.grid, args[Grid]);
  const llvm::SaveAndRestore block(session.staging.block, args[Block]);
  const Transaction transaction(ev);
  const OpenFunction open(ev, /*isKernel=*/true);
  open.function->requiredBlock = constantExtents(extents);
  const Value result = call(ev, args[Body]);
  if (!result.isNone() && !result.isUnknown())
    report(ev, {.code = "dynamic-return",
                .message = "a kernel cannot return a value",
                .notes = {{session.running.exitSpan, "it returns here"}},
                .help = "write the result to a tensor"});
  return open.function;
}

Value launchKernel(Evaluator& ev, const Args& args) {
  requireHost(ev, "launching a kernel");
  const Function& function = functionArgument(ev, args[Kernel]);
  llvm::SmallVector<ir::Value*> operands;
  for (const Argument level : {Grid, Block, Cluster}) appendExtents(ev, args[level], operands);
  operands.push_back(extentOperand(ev, args[Shared].isGiven() ? args[Shared] : Value::integer(0)));
  operands.push_back(streamOperand(ev, args[Stream]));
  appendExtents(ev, args[Fallback], operands);

  ir::Function* kernel =
      evaluateKernel(ev, args, llvm::ArrayRef(operands).slice(ir::Launch::block, 3));
  kernel->armsShareMemory = truth(ev, args[ArmsShareMemory]);
  checkSharedMemory(ev, *kernel,
                    args[Shared].isGiven() ? operands[ir::Launch::sharedBytes] : nullptr);
  kernel->launchSpan = ev.builder.span;
  kernel->name = toText(ev, args[Name]);
  kernel->span = function.enclosing->isUser ? function.code->nameSpan : ev.builder.span;
  if (args[MaxBlock].isGiven() && !kernel->requiredBlock) {
    llvm::SmallVector<ir::Value*, 3> most;
    appendExtents(ev, args[MaxBlock], most);
    kernel->maxBlock = constantExtents(most);
  }
  kernel->minBlocksPerMultiprocessor = std::clamp<int64_t>(toIndex(ev, args[MinBlocks]), 0, 64);
  std::ignore =
      ev.builder.add(ir::Opcode::Launch, operands, {},
                     ir::Launch{kernel, truth(ev, args[Cooperative]), truth(ev, args[Dependent])});
  return Value::integer(static_cast<int64_t>(kernel->sharedBytes));
}

Value beginTrace(Evaluator& ev, const Args& args) {
  requireHost(ev, "launching a kernel");
  return Value::dynamic(ev.builder.add(
      ir::Opcode::Intrinsic, streamOperand(ev, args[0]), ir::Type::pointer(ir::Space::Global),
      ir::Intrinsic{ir::beginTraceName, {}, ir::Effects::Varies})[0]);
}

Value endTrace(Evaluator& ev, const Args& args) {
  requireHost(ev, "launching a kernel");
  std::ignore = ev.builder.add(
      ir::Opcode::Intrinsic, {streamOperand(ev, args[0]), addressArgument(ev, args[1])}, {},
      ir::Intrinsic{ir::endTraceName, {{"names", toText(ev, args[2]).str()}}, ir::Effects::Awaits});
  return Value::none();
}

// Until it is settled, it is an instruction that nothing merges or folds.
Value pendingNumber(Evaluator& ev, const Args&) {
  requireKernel(ev, "a pending number");
  return Value::dynamic(ev.builder.add(ir::Opcode::Asm, {}, ir::Type(DType::I32),
                                       ir::Asm{"", "=r", ir::Effects::Varies})[0]);
}

Value settleNumber(Evaluator& ev, const Args& args) {
  ir::Op* op = integerArgument(ev, args[0])->op;
  if (!op || op->opcode != ir::Opcode::Asm || !op->get<ir::Asm>().text.empty())
    raise(ev, ev.types.valueError, "this number is not pending");
  op->opcode = ir::Opcode::Assume;
  op->operands = {ev.builder.integer(DType::I32, toIndex(ev, args[1]))};
  op->payload = {};
  return Value::none();
}

Value setPtxasOptions(Evaluator& ev, const Args& args) {
  const llvm::StringRef text = toText(ev, args[1]);
  PtxasOptions checked;
  if (llvm::Error error = addPtxasOptions(text, checked))
    reject(ev, {.code = "unsupported", .message = llvm::toString(std::move(error))});
  const auto& entries = ev.session.staging.entries;
  const auto handle = static_cast<size_t>(args[0].isGiven() ? toIndex(ev, args[0]) : -1);
  if (handle >= entries.size()) return Value::none();
  ir::walk(*entries[handle].function->body, [&](const ir::Op& op) {
    if (op.opcode == ir::Opcode::Launch) op.get<ir::Launch>().kernel->ptxasOptions = text;
  });
  return Value::none();
}

constexpr NativeSpec specs[] = {
    {"begin_trace", "stream", beginTrace},
    {"end_trace", "stream, buffer, names", endTrace},
    {"pending", "", pendingNumber},
    {"settle", "pending, number", settleNumber},
    {"set_ptxas_options", "entry, options", setPtxasOptions},
    {"kernel_arguments", "kernel, values", typeArguments},
    {"launch",
     "kernel, body, name, grid, block, cluster, shared, stream, max_block, min_blocks, "
     "cooperative, dependent, fallback, arms_share_memory",
     launchKernel, OnUnknown::Report},
    {"grid", "", [](Evaluator& ev, const Args&) { return ev.session.staging.grid; }},
    {"block", "", [](Evaluator& ev, const Args&) { return ev.session.staging.block; }},
};

}  // namespace

llvm::ArrayRef<NativeSpec> launchPrimitives() { return specs; }

}  // namespace cutec::sema
