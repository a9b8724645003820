// The primitive that describes a tensor to the TMA unit.
#include <cutec/tensor_map.h>

#include "sema/ir/kernel_maps.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

struct Description {
  rt::TensorMap::Form form = rt::TensorMap::Plain;
  // Unless the form is Plain, the second half are rt::TensorMap::Options.
  llvm::SmallVector<ir::Value*> operands;
};

// Each value that only the launch will know is replaced by one that passes.
Status checkStaticPart(const Description& description) {
  using At = ir::TensorMapOperands;
  const size_t plain = description.operands.size() >> (description.form != rt::TensorMap::Plain);
  const auto known = [&](size_t position, int64_t otherwise) {
    const ir::Value* operand = description.operands[position];
    return operand->isConstant() ? static_cast<int64_t>(operand->bits) : otherwise;
  };
  rt::TensorMap map{.address = static_cast<uint64_t>(known(At::address, 0)),
                    .format = known(At::format, 0),
                    .swizzle = known(At::swizzle, 0),
                    .rank = At::rank(plain)};
  for (size_t i = 0; i < std::min(map.rank, rt::TensorMap::maxRank); ++i) {
    const size_t first = At::dimension(i);
    // An empty tensor is wrong only if the grid is not empty too.
    const int64_t extent = known(first, 0);
    map.dimensions[i] = {extent == 0 ? 1 << 20 : extent, known(first + 1, 0),
                         known(first + 2, i == 0 ? map.shortestRow() : 1)};
  }
  if (description.form == rt::TensorMap::Plain) return map.check();
  const auto options = rt::TensorMap::Options::read(
      description.form, map.rank,
      [&](size_t i, int64_t otherwise) { return known(plain + i, otherwise); });
  map.options = &options;
  return map.check();
}

Description checkedDescription(Evaluator& ev, const Args& args) {
  Description made{.operands = {addressArgument(ev, args[0])}};
  const auto append = [&](Value number) {
    made.operands.push_back(ev.builder.cast(integerArgument(ev, number), DType::I64));
  };
  const auto appendTriples = [&](Value triples) {
    for (const Value triple : collect(ev, triples)) {
      const ValueVector parts = collect(ev, triple);
      if (parts.size() != 3)
        raise(ev, ev.types.valueError, "each part of a tensor map has three numbers");
      llvm::for_each(parts, append);
    }
  };
  append(args[1]);
  append(args[2]);
  appendTriples(args[3]);
  if (args[4].isGiven()) {
    const size_t plain = made.operands.size();
    const int64_t im2col = args[5].isGiven() ? toIndex(ev, args[5]) : 0;
    made.form =
        static_cast<rt::TensorMap::Form>(rt::TensorMap::Tiled + std::clamp<int64_t>(im2col, 0, 3));
    appendTriples(args[4]);
    if (made.operands.size() != 2 * plain)
      raise(ev, ev.types.valueError, "a tensor map's options need a part for each dimension");
  }
  if (const Status status = checkStaticPart(made); !status)
    raise(ev, ev.types.valueError, "{}", status.reason());
  return made;
}

bool isKnownAtLaunch(const Evaluator& ev, const ir::Value* value) {
  return isOnHost(ev) || ir::isKnownAtLaunch(value, *ev.builder.function());
}

Value describeTensor(Evaluator& ev, const Args& args) {
  requireStaging(ev, "making a tensor map");
  const Description made = checkedDescription(ev, args);
  if (!llvm::all_of(made.operands, [&](ir::Value* each) { return isKnownAtLaunch(ev, each); }))
    requireHost(ev, "making a tensor map from what only a kernel knows");
  return Value::dynamic(ev.builder.add(ir::Opcode::TensorMap, made.operands,
                                       ir::Type::pointer(ir::Space::Generic),
                                       int64_t{made.form})[0]);
}

Value checkDescription(Evaluator& ev, const Args& args) {
  checkedDescription(ev, args);
  return Value::none();
}

constexpr char parameters[] = "address, format, swizzle, dimensions, options=, im2col=";
constexpr NativeSpec specs[] = {
    {"tensor_map", parameters, describeTensor},
    {"check_tensor_map", parameters, checkDescription},
    {"is_known_at_launch", "value",
     [](Evaluator& ev, const Args& args) {
       requireStaging(ev, "asking what a launch knows");
       return Value::boolean(isKnownAtLaunch(ev, operandArgument(ev, args[0])));
     }},
};

}  // namespace

llvm::ArrayRef<NativeSpec> tensorMapPrimitives() { return specs; }

}  // namespace cutec::sema
