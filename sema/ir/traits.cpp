#include "sema/ir/traits.h"

#include <cutec/scalar_bits.h>
#include <llvm/Support/ErrorHandling.h>

namespace cutec::ir {

ScalarOp scalarOpOf(Opcode opcode) {
  switch (opcode) {
    case Opcode::Add: return ScalarOp::Add;
    case Opcode::Sub: return ScalarOp::Sub;
    case Opcode::Mul: return ScalarOp::Mul;
    case Opcode::Div: return ScalarOp::Div;
    case Opcode::FloorDiv: return ScalarOp::FloorDiv;
    case Opcode::Mod: return ScalarOp::Mod;
    case Opcode::CeilDiv: return ScalarOp::CeilDiv;
    case Opcode::Pow: return ScalarOp::Pow;
    case Opcode::Min: return ScalarOp::Min;
    case Opcode::Max: return ScalarOp::Max;
    case Opcode::And: return ScalarOp::And;
    case Opcode::Or: return ScalarOp::Or;
    case Opcode::Xor: return ScalarOp::Xor;
    case Opcode::Shl: return ScalarOp::Shl;
    case Opcode::Shr: return ScalarOp::Shr;
    case Opcode::Eq: return ScalarOp::Eq;
    case Opcode::Ne: return ScalarOp::Ne;
    case Opcode::Lt: return ScalarOp::Lt;
    case Opcode::Le: return ScalarOp::Le;
    case Opcode::Neg: return ScalarOp::Neg;
    case Opcode::Not: return ScalarOp::Not;
    case Opcode::Abs: return ScalarOp::Abs;
    case Opcode::Fma: return ScalarOp::Fma;
    default: llvm_unreachable("the op is no ScalarOp");
  }
}

}  // namespace cutec::ir
