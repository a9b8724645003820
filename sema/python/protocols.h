// Python's operators and conversions on any value. Each calls an Instance's, a Record's or a
// metaclass's special methods first, then falls back on the value that an Instance wraps. Dynamic
// operands go to python/scalars.h. One that must look inside an unknown throws UnknownOperand.
#pragma once

#include <llvm/ADT/APInt.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include "frontend/ast.h"
#include "sema/python/value.h"

namespace cutec::sema {

Value makeStr(Evaluator& ev, llvm::StringRef text);
Value makeBytes(Evaluator& ev, llvm::StringRef data);
Value makeTuple(Evaluator& ev, Values items);
List* makeList(Evaluator& ev, Values items = {});
Dict* makeDict(Evaluator& ev);
Set* makeSet(Evaluator& ev);
// `value` is read as signed.
Value makeInt(Evaluator& ev, const llvm::APInt& value);
// Of a Bool, Int or BigInt, as a signed number at least 64 bits wide.
llvm::APInt bigValue(Value integer);

// Each raises TypeError for a value of another type. They take subclasses and literal typed
// scalars, and reject any other dynamic value with `not-constexpr`.
int64_t toIndex(Evaluator& ev, Value value);
double toDouble(Evaluator& ev, Value value);
llvm::StringRef toText(Evaluator& ev, Value value);
bool truth(Evaluator& ev, Value value);

// `op` is not Not.
Value unary(Evaluator& ev, ast::UnaryOp op, Value operand);
Value binary(Evaluator& ev, ast::BinaryOp op, Value left, Value right, bool inPlace = false);
// `__iadd__` and its like.
Symbol inPlaceMethod(ast::BinaryOp op);
// Any op. The result can be dynamic, also for tuples that hold dynamic values, or any object.
Value compare(Evaluator& ev, ast::CompareOp op, Value left, Value right);
// Identity or equality, as a container tests its members.
bool equal(Evaluator& ev, Value left, Value right);
uint64_t hashOf(Evaluator& ev, Value value);

int64_t length(Evaluator& ev, Value value);
// Subscripting a class tries its metaclass's `__getitem__`, then `__class_getitem__`. A list, tuple
// or dict rejects a dynamic index with `dynamic-index`.
Value getItem(Evaluator& ev, Value container, Value index);
void setItem(Evaluator& ev, Value container, Value index, Value item);
void deleteItem(Evaluator& ev, Value container, Value index);

// Unbound if the key is absent. Unknown keys are kept; a miss in a dict that holds one, and a
// search for one, throw UnknownOperand.
Value findItem(Evaluator& ev, const HashedCells* table, Value key);
void insertItem(Evaluator& ev, HashedCells* table, Value key, Value item);
bool removeItem(Evaluator& ev, HashedCells* table, Value key);

// What `iter` gives, as an Iterator.
Iterator* iterate(Evaluator& ev, Value iterable);
// Calls `visit` until it returns false. A tuple, list or range needs no Iterator.
void forEach(Evaluator& ev, Value iterable, llvm::function_ref<bool(Value)> visit);
ValueVector collect(Evaluator& ev, Value iterable);

// A dynamic value that is not a literal reads `?`, or `?{div=8}`, and an unknown is thrown unless
// `Evaluator::showsUnknowns` is set.
std::string strOf(Evaluator& ev, Value value);
std::string reprOf(Evaluator& ev, Value value);
// One field of an f-string. `conversion` is 'r', 's', 'a' or 0.
std::string formatField(Evaluator& ev, Value value, char conversion, llvm::StringRef spec);

}  // namespace cutec::sema
