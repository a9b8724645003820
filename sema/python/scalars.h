// Operators on dynamic numbers and vectors, with the language's promotion rules.
#pragma once

#include "frontend/ast.h"
#include "sema/python/evaluator.h"

namespace cutec::sema {

// A Python number, or a typed scalar or vector.
bool isNumeric(Value value);
// Whether the number is Python's, or a literal.
inline bool isStaticNumber(Value number) { return !number.isDynamic() || number.isLiteral(); }

// The IR value, after checking that it can be used here (`scope-escape`).
ir::Value* use(Evaluator& ev, Value dynamic);
// The Python number that a literal typed scalar holds; any other value itself.
Value staticValue(Evaluator& ev, Value value);
// A Python number or a dynamic one as `type`, by the rules of `Int32(x)`.
Value convert(Evaluator& ev, Value number, DType type);
// Between a static number and its bits as a `type`, without making an IR constant.
uint64_t constantBits(Evaluator& ev, Value number, DType type);
Value numberFromBits(Evaluator& ev, uint64_t bits, DType type);
// Boolean, Int32 (or Int64, if it must be) or Float32 for a Python number; a dynamic one itself.
Value toTyped(Evaluator& ev, Value number);
// Whether the Python number can stand for a value of `type` unchanged in kind.
bool adapts(Value pythonNumber, DType type);

// True of floats and negative integers. Where CuTe DSL makes a static number a run-time one, any
// other can stay a literal, and so still serve as a constant.
bool computesOtherwiseIfStatic(const ir::Value* constant);

// The bits of a run-time unsigned number, as a signed one; any other number itself.
Value asSigned(Evaluator& ev, Value number);

// The type that an operator over these numbers works in. A Python number has its default type.
DType commonType(Evaluator& ev, Values numbers);
// Int32 or its like.
Class* scalarClass(Evaluator& ev, DType type);
// The operands as IR values of one type: promoted, with scalars repeated over a vector's lanes.
llvm::SmallVector<ir::Value*, 3> unify(Evaluator& ev, Values numbers,
                                       std::optional<DType> type = {});
// The result of an operation, which is a literal if all its operands are static or literals.
Value resultOf(ir::Value* result, Values operands);

// At least one operand is dynamic. Each gives NotImplemented if the other is not a number.
Value typedUnary(Evaluator& ev, ast::UnaryOp op, Value operand);
Value typedBinary(Evaluator& ev, ast::BinaryOp op, Value left, Value right);
// Eq to Ge.
Value typedCompare(Evaluator& ev, ast::CompareOp op, Value left, Value right);
Value typedMinMax(Evaluator& ev, bool isMax, Value left, Value right);
Value typedAbs(Evaluator& ev, Value operand);
// Raises ZeroDivisionError for a static zero; `typed` is the divisor as an operand.
void checkDivisor(Evaluator& ev, Value divisor, const ir::Value* typed);

// A Python bool or a dynamic Boolean: the truth of any value.
Value condition(Evaluator& ev, Value value);
// `and`, `or` and `not` of such conditions, with both sides already evaluated.
Value conditionAnd(Evaluator& ev, Value left, Value right);
Value conditionOr(Evaluator& ev, Value left, Value right);
Value conditionNot(Evaluator& ev, Value operand);

// Whether the running code is the body of a jit function or kernel, or is called from one.
inline bool isStaging(const Evaluator& ev) { return ev.builder.function() != nullptr; }

// Reports `unsupported` if setting the attribute would replace a special method of a scalar class.
void checkPatchable(Evaluator& ev, const Class* type, Symbol name);

// Whether the value is computed from constants and the device's attributes alone.
bool isDeviceQuery(Value dynamic);

// `?`, `?{div=8}`, `?{i64 div=8}`, or a literal's number.
std::string describeDynamic(Evaluator& ev, Value dynamic);

}  // namespace cutec::sema
