#include "sema/ir/rebuild.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "sema/ir/facts.h"

namespace cutec::ir {
namespace {

DType unsignedLike(DType type) {
  constexpr DType types[] = {DType::U8, DType::U16, DType::U32, DType::U64};
  return type == DType::Bool ? type : types[std::countr_zero(unsigned(byteWidth(type)))];
}

Value* bitcastScalars(Builder& builder, Value* a, Type to) {
  const auto word = [&](uint64_t number) { return builder.constant(DType::U64, number); };
  const unsigned fromBits = bitWidth(a->type.element);
  const unsigned toBits = bitWidth(to.element);
  Values from;
  appendScalars(builder, a, from);
  Values results;
  for (unsigned start = 0; start < from.size() * fromBits; start += toBits) {
    Value* bits = word(0);
    for (unsigned bit = start; bit < start + toBits; bit += fromBits) {
      Value* part = builder.bitcast(from[bit / fromBits], unsignedLike(a->type.element));
      part = builder.binary(Opcode::Shr, builder.cast(part, DType::U64), word(bit % fromBits));
      bits = builder.binary(Opcode::Or, bits, builder.binary(Opcode::Shl, part, word(bit - start)));
    }
    if (to.element == DType::Bool) bits = builder.binary(Opcode::And, bits, word(1));
    results.push_back(builder.bitcast(builder.cast(bits, unsignedLike(to.element)), to.element));
  }
  return to.isVector() ? builder.concat(results) : results[0];
}

Value* chooseLane(Builder& builder, Value* vector, Value* index) {
  Value* chosen = builder.scalar(Lane::of(vector, 0));
  for (uint32_t i = 1; i < vector->type.lanes && i <= index->facts.max; ++i) {
    Value* isThis = builder.binary(Opcode::Eq, index, builder.integer(index->type.element, i));
    chosen = builder.select(isThis, builder.scalar(Lane::of(vector, i)), chosen);
  }
  return chosen;
}

// One lane's share of a lane-wise op, a Load or a Store. Returns its result, if it has one.
Value* rebuildLane(Builder& builder, const Op& op, llvm::ArrayRef<Value*> operands, DType element,
                   uint32_t lane) {
  Values scalars;
  for (Value* operand : operands)
    scalars.push_back(builder.scalar(Lane::of(operand, operand->type.isVector() ? lane : 0)));
  if (isLaneWise(op.opcode)) {
    return rebuildArithmetic(builder, op, scalars, element, op.overflow);
  }
  if (op.opcode == Opcode::Intrinsic) {
    return builder.add(op.opcode, scalars, Type(element), op.payload)[0];
  }
  Value* pointer =
      builder.offset(scalars[0], builder.integer(DType::I64, lane), byteWidth(element));
  if (op.opcode == Opcode::Load) return builder.load(pointer, element);
  builder.store(pointer, scalars[1]);
  return nullptr;
}

// An address stays meant for its shared array. One that two arrays claim gets their allocation.
Value* inArrayOf(const Op& op, Value* result) {
  const uint32_t array = op.results[0]->array;
  if (array == 0 || result->isConstant() || result->array == array) return result;
  result->array = result->array ? result->block->function->arrays[array - 1].whole : array;
  return result;
}

}  // namespace

Value* rebuildArithmetic(Builder& builder, const Op& op, llvm::ArrayRef<Value*> operands, Type type,
                         Overflow overflow) {
  if (isBinary(op.opcode)) return builder.binary(op.opcode, operands[0], operands[1], overflow);
  switch (op.opcode) {
    case Opcode::Fma: return builder.fma(operands[0], operands[1], operands[2]);
    case Opcode::Select: return builder.select(operands[0], operands[1], operands[2]);
    case Opcode::Cast: return builder.cast(operands[0], type, overflow);
    case Opcode::Bitcast: return builder.bitcast(operands[0], type);
    case Opcode::Assume: return builder.assume(operands[0], op.results[0]->facts);
    default: return builder.unary(op.opcode, operands[0]);
  }
}

Values rebuild(Builder& builder, const Op& op, llvm::ArrayRef<Value*> operands) {
  if (isLaneWise(op.opcode)) {
    Value* result = rebuildArithmetic(builder, op, operands, op.results[0]->type, op.overflow);
    if (op.family && result->op && !result->op->family) result->op->family = op.family;
    return {inArrayOf(op, result)};
  }
  Values results;
  switch (op.opcode) {
    case Opcode::Concat: return {builder.concat(operands)};
    case Opcode::Splat: return {builder.splat(operands[0], op.results[0]->type.lanes)};
    case Opcode::Extract: return {builder.extract(operands[0], operands[1])};
    case Opcode::Shuffle: return {builder.shuffle(operands[0], op.get<Lanes>().lanes)};
    case Opcode::StackSlot: return {builder.stackSlot(op.get<Allocation>())};
    case Opcode::Offset:
      return {inArrayOf(op, builder.offset(operands[0], operands[1], op.get<int64_t>()))};
    case Opcode::Store: builder.store(operands[0], operands[1]); return {};
    case Opcode::Shared: results = {inArrayOf(op, builder.shared(op.get<Allocation>()))}; break;
    case Opcode::Load: results = {builder.load(operands[0], op.results[0]->type)}; break;
    default: {
      llvm::SmallVector<Type> types;
      for (const Value* result : op.results) types.push_back(result->type);
      llvm::append_range(results, builder.add(op.opcode, operands, types, op.payload));
    }
  }
  // The builder cannot work out these ops' facts, so any that they were given are passed on.
  for (auto [result, original] : llvm::zip(results, op.results)) {
    result->facts = refine(result->type, result->facts, original->facts);
  }
  return results;
}

Values rebuildAsScalars(Builder& builder, const Op& op, llvm::ArrayRef<Value*> operands) {
  if (op.opcode == Opcode::Extract && !operands[1]->isConstant()) {
    return {chooseLane(builder, operands[0], operands[1])};
  }
  const Type type = op.opcode == Opcode::Store ? operands[1]->type
                    : op.results.empty()       ? Type()
                                               : op.results[0]->type;
  if (op.opcode == Opcode::Bitcast && (type.isVector() || operands[0]->type.isVector())) {
    return {bitcastScalars(builder, operands[0], type)};
  }
  if (!type.isVector() || movesLanes(op.opcode)) return rebuild(builder, op, operands);

  Values lanes;
  for (uint32_t lane = 0; lane < type.lanes; ++lane) {
    lanes.push_back(rebuildLane(builder, op, operands, type.element, lane));
  }
  return op.results.empty() ? Values() : Values{builder.concat(lanes)};
}

void appendScalars(Builder& builder, Value* value, Values& scalars) {
  for (uint32_t lane = 0; lane < std::max(value->type.lanes, 1U); ++lane) {
    scalars.push_back(builder.scalar(Lane::of(value, lane)));
  }
}

}  // namespace cutec::ir
