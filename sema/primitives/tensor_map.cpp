// The primitive that describes a tensor to the TMA unit.
#include <cutec/tensor_map.h>

#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

// Each value that only the launch will know is replaced by one that passes.
rt::TensorMap staticPart(llvm::ArrayRef<ir::Value*> operands) {
  using At = ir::TensorMapOperands;
  const auto known = [&](size_t position, int64_t otherwise) {
    const ir::Value* operand = operands[position];
    return operand->isConstant() ? static_cast<int64_t>(operand->bits) : otherwise;
  };
  rt::TensorMap map{.address = static_cast<uint64_t>(known(At::address, 0)),
                    .format = known(At::format, 0),
                    .swizzle = known(At::swizzle, 0),
                    .rank = At::rank(operands.size())};
  for (size_t i = 0; i < std::min(map.rank, rt::TensorMap::maxRank); ++i) {
    const size_t first = At::dimension(i);
    // An empty tensor is wrong only if the grid is not empty too.
    const int64_t extent = known(first, 0);
    map.dimensions[i] = {extent == 0 ? 128 : extent, known(first + 1, 0), known(first + 2, 128)};
  }
  return map;
}

llvm::SmallVector<ir::Value*> checkedOperands(Evaluator& ev, const Args& args) {
  const auto fixed = [&](Value number) {
    return ev.builder.integer(DType::I64, toIndex(ev, number));
  };
  llvm::SmallVector<ir::Value*> operands{addressArgument(ev, args[0]), fixed(args[1]),
                                         fixed(args[2])};
  for (const Value dimension : collect(ev, args[3])) {
    const ValueVector parts = collect(ev, dimension);
    if (parts.size() != 3)
      raise(ev, ev.types.valueError, "a dimension is an extent, a stride and a box's extent");
    for (const Value part : {parts[0], parts[1]})
      operands.push_back(ev.builder.cast(integerArgument(ev, part), DType::I64));
    operands.push_back(fixed(parts[2]));
  }
  if (const Status status = staticPart(operands).check(); !status)
    raise(ev, ev.types.valueError, "{}", status.reason());
  return operands;
}

Value describeTensor(Evaluator& ev, const Args& args) {
  requireHost(ev, "making a TMA atom");
  return Value::dynamic(ev.builder.add(ir::Opcode::TensorMap, checkedOperands(ev, args),
                                       ir::Type::pointer(ir::Space::Generic), {})[0]);
}

Value checkDescription(Evaluator& ev, const Args& args) {
  checkedOperands(ev, args);
  return Value::none();
}

constexpr NativeSpec specs[] = {
    {"tensor_map", "address, format, swizzle, dimensions", describeTensor},
    {"check_tensor_map", "address, format, swizzle, dimensions", checkDescription},
};

}  // namespace

llvm::ArrayRef<NativeSpec> tensorMapPrimitives() { return specs; }

}  // namespace cutec::sema
