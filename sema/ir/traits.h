// What each opcode is like. Passes ask these, and never compare opcodes by their order.
#pragma once

#include "sema/ir/ir.h"

namespace cutec {
enum class ScalarOp : uint8_t;
}

namespace cutec::ir {
namespace trait {

enum : uint16_t {
  // It works on each lane alone, and the builder can fold it.
  LaneWise = 1 << 0,
  // It is a ScalarOp of one, two or three operands of one type.
  Unary = 1 << 1 | LaneWise,
  Binary = 1 << 2 | LaneWise,
  Ternary = 1 << 3 | LaneWise,
  Commutative = 1 << 4,
  Comparison = 1 << 5,
  Division = 1 << 6,
  Overflows = 1 << 7,
  Bitwise = 1 << 8,
  MovesLanes = 1 << 9,
  MakesAddress = 1 << 10,
  HostOnly = 1 << 11,
};

constexpr unsigned of(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case Add:
    case Mul: return Binary | Overflows | Commutative;
    case Sub: return Binary | Overflows;
    case Div:
    case Pow: return Binary;
    case FloorDiv:
    case Mod:
    case CeilDiv: return Binary | Division;
    case Min:
    case Max: return Binary | Commutative;
    case And:
    case Or:
    case Xor: return Binary | Bitwise | Commutative;
    case Shl:
    case Shr: return Binary | Bitwise;
    case Eq:
    case Ne: return Binary | Comparison | Commutative;
    case Lt:
    case Le: return Binary | Comparison;
    case Neg:
    case Abs: return Unary;
    case Not: return Unary | Bitwise;
    case Fma: return Ternary;
    case Select:
    case Cast:
    case Bitcast:
    case Assume: return LaneWise;
    case Concat:
    case Splat:
    case Extract:
    case Shuffle: return MovesLanes;
    case StackSlot:
    case Shared:
    case Offset: return MakesAddress;
    case Check:
    case DeviceAttribute:
    case TensorMap:
    case Launch: return HostOnly;
    case Load:
    case Store:
    case If:
    case For:
    case While:
    case Print:
    case Intrinsic:
    case Asm: return 0;
  }
  return 0;
}

constexpr bool has(Opcode opcode, unsigned traits) { return (of(opcode) & traits) == traits; }

}  // namespace trait

constexpr bool isLaneWise(Opcode opcode) { return trait::has(opcode, trait::LaneWise); }
constexpr bool isUnary(Opcode opcode) { return trait::has(opcode, trait::Unary); }
constexpr bool isBinary(Opcode opcode) { return trait::has(opcode, trait::Binary); }
constexpr bool isScalarOp(Opcode opcode) {
  return isUnary(opcode) || isBinary(opcode) || trait::has(opcode, trait::Ternary);
}
// Only if `isScalarOp`.
ScalarOp scalarOpOf(Opcode opcode);
constexpr bool isCommutative(Opcode opcode) { return trait::has(opcode, trait::Commutative); }
constexpr bool isComparison(Opcode opcode) { return trait::has(opcode, trait::Comparison); }
// Of integers, it fails for a zero divisor.
constexpr bool isDivision(Opcode opcode) { return trait::has(opcode, trait::Division); }
// Of integers, it has an Overflow rule.
constexpr bool mayOverflow(Opcode opcode) { return trait::has(opcode, trait::Overflows); }
constexpr bool isBitwise(Opcode opcode) { return trait::has(opcode, trait::Bitwise); }
constexpr bool movesLanes(Opcode opcode) { return trait::has(opcode, trait::MovesLanes); }
constexpr bool makesAddress(Opcode opcode) { return trait::has(opcode, trait::MakesAddress); }
constexpr bool isHostOnly(Opcode opcode) { return trait::has(opcode, trait::HostOnly); }

}  // namespace cutec::ir
