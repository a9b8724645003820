#include "sema/ir/unrounded.h"

#include <cutec/scalar_bits.h>
#include <llvm/ADT/APFloat.h>

namespace cutec::ir {
namespace {

// Kinds of key in Module::constants, above those of types: a constant by its type and number, and
// the F64 constant of that number by the first one's id.
constexpr uint32_t byNumber = 1U << 16, sourceById = 1U << 17;

// Unlike a run-time conversion to FP8, this rounds to nearest and does not saturate.
uint64_t nearestBits(DType type, double number) {
  using llvm::APFloat;
  const llvm::fltSemantics* format = nullptr;
  if (type == DType::F8E4M3FN) format = &APFloat::Float8E4M3FN();
  if (type == DType::F8E5M2) format = &APFloat::Float8E5M2();
  if (type == DType::F8E4M3) format = &APFloat::Float8E4M3();
  if (type == DType::F8E8M0FNU && number > 0) format = &APFloat::Float8E8M0FNU();
  if (!format)
    return convertScalar(DType::F64, type == DType::TF32 ? DType::F32 : type, toBits(number));
  APFloat value(number);
  bool isInexact = false;
  value.convert(*format, APFloat::rmNearestTiesToEven, &isInexact);
  return value.bitcastToAPInt().getZExtValue();
}

double numberOf(const Value* constant) {
  return fromBits<double>(convertScalar(constant->type.element, DType::F64, constant->bits));
}

}  // namespace

Value* roundedConstant(Builder& builder, DType type, double number) {
  Value* nearest = builder.constant(type, nearestBits(type, number));
  if (std::isnan(number) || numberOf(nearest) == number) return nearest;
  Module& module = builder.module();
  const std::pair key(byNumber | static_cast<uint32_t>(type), toBits(number));
  if (Value* known = module.constants.lookup(key)) return known;
  Value* source = builder.real(DType::F64, number);
  Value* own = &module.values.emplace_back(*nearest);
  own->id = module.values.size() - 1;
  module.constants[{sourceById, own->id}] = source;
  return module.constants[key] = own;
}

double unrounded(const Module& module, const Value* constant) {
  const Value* source = module.constants.lookup({sourceById, constant->id});
  return numberOf(source ? source : constant);
}

}  // namespace cutec::ir
