// The builder's ops that move lanes and bits.
#include <cutec/scalar_bits.h>
#include <llvm/ADT/STLExtras.h>

#include "sema/ir/builder_state.h"

namespace cutec::ir {
namespace {

uint32_t laneCount(const Value* value) { return std::max(value->type.lanes, 1U); }

void appendLanes(Value* value, llvm::SmallVectorImpl<Lane>& lanes) {
  if (value->op && value->op->opcode == Opcode::Concat) {
    for (Value* part : value->op->operands) appendLanes(part, lanes);
    return;
  }
  for (uint32_t i = 0; i < laneCount(value); ++i) lanes.push_back(Lane::of(value, i));
}

bool isSplat(const Value* value) { return value->op && value->op->opcode == Opcode::Splat; }

bool allLanesConstant(const Value* value) {
  if (value->isConstant()) return true;
  return (isSplat(value) || (value->op && value->op->opcode == Opcode::Concat)) &&
         llvm::all_of(value->op->operands, std::mem_fn(&Value::isConstant));
}

// Lanes lie in memory order, the first in the lowest bits.
Value* bitcastConstants(Builder& builder, Value* a, Type to) {
  const int fromBytes = byteWidth(a->type.element);
  const int toBytes = byteWidth(to.element);
  llvm::SmallVector<Value*> parts;
  uint64_t bits = 0;
  for (uint32_t byte = 0; byte < laneCount(a) * fromBytes; ++byte) {
    const uint64_t lane = Lane::of(a, byte / fromBytes).source->bits;
    bits |= (lane >> (byte % fromBytes * 8) & 0xff) << (byte % toBytes * 8);
    if ((byte + 1) % toBytes == 0) {
      parts.push_back(builder.constant(to.element, std::exchange(bits, 0)));
    }
  }
  return to.isVector() ? builder.concat(parts) : parts[0];
}

}  // namespace

Lane Lane::of(Value* value, uint32_t index) {
  const Op* op = value->op;
  if (!op) return {value, index};
  switch (op->opcode) {
    case Opcode::Splat: return of(op->operands[0], 0);
    case Opcode::Shuffle: return of(op->operands[0], op->get<Lanes>().lanes[index]);
    case Opcode::Extract:
      if (!op->operands[1]->isConstant() || op->operands[1]->bits >= op->operands[0]->type.lanes) {
        break;
      }
      return of(op->operands[0], op->operands[1]->bits);
    case Opcode::Concat:
      if (op->operands.size() == value->type.lanes) return of(op->operands[index], 0);
      for (Value* part : op->operands) {
        if (index < laneCount(part)) return of(part, index);
        index -= laneCount(part);
      }
      break;
    default: break;
  }
  return {value, index};
}

Value* Builder::scalar(Lane lane) {
  if (!lane.source->type.isVector()) return lane.source;
  return state_->pure(Opcode::Extract, {lane.source, integer(DType::I32, lane.index)},
                      lane.source->type.element);
}

Value* Builder::gather(llvm::ArrayRef<Lane> lanes) {
  const Type type(lanes[0].source->type.element, lanes.size());
  if (!lanes[0].source->type.isVector() && llvm::all_equal(lanes)) {
    return state_->pure(Opcode::Splat, lanes[0].source, type);
  }

  // Each run of lanes from one vector is one part.
  llvm::SmallVector<Value*, 16> parts;
  while (!lanes.empty()) {
    Value* source = lanes[0].source;
    size_t length = 1;
    bool isWhole = lanes[0].index == 0;
    for (; source->type.isVector() && length < lanes.size() && lanes[length].source == source;
         ++length) {
      isWhole &= lanes[length].index == length;
    }
    if (isWhole && length == laneCount(source)) {
      parts.push_back(source);
    } else if (length == 1 && type.lanes > 1) {
      parts.push_back(scalar(lanes[0]));
    } else {
      Lanes order;
      order.lanes.reserve(length);
      for (const Lane& lane : lanes.take_front(length)) order.lanes.push_back(lane.index);
      parts.push_back(
          state_->pure(Opcode::Shuffle, source, Type(type.element, length), std::move(order)));
    }
    lanes = lanes.drop_front(length);
  }
  return parts.size() == 1 ? parts[0] : state_->pure(Opcode::Concat, parts, type);
}

Value* Builder::concat(llvm::ArrayRef<Value*> parts) {
  llvm::SmallVector<Lane, 16> lanes;
  for (Value* part : parts) {
    assert(part->type.element == parts[0]->type.element && !part->type.isPointer());
    appendLanes(part, lanes);
  }
  return gather(lanes);
}

Value* Builder::splat(Value* scalar, uint32_t lanes) {
  assert(!scalar->type.isVector() && lanes > 0);
  return state_->pure(Opcode::Splat, scalar, Type(scalar->type.element, lanes));
}

Value* Builder::extract(Value* vector, Value* index) {
  if (index->isConstant() && index->bits < vector->type.lanes) {
    return scalar(Lane::of(vector, index->bits));
  }
  // An index that unrolling puts out of range is in code that must not run, so any lane serves.
  if (index->isConstant() || isSplat(vector)) return scalar(Lane::of(vector, 0));
  return state_->pure(Opcode::Extract, {vector, index}, vector->type.element);
}

Value* Builder::shuffle(Value* vector, llvm::ArrayRef<uint32_t> lanes) {
  llvm::SmallVector<Lane, 16> chosen;
  for (const uint32_t lane : lanes) {
    assert(lane < vector->type.lanes);
    chosen.push_back(Lane::of(vector, lane));
  }
  return gather(chosen);
}

Value* Builder::bitcast(Value* a, Type to) {
  if (const Op* inner = definedBy(a, Opcode::Bitcast, function())) a = inner->operands[0];
  if (a->type == to) return a;
  if (a->type.element == to.element && !to.isPointer() && !a->type.isPointer()) {
    return to.isVector() ? concat(a) : scalar(Lane::of(a, 0));
  }
  if (a->type.isScalarInteger() && to.isScalarInteger()) return cast(a, to);
  if (allLanesConstant(a) && a->type.element != DType::Bool && to.element != DType::Bool) {
    return bitcastConstants(*this, a, to);
  }
  return state_->pure(Opcode::Bitcast, a, to);
}

Value* Builder::State::foldLanes(llvm::ArrayRef<Value*> operands,
                                 llvm::function_ref<Value*(llvm::ArrayRef<Value*>)> scalarOp) {
  const uint32_t lanes = operands[0]->type.lanes;
  const auto lane = [&](uint32_t index) {
    llvm::SmallVector<Value*, 3> scalars;
    for (Value* operand : operands) scalars.push_back(builder.scalar(Lane::of(operand, index)));
    return scalarOp(scalars);
  };
  if (llvm::all_of(operands, isSplat)) return builder.splat(lane(0), lanes);
  if (!llvm::all_of(operands, allLanesConstant)) return nullptr;
  llvm::SmallVector<Value*, 16> results;
  for (uint32_t index = 0; index < lanes; ++index) results.push_back(lane(index));
  return builder.concat(results);
}

}  // namespace cutec::ir
