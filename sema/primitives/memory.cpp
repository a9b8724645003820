// Primitives that allocate, address, load and store.
#include "sema/ir/host_tensors.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

// The most local memory that a thread can have.
constexpr int64_t maxStackBytes = 512 << 10;
constexpr int64_t maxSharedBytes = int64_t{1} << 30;

ir::Allocation allocationOf(Evaluator& ev, Value size, Value alignment, int64_t most) {
  const int64_t bytes = toIndex(ev, size);
  const int64_t align = toIndex(ev, alignment);
  if (bytes < 0 || bytes > most)
    raise(ev, ev.types.valueError, "cannot allocate {} bytes: the limit is {}", bytes, most);
  if (align < 1 || align > most || !llvm::isPowerOf2_64(align))
    raise(ev, ev.types.valueError, "an alignment must be a power of two, not {}", align);
  return {static_cast<uint64_t>(bytes), static_cast<uint64_t>(align)};
}

Value allocateShared(Evaluator& ev, Value size, Value alignment, ir::Allocation::Area area) {
  requireKernel(ev, "using shared memory");
  ir::Allocation allocation = allocationOf(ev, size, alignment, maxSharedBytes);
  allocation.area = area;
  // It may not be made at all, so it does not count towards the kernel's limit.
  if (ev.session.doubts.guard.isBound()) allocation.bytes = 0;
  ir::Value* address = ev.builder.shared(allocation);
  markAllocation(ev, address);
  return Value::dynamic(address);
}

Value makeAddress(Evaluator& ev, const Args& args) {
  const bool isAddress = args[0].isDynamic() && args[0].asDynamic()->type.isPointer();
  ir::Value* value = isAddress ? use(ev, args[0]) : integerArgument(ev, args[0]);
  return Value::dynamic(ev.builder.cast(value, ir::Type::pointer(spaceArgument(ev, args[1]))));
}

ir::Value* accessedAddress(Evaluator& ev, Value address) {
  requireStaging(ev, "reading or writing a tensor");
  return addressArgument(ev, address);
}

Value exposeMemory(Evaluator& ev, const Args& args) {
  requireHost(ev, "declaring a host tensor");
  ir::Value* bytes = ev.builder.cast(integerArgument(ev, args[1]), DType::I64);
  std::ignore = ev.builder.add(
      ir::Opcode::Intrinsic, {addressArgument(ev, args[0]), bytes}, {},
      ir::Intrinsic{ir::exposeName,
                    {{"name", toText(ev, args[2]).str()}, {"required", truth(ev, args[3])}},
                    ir::Effects::Changes});
  return Value::none();
}

ir::Space spaceOf(Evaluator& ev, Value address) {
  return (address.isDynamic() ? address.asDynamic() : addressArgument(ev, address))->type.space;
}

Value offset(Evaluator& ev, Value address, Value index, Value scale) {
  requireStaging(ev, "moving a pointer");
  ev.step(20);
  ir::Value* pointer = addressArgument(ev, address);
  ir::Value* moved = ev.builder.offset(pointer, integerArgument(ev, index), toIndex(ev, scale));
  if (pointer->array) inheritArray(ev, moved, pointer);
  return Value::dynamic(moved);
}

Value splitOffsets(Evaluator& ev, const Args& args) {
  ir::Value* pointer = addressArgument(ev, args[0]);
  ValueVector steps;
  // An op of another function is left whole, or its operands would become kernel parameters.
  while (pointer->op && pointer->op->opcode == ir::Opcode::Offset &&
         pointer->block->function == ev.builder.function()) {
    const ir::Op& step = *pointer->op;
    steps.push_back(
        makeTuple(ev, {Value::dynamic(step.operands[1]), Value::integer(step.get<int64_t>())}));
    pointer = step.operands[0];
  }
  std::ranges::reverse(steps);
  return makeTuple(ev, {Value::dynamic(pointer), makeTuple(ev, steps)});
}

Value growAllocation(Evaluator& ev, const Args& args) {
  ir::Op* op = addressArgument(ev, args[0])->op;
  ir::Wide start = 0;
  bool isStatic = true;
  for (; op && !std::holds_alternative<ir::Allocation>(op->payload); op = op->operands[0]->op) {
    if (op->opcode == ir::Opcode::Assume) continue;
    if (op->opcode != ir::Opcode::Offset) return Value::none();
    isStatic &= op->operands[1]->isConstant();
    if (isStatic) start += ir::Builder::integerOf(op->operands[1]) * op->get<int64_t>();
  }
  if (!op) return Value::none();
  auto& allocation = std::get<ir::Allocation>(op->payload);
  if (!isStatic) start = 0;
  if (allocation.bytes == 0 || start < 0 || start + toIndex(ev, args[1]) > allocation.bytes)
    return Value::none();
  const int64_t most = op->opcode == ir::Opcode::Shared ? maxSharedBytes : maxStackBytes;
  const ir::Allocation needed = allocationOf(ev, args[2], args[3], most);
  // A tensor whose place or size is dynamic may end where the allocation does.
  const uint64_t end = isStatic && needed.bytes != 0 ? static_cast<uint64_t>(start) + needed.bytes
                                                     : std::max(allocation.bytes, needed.bytes);
  allocation.bytes = std::max(allocation.bytes, llvm::alignTo(end, needed.alignment));
  allocation.alignment = std::max(allocation.alignment, needed.alignment);
  return Value::none();
}

constexpr NativeSpec specs[] = {
    {"stack_alloc", "size, alignment",
     [](Evaluator& ev, const Args& args) {
       requireStaging(ev, "making a register tensor");
       return Value::dynamic(
           ev.builder.stackSlot(allocationOf(ev, args[0], args[1], maxStackBytes)));
     }},
    {"shared_alloc", "size, alignment, dynamic=",
     [](Evaluator& ev, const Args& args) {
       return allocateShared(
           ev, args[0], args[1],
           flagArgument(ev, args[2]) ? ir::Allocation::Dynamic : ir::Allocation::Static);
     },
     OnUnknown::Report},
    {"grow_allocation", "address, counted, needed, alignment", growAllocation},
    {"dynamic_shared", "alignment",
     [](Evaluator& ev, const Args& args) {
       return allocateShared(ev, Value::integer(0), args[0], ir::Allocation::DynamicBase);
     }},
    {"expose", "address, size, name, required", exposeMemory},
    {"address", "value, space", makeAddress},
    {"space_of", "address",
     [](Evaluator& ev, const Args& args) {
       const ir::Space space = spaceOf(ev, args[0]);
       Value& name = ev.session.staging.spaceNames[static_cast<size_t>(space)];
       if (!name.isBound()) name = makeStr(ev, spaceName(space));
       return name;
     }},
    {"is_narrow", "address",
     [](Evaluator& ev, const Args& args) {
       const ir::Space space = spaceOf(ev, args[0]);
       return Value::boolean(space != ir::Space::Global && space != ir::Space::Generic);
     }},
    {"offset", "address, index, scale",
     [](Evaluator& ev, const Args& args) { return offset(ev, args[0], args[1], args[2]); }},
    {"offset_each", "address, indices, scale",
     [](Evaluator& ev, const Args& args) -> Value {
       List* addresses = makeList(ev, collect(ev, args[1]));
       for (Value& item : addresses->items) item = offset(ev, args[0], item, args[2]);
       return addresses;
     }},
    {"split_offsets", "address", splitOffsets},
    {"load", "address, dtype, lanes=",
     [](Evaluator& ev, const Args& args) {
       const ir::Type type(dtypeArgument(ev, args[1]), laneCountArgument(ev, args[2]));
       return Value::dynamic(ev.builder.load(accessedAddress(ev, args[0]), type));
     }},
    {"store", "address, value",
     [](Evaluator& ev, const Args& args) {
       ir::Value* pointer = accessedAddress(ev, args[0]);
       ev.builder.store(pointer, unify(ev, args[1])[0]);
       return Value::none();
     },
     OnUnknown::Report},
};

}  // namespace

llvm::ArrayRef<NativeSpec> memoryPrimitives() { return specs; }

}  // namespace cutec::sema
