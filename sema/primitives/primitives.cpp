#include "sema/primitives/primitives.h"

#include "sema/primitives/declaration.h"

namespace cutec::sema {
namespace {

// By ir::Space.
constexpr llvm::StringLiteral spaceNames[] = {"", "generic", "gmem", "smem", "rmem", "dsmem"};
constexpr int64_t maxLanes = 1 << 16;

}  // namespace

void definePrimitives(Evaluator& ev, Table* module) {
  module->init("Vector"_sym, ev.types.vector);
  module->init("Address"_sym, ev.types.address);
  module->init("Instruction"_sym, makeInstructionClass(ev));
  for (const auto specs :
       {pythonPrimitives(), numberPrimitives(), memoryPrimitives(), instructionPrimitives(),
        printfPrimitives(), regionPrimitives(), entryPrimitives(), launchPrimitives(),
        hazardPrimitives(), tensorMapPrimitives(), alignmentPrimitives(), reflectionPrimitives(),
        bytesPrimitives(), signaturePrimitives(), familyPrimitives(), arrayPrimitives()})
    defineFunctions(ev, module, specs);
}

DType dtypeArgument(Evaluator& ev, Value type) {
  const auto* scalar = known(type).as<Class>();
  if (scalar && scalar->dtype < 0) callSpecial(ev, type, "__cutec_no_values__"_sym);
  if (!scalar || scalar->dtype < 0)
    raise(ev, ev.types.typeError, "expected a numeric type such as Float32, but got {}",
          reprOf(ev, type));
  return static_cast<DType>(scalar->dtype);
}

std::optional<ir::Space> findSpace(llvm::StringRef name) {
  const auto* found = std::find(std::begin(spaceNames) + 1, std::end(spaceNames), name);
  if (found == std::end(spaceNames)) return std::nullopt;
  return static_cast<ir::Space>(found - std::begin(spaceNames));
}

ir::Space spaceArgument(Evaluator& ev, Value name) {
  const llvm::StringRef text = toText(ev, name);
  const std::optional<ir::Space> space = findSpace(text);
  if (!space) rejectUnsupported(ev, fmt::format("the memory space `{}`", text));
  return *space;
}

ir::Type typeArgument(Evaluator& ev, Value description) {
  if (description.is(Kind::Str)) return ir::Type::pointer(spaceArgument(ev, description));
  const auto* vector = description.as<Tuple>();
  if (!vector || vector->items.size() != 2) return dtypeArgument(ev, description);
  return {dtypeArgument(ev, vector->items[0]), laneCountArgument(ev, vector->items[1])};
}

llvm::StringRef spaceName(ir::Space space) { return spaceNames[static_cast<size_t>(space)]; }

ir::Value* operandArgument(Evaluator& ev, Value value) { return use(ev, toTyped(ev, value)); }

ir::Value* integerArgument(Evaluator& ev, Value value) {
  ir::Value* typed = operandArgument(ev, value);
  if (typed->type == DType::Bool) return ev.builder.cast(typed, DType::I32);
  if (!typed->type.isScalarInteger())
    raise(ev, ev.types.typeError, "expected an integer, but got a '{}'", typeName(ev, value));
  return typed;
}

ir::Value* addressArgument(Evaluator& ev, Value value) {
  if (!known(value).isDynamic() || !value.asDynamic()->type.isPointer())
    raise(ev, ev.types.typeError, "expected an address, but got a '{}'", typeName(ev, value));
  return use(ev, value);
}

uint32_t laneCountArgument(Evaluator& ev, Value count) {
  const int64_t lanes = count.isBound() ? toIndex(ev, count) : 0;
  if (lanes < 0 || lanes > maxLanes)
    raise(ev, ev.types.valueError, "a vector holds at most {} elements, not {}", maxLanes, lanes);
  ev.step(lanes);
  return lanes;
}

Function& functionArgument(Evaluator& ev, Value function) {
  if (!known(function).is(Kind::Function))
    raise(ev, ev.types.typeError, "expected a function, but got a '{}'", typeName(ev, function));
  return *function.as<Function>();
}

void requireStaging(Evaluator& ev, llvm::StringRef what) {
  if (!isStaging(ev))
    raise(ev, ev.types.runtimeError,
          "{} happens at run time, so it must be in a `@cute.jit` function or a kernel", what);
}

void requireKernel(Evaluator& ev, llvm::StringRef what) {
  if (!isStaging(ev) || isOnHost(ev))
    raise(ev, ev.types.runtimeError, "{} is possible only in a kernel", what);
}

void requireHost(Evaluator& ev, llvm::StringRef what) {
  requireStaging(ev, what);
  if (!isOnHost(ev) && !ev.session.uncalled.isChecking)
    raise(ev, ev.types.runtimeError, "{} is possible only in host code, not in a kernel", what);
}

}  // namespace cutec::sema
