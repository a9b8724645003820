#include "codegen/device/emitter.h"

#include <llvm/ADT/Sequence.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/LLVMIR/LLVMTypes.h>

namespace cutec::codegen {
namespace {

using mlir::Value;

unsigned addressSpace(ir::Space space) {
  switch (space) {
    case ir::Space::Global: return 1;
    case ir::Space::Shared: return 3;
    case ir::Space::ClusterShared: return 7;
    default: return 0;
  }
}

}  // namespace

uint32_t lanesOf(mlir::Type type) {
  const auto vector = mlir::dyn_cast<mlir::VectorType>(type);
  return vector ? vector.getNumElements() : 0;
}

mlir::Type elementOf(mlir::Type type) {
  const auto vector = mlir::dyn_cast<mlir::VectorType>(type);
  return vector ? vector.getElementType() : type;
}

mlir::Type shapedLike(mlir::Type shape, mlir::Type element) {
  const int64_t lanes = lanesOf(shape);
  return lanes ? mlir::VectorType::get({lanes}, element) : element;
}

unsigned bitsOf(ir::Type type) {
  if (type.space == ir::Space::Shared || type.space == ir::Space::ClusterShared) return 32;
  return bitWidth(type.element) * std::max(type.lanes, 1U);
}

Emitter::Emitter(mlir::MLIRContext& context, mlir::Block& moduleBody)
    : builder(&context), location(builder.getUnknownLoc()), moduleBody_(moduleBody) {
  builder.setInsertionPointToEnd(&moduleBody);
}

void Emitter::enterFunction(mlir::Block& entry) {
  entry_ = &entry;
  constants_.clear();
  builder.setInsertionPointToEnd(&entry);
}

mlir::Type Emitter::type(ir::Type type) {
  if (type.isPointer())
    return mlir::LLVM::LLVMPointerType::get(builder.getContext(), addressSpace(type.space));
  mlir::Type element;
  switch (type.element) {
    case DType::F16: element = builder.getF16Type(); break;
    case DType::BF16: element = builder.getBF16Type(); break;
    case DType::F32: element = builder.getF32Type(); break;
    case DType::F64: element = builder.getF64Type(); break;
    default: element = integerType(bitWidth(type.element));
  }
  return type.isVector() ? mlir::VectorType::get({int64_t{type.lanes}}, element) : element;
}

mlir::Type Emitter::bytesType(uint64_t count) {
  return mlir::LLVM::LLVMArrayType::get(integerType(8), count);
}

mlir::Type Emitter::resultType(llvm::ArrayRef<mlir::Type> types) {
  if (types.size() > 1) return mlir::LLVM::LLVMStructType::getLiteral(builder.getContext(), types);
  return types.empty() ? mlir::Type() : types.front();
}

mlir::Attribute Emitter::attribute(llvm::StringRef text) {
  mlir::Attribute& parsed = attributes_[text];
  if (!parsed) parsed = mlir::parseAttribute(text, builder.getContext());
  return parsed;
}

mlir::Operation* Emitter::create(llvm::StringRef name, Values operands,
                                 llvm::ArrayRef<mlir::Type> results, Properties properties,
                                 unsigned regions) {
  mlir::OperationState state(location, name, operands, results);
  if (!properties.empty()) state.propertiesAttr = builder.getDictionaryAttr(properties);
  for (unsigned i = 0; i < regions; ++i) state.addRegion();
  return builder.create(state);
}

Value Emitter::value(llvm::StringRef name, Values operands, mlir::Type result,
                     Properties properties) {
  if (result) return create(name, operands, result, properties)->getResult(0);
  create(name, operands, {}, properties);
  return {};
}

mlir::NamedAttribute Emitter::noWrap(DType type) {
  return {"overflowFlags",
          attribute(isSigned(type) ? "#arith.overflow<nsw>" : "#arith.overflow<nuw>")};
}

Value Emitter::constant(mlir::Type type, mlir::Attribute element) {
  Value& cached = constants_[{type, element}];
  if (cached) return cached;
  if (const auto vector = mlir::dyn_cast<mlir::VectorType>(type))
    element = mlir::DenseElementsAttr::get(vector, element);
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(entry_);
  return cached = value("llvm.mlir.constant", {}, type, {{"value", element}});
}

Value Emitter::integer(mlir::Type type, ir::Wide number) {
  const mlir::Type element = elementOf(type);
  const llvm::APInt bits(64, static_cast<uint64_t>(number));
  return constant(type,
                  builder.getIntegerAttr(element, bits.trunc(element.getIntOrFloatBitWidth())));
}

Value Emitter::real(mlir::Type type, double number) {
  return constant(type, builder.getFloatAttr(elementOf(type), number));
}

Value Emitter::constant(const ir::Value& number) {
  const mlir::Type to = type(number.type);
  if (number.type.isPointer())
    return value("llvm.inttoptr", integer(integerType(64), number.bits), to);
  auto realType = mlir::dyn_cast<mlir::FloatType>(to);
  if (!realType) return integer(to, number.bits);
  const llvm::APInt bits = llvm::APInt(64, number.bits).trunc(realType.getWidth());
  return constant(to, builder.getFloatAttr(to, llvm::APFloat(realType.getFloatSemantics(), bits)));
}

Value Emitter::compare(IntegerTest test, Value a, Value b) {
  return value("arith.cmpi", {a, b}, shapedLike(a.getType(), integerType(1)),
               {{"predicate", builder.getI64IntegerAttr(static_cast<int64_t>(test))}});
}

Value Emitter::compare(FloatTest test, Value a, Value b) {
  return value("arith.cmpf", {a, b}, shapedLike(a.getType(), integerType(1)),
               {{"predicate", builder.getI64IntegerAttr(static_cast<int64_t>(test))}});
}

Value Emitter::select(Value condition, Value a, Value b) {
  return value("llvm.select", {condition, a, b}, a.getType());
}

Value Emitter::bitcast(Value a, mlir::Type to) {
  return a.getType() == to ? a : value("llvm.bitcast", a, to);
}

Value Emitter::resizeInteger(Value a, mlir::Type to, bool isSigned) {
  const unsigned fromBits = elementOf(a.getType()).getIntOrFloatBitWidth();
  const unsigned toBits = elementOf(to).getIntOrFloatBitWidth();
  if (fromBits == toBits) return a;
  if (fromBits > toBits) return value("arith.trunci", a, to);
  return value(isSigned ? "arith.extsi" : "arith.extui", a, to);
}

Value Emitter::lane(Value vector, Value index) {
  return value("llvm.extractelement", {vector, index}, elementOf(vector.getType()));
}

Value Emitter::shuffle(Value a, Value b, llvm::ArrayRef<int32_t> lanes) {
  const auto count = static_cast<int64_t>(lanes.size());
  return value("llvm.shufflevector", {a, b}, mlir::VectorType::get({count}, elementOf(a.getType())),
               {{"mask", builder.getDenseI32ArrayAttr(lanes)}});
}

Value Emitter::slice(Value vector, uint32_t first, uint32_t count) {
  if (count == lanesOf(vector.getType())) return vector;
  return shuffle(vector, vector, llvm::to_vector_of<int32_t>(llvm::seq(first, first + count)));
}

Value Emitter::concat(Values parts) {
  const mlir::Type first = parts.front().getType();
  const auto partLanes = static_cast<int32_t>(lanesOf(first));
  if (partLanes != 0 && llvm::has_single_bit(parts.size()) &&
      llvm::all_of(parts, [&](Value part) { return part.getType() == first; })) {
    // Whole parts stay packed in their registers.
    if (parts.size() == 1) return parts.front();
    const size_t half = parts.size() / 2;
    const Value low = concat(parts.take_front(half));
    const Value high = concat(parts.drop_front(half));
    return shuffle(low, high, llvm::to_vector(llvm::seq<int32_t>(partLanes * parts.size())));
  }

  llvm::SmallVector<Value> scalars;
  for (const Value part : parts) {
    const uint32_t lanes = lanesOf(part.getType());
    if (lanes == 0) scalars.push_back(part);
    for (uint32_t i = 0; i < lanes; ++i) scalars.push_back(lane(part, i));
  }
  const auto count = static_cast<int64_t>(scalars.size());
  Value vector = poison(mlir::VectorType::get({count}, elementOf(first)));
  for (int64_t i = 0; i < count; ++i) {
    vector = value("llvm.insertelement", {vector, scalars[i], integer(integerType(32), i)},
                   vector.getType());
  }
  return vector;
}

Value Emitter::mapLanes(Values operands, llvm::function_ref<Value(Values)> function) {
  const uint32_t lanes = lanesOf(operands.front().getType());
  if (lanes == 0) return function(operands);
  llvm::SmallVector<Value> results;
  for (uint32_t i = 0; i < lanes; ++i) {
    llvm::SmallVector<Value> scalars;
    for (const Value operand : operands) scalars.push_back(lane(operand, i));
    results.push_back(function(scalars));
  }
  return concat(results);
}

llvm::SmallVector<Value> Emitter::unpack(Value result, size_t count) {
  if (count <= 1) return llvm::SmallVector<Value>(count, result);
  llvm::SmallVector<Value> fields;
  const auto structType = mlir::cast<mlir::LLVM::LLVMStructType>(result.getType());
  for (const auto [index, fieldType] : llvm::enumerate(structType.getBody())) {
    fields.push_back(
        value("llvm.extractvalue", result, fieldType,
              {{"position", builder.getDenseI64ArrayAttr(static_cast<int64_t>(index))}}));
  }
  return fields;
}

Value Emitter::stackSlot(uint64_t bytes, uint64_t alignment) {
  const Value one = integer(integerType(32), 1);
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfterValue(one);
  return value("llvm.alloca", one, type(ir::Type::pointer(ir::Space::Register)),
               {{"alignment", builder.getI64IntegerAttr(static_cast<int64_t>(alignment))},
                {"elem_type", mlir::TypeAttr::get(bytesType(bytes))}});
}

void Emitter::declare(llvm::StringRef opName, llvm::StringRef symbol,
                      llvm::SmallVector<mlir::NamedAttribute> properties) {
  if (!symbols_.try_emplace(symbol).second) return;
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&moduleBody_);
  properties.emplace_back("sym_name", builder.getStringAttr(symbol));
  create(opName, {}, {}, properties, /*regions=*/1)->setLoc(builder.getUnknownLoc());
}

Value Emitter::global(llvm::StringRef name, ir::Space space, uint64_t bytes,
                      Properties properties) {
  llvm::SmallVector<mlir::NamedAttribute> all(properties);
  all.emplace_back("addr_space", builder.getI32IntegerAttr(static_cast<int>(addressSpace(space))));
  all.emplace_back("global_type", mlir::TypeAttr::get(bytesType(bytes)));
  declare("llvm.mlir.global", name, std::move(all));
  return value("llvm.mlir.addressof", {}, type(ir::Type::pointer(space)),
               {{"global_name", mlir::FlatSymbolRefAttr::get(builder.getContext(), name)}});
}

Value Emitter::call(llvm::StringRef opName, mlir::NamedAttribute callee, Values operands,
                    mlir::Type result) {
  const auto count = static_cast<int32_t>(operands.size());
  return value(opName, operands, result,
               {callee,
                {"op_bundle_sizes", builder.getDenseI32ArrayAttr({})},
                {"operandSegmentSizes", builder.getDenseI32ArrayAttr({count, 0})}});
}

Value Emitter::callIntrinsic(llvm::StringRef name, Values operands, mlir::Type result) {
  return call("llvm.call_intrinsic", {"intrin", builder.getStringAttr(name)}, operands, result);
}

Value Emitter::callExternal(llvm::StringRef name, Values operands, mlir::Type result) {
  const auto signature = mlir::LLVM::LLVMFunctionType::get(
      result ? result : mlir::LLVM::LLVMVoidType::get(builder.getContext()),
      llvm::to_vector(mlir::ValueRange(operands).getTypes()));
  declare("llvm.func", name, {{"function_type", mlir::TypeAttr::get(signature)}});
  return call("llvm.call", {"callee", mlir::FlatSymbolRefAttr::get(builder.getContext(), name)},
              operands, result);
}

Value Emitter::inlinePtx(llvm::StringRef text, llvm::StringRef constraints, Values operands,
                         mlir::Type result, bool pure) {
  llvm::SmallVector<mlir::NamedAttribute> properties = {
      {"asm_string", builder.getStringAttr(text)},
      {"constraints", builder.getStringAttr(constraints)}};
  if (!pure) properties.emplace_back("has_side_effects", builder.getUnitAttr());
  return value("llvm.inline_asm", operands, result, properties);
}

}  // namespace cutec::codegen
