// Integers that are static or dynamic, so that the algebra is written once for both.
#pragma once

#include <llvm/ADT/StringRef.h>

#include "sema/ir/builder.h"

namespace cutec::layout {

// Thrown when a precondition is broken.
struct Error {
  std::string reason;
};

// A condition is an Int too: a static 0 or 1, or a dynamic Bool.
struct Int {
  int64_t number = 0;
  ir::Value* value = nullptr;  // Null if it is static.
  bool isLiteral = false;      // Dynamic, but made only from static values.

  Int(int64_t number = 0) : number(number) {}
  Int(ir::Value* value, bool isLiteral) : value(value), isLiteral(isLiteral) {}

  bool isStatic() const { return value == nullptr; }
  bool is(int64_t other) const { return isStatic() && number == other; }
  bool hasWideType() const { return value && bitWidth(value->type.element) == 64; }
  ir::Facts facts() const;
  // The bits that may be set.
  int64_t possibleBits() const;
  bool operator==(const Int&) const = default;
};

// The type of a dynamic sum or product.
enum class Width : uint8_t {
  Exact,   // Its operands', and the host checks that it fits: for extents and coordinates.
  Narrow,  // Its operands', and the caller vouches that it fits: for offsets in a small memory.
  Wide,    // 64 bits, unless it is known to fit 32: for strides and all other offsets.
};

// A result is static if its operands are, or if a static 0 or 1 decides it.
class Arithmetic {
 public:
  explicit Arithmetic(ir::Builder& builder) : builder_(builder) {}
  virtual ~Arithmetic() = default;

  Int add(Int a, Int b, Width width = Width::Exact);
  Int subtract(Int a, Int b, Width width = Width::Exact);
  Int multiply(Int a, Int b, Width width = Width::Exact);
  Int floorDiv(Int a, Int b);
  Int ceilDiv(Int a, Int b);
  Int mod(Int a, Int b);
  Int min(Int a, Int b);
  Int max(Int a, Int b);
  Int abs(Int a);
  // An extent as a divisor. An empty mode has no valid coordinate, so any quotient will do.
  Int nonZero(Int extent) { return max(extent, 1); }
  // `a ^ ((a & mask) >> shift)`, where a negative shift is to the left.
  Int xorShifted(Int a, int64_t mask, int64_t shift);
  // `a & mask`
  Int keepBits(Int a, int64_t mask);
  Int widen(Int a);
  // In 32 bits, if it is wider and known to fit.
  Int narrow(Int a);
  Int assumeNonNegative(Int a);

  Int less(Int a, Int b);
  Int atMost(Int a, Int b);
  Int equal(Int a, Int b);
  Int divides(Int divisor, Int a) { return equal(mod(a, nonZero(divisor)), 0); }
  Int both(Int a, Int b);
  Int either(Int a, Int b);
  Int negate(Int condition);
  Int select(Int condition, Int a, Int b);

  // Throws if the condition is known to be false, and adds a Check if it is not known. Each `{}` in
  // the reason is the next value.
  void require(Int condition, llvm::StringRef reason, llvm::ArrayRef<Int> values);
  // For a kernel that indexes `extent` steps of `stride` in 32 bits: its launch fails if the last
  // step would wrap, as far as the host can tell.
  void requireNarrowSpan(Int extent, Int stride);
  std::string text(Int a) { return a.isStatic() ? std::to_string(a.number) : describe(a); }

 protected:
  // Called on each dynamic operand of an op that is about to be built.
  virtual void checkUse(Int /*dynamic*/) {}
  virtual std::string describe(Int /*dynamic*/) { return "?"; }

 private:
  ir::Value* operand(Int a, DType type);
  Int emit(ir::Opcode opcode, Int a, Int b, DType type, ir::Overflow overflow);
  Int emit(ir::Opcode opcode, Int a, Int b);
  Int emitGrowing(ir::Opcode opcode, Int a, Int b, Width width);

  ir::Builder& builder_;
};

// Replaces each `{}` with the next part.
std::string substitute(llvm::StringRef format, llvm::ArrayRef<std::string> parts);

}  // namespace cutec::layout
