// Builds MLIR operations by name. The dialects' typed builders would cost each file that includes
// them about 25 s of compile time.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinTypes.h>

#include "sema/ir/ir.h"

namespace cutec::codegen {

// The numbers of the arith dialect's predicates.
enum class IntegerTest : uint8_t { Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge };
enum class FloatTest : uint8_t { Eq = 1, Gt = 2, Lt = 4, Le = 5, Ne = 13 };

// 0 for a scalar.
uint32_t lanesOf(mlir::Type type);
mlir::Type elementOf(mlir::Type type);
// `element`, with the lanes of `shape`.
mlir::Type shapedLike(mlir::Type shape, mlir::Type element);
// On the device, where shared memory has 32-bit addresses.
unsigned bitsOf(ir::Type type);

class Emitter {
 public:
  using Value = mlir::Value;
  using Values = llvm::ArrayRef<mlir::Value>;
  using Properties = llvm::ArrayRef<mlir::NamedAttribute>;

  // Adds to the end of a module's body.
  Emitter(mlir::MLIRContext& context, mlir::Block& moduleBody);

  mlir::OpBuilder builder;
  // Given to each new operation.
  mlir::Location location;

  // Constants and stack slots go to the start of the block.
  void enterFunction(mlir::Block& entry);

  mlir::Type type(ir::Type type);
  mlir::Type integerType(unsigned bits) { return builder.getIntegerType(bits); }
  mlir::Type bytesType(uint64_t count);
  // Null for no types, and a struct for several.
  mlir::Type resultType(llvm::ArrayRef<mlir::Type> types);
  // Parses MLIR's text; null if that fails.
  mlir::Attribute attribute(llvm::StringRef text);

  mlir::Operation* create(llvm::StringRef name, Values operands, llvm::ArrayRef<mlir::Type> results,
                          Properties properties = {}, unsigned regions = 0);
  // The result, or null if `result` is.
  Value value(llvm::StringRef name, Values operands, mlir::Type result, Properties properties = {});
  Value binary(llvm::StringRef name, Value a, Value b, Properties properties = {}) {
    return value(name, {a, b}, a.getType(), properties);
  }
  // The flag for an integer operation whose result is known to fit `type`.
  mlir::NamedAttribute noWrap(DType type);

  // A vector type repeats the number in each lane.
  Value integer(mlir::Type type, ir::Wide number);
  Value real(mlir::Type type, double number);
  Value constant(const ir::Value& constant);
  Value poison(mlir::Type type) { return value("llvm.mlir.poison", {}, type); }

  Value compare(IntegerTest test, Value a, Value b);
  Value compare(FloatTest test, Value a, Value b);
  Value select(Value condition, Value a, Value b);
  Value bitcast(Value a, mlir::Type to);
  Value resizeInteger(Value a, mlir::Type to, bool isSigned);

  Value lane(Value vector, Value index);
  Value lane(Value vector, uint32_t index) { return lane(vector, integer(integerType(32), index)); }
  Value shuffle(Value a, Value b, llvm::ArrayRef<int32_t> lanes);
  Value slice(Value vector, uint32_t first, uint32_t count);
  // A vector of the scalars and vectors.
  Value concat(Values parts);
  // Applies a function of scalars to the operands, or to each of their lanes.
  Value mapLanes(Values operands, llvm::function_ref<Value(Values)> function);
  // The inverse of `resultType`.
  llvm::SmallVector<Value> unpack(Value result, size_t count);

  Value stackSlot(uint64_t bytes, uint64_t alignment);
  // The address of a global with the given properties, which is made on first use.
  Value global(llvm::StringRef name, ir::Space space, uint64_t bytes, Properties properties);

  Value callIntrinsic(llvm::StringRef name, Values operands, mlir::Type result);
  // Declares the function on first use.
  Value callExternal(llvm::StringRef name, Values operands, mlir::Type result);
  Value inlinePtx(llvm::StringRef text, llvm::StringRef constraints, Values operands,
                  mlir::Type result, bool pure);

 private:
  Value constant(mlir::Type type, mlir::Attribute element);
  Value call(llvm::StringRef opName, mlir::NamedAttribute callee, Values operands,
             mlir::Type result);
  void declare(llvm::StringRef opName, llvm::StringRef symbol,
               llvm::SmallVector<mlir::NamedAttribute> properties);

  mlir::Block& moduleBody_;
  mlir::Block* entry_ = nullptr;
  llvm::DenseMap<std::pair<mlir::Type, mlir::Attribute>, Value> constants_;
  llvm::StringMap<mlir::Attribute> attributes_;
  llvm::StringMap<std::monostate> symbols_;
};

}  // namespace cutec::codegen
