#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/Target/LLVMIR/TypeToLLVM.h>

#include "codegen/device/backend.h"
#include "codegen/device/doors.h"

namespace cutec::codegen {
namespace {

using mlir::Value;

constexpr llvm::StringLiteral segmentSizes = "operandSegmentSizes";

std::string describeAll(llvm::ArrayRef<ir::Value*> values) {
  const auto names =
      llvm::map_range(values, [](ir::Value* value) { return describe(value->type); });
  return "(" + llvm::join(llvm::to_vector(names), ", ") + ")";
}

std::string describeLlvm(llvm::Type* type) {
  if (type->isVoidTy()) return "()";
  if (type->isIntegerTy(1)) return "Boolean";
  if (type->isIntegerTy()) return fmt::format("Int{}", type->getIntegerBitWidth());
  if (type->isBFloatTy()) return "BFloat16";
  if (type->isFloatingPointTy()) return fmt::format("Float{}", type->getScalarSizeInBits());
  if (type->isPointerTy())
    return fmt::format("pointer in space {}", type->getPointerAddressSpace());
  if (auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type))
    return fmt::format("{} x {}", vector->getNumElements(), describeLlvm(vector->getElementType()));
  llvm::ArrayRef<llvm::Type*> parts = type->subtypes();
  if (type->isFunctionTy()) parts = parts.drop_front();
  std::string text =
      "(" + llvm::join(llvm::to_vector(llvm::map_range(parts, describeLlvm)), ", ") + ")";
  if (type->isFunctionTy()) text += " -> " + describeLlvm(type->getContainedType(0));
  return text;
}

class IntrinsicLowering {
 public:
  IntrinsicLowering(Emitter& emit, Backend& backend, const ir::Op& op, Emitter::Values operands)
      : emit_(emit),
        backend_(backend),
        op_(op),
        intrinsic_(op.get<ir::Intrinsic>()),
        name_(intrinsic_.name),
        operands_(operands) {
    llvm::SmallVector<mlir::Type> types;
    for (const ir::Value* result : op.results) types.push_back(emit.type(result->type));
    result_ = emit.resultType(types);
  }

  DoorResults lower() {
    if (name_.starts_with("nvvm.")) return lowerOperation();
    const bool isLibdevice = name_.starts_with("__nv_");
    if (!isLibdevice && !name_.starts_with("llvm."))
      return invalid("is not an instruction: the name must start with `nvvm.`, `llvm.` or `__nv_`");
    if (!intrinsic_.attributes.empty())
      return invalid("has no attribute `" + intrinsic_.attributes.front().first + "`");
    return isLibdevice ? lowerLibdeviceCall() : lowerLlvmIntrinsic();
  }

 private:
  llvm::Error invalid(const llvm::Twine& problem) const {
    return llvm::createStringError("`" + name_ + "` " + problem);
  }

  llvm::Error mismatch(const llvm::Twine& reason) const {
    return invalid("cannot be used as " + describeAll(op_.operands) + " -> " +
                   describeAll(op_.results) + ": " + reason);
  }

  llvm::SmallVector<Value> unpack(Value result) { return emit_.unpack(result, op_.results.size()); }

  llvm::FunctionType* llvmSignature() const {
    mlir::LLVM::TypeToLLVMIRTranslator translator(backend_.context());
    llvm::SmallVector<llvm::Type*> parameters;
    for (const Value operand : operands_)
      parameters.push_back(translator.translateType(operand.getType()));
    return llvm::FunctionType::get(
        result_ ? translator.translateType(result_) : llvm::Type::getVoidTy(backend_.context()),
        parameters, /*isVarArg=*/false);
  }

  DoorResults lowerLibdeviceCall() {
    const llvm::Module* libdevice = backend_.libdevice();
    if (!libdevice) return unpack(emit_.callExternal(name_, operands_, result_));
    const llvm::Function* function = libdevice->getFunction(name_);
    if (!function) return invalid("is not a libdevice function");
    if (function->getFunctionType() != llvmSignature())
      return mismatch("it is " + describeLlvm(function->getFunctionType()));
    return unpack(emit_.callExternal(name_, operands_, result_));
  }

  DoorResults lowerLlvmIntrinsic() {
    const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(name_);
    if (id == llvm::Intrinsic::not_intrinsic) return invalid("is not an LLVM intrinsic");
    llvm::FunctionType* signature = llvmSignature();
    llvm::SmallVector<llvm::Type*> overloads;
    if (!llvm::Intrinsic::getIntrinsicSignature(id, signature, overloads)) {
      if (llvm::Intrinsic::isOverloaded(id)) return mismatch("it has no such form");
      return mismatch("it is " + describeLlvm(llvm::Intrinsic::getType(backend_.context(), id)));
    }
    const llvm::AttributeList attributes =
        llvm::Intrinsic::getAttributes(backend_.context(), id, signature);
    for (unsigned i = 0; i < operands_.size(); ++i) {
      if (attributes.hasParamAttr(i, llvm::Attribute::ImmArg) && !op_.operands[i]->isConstant())
        return invalid("needs a constant as operand " + llvm::Twine(i));
    }
    return unpack(emit_.callIntrinsic(name_, operands_, result_));
  }

  // MLIR's own words for the first thing that is wrong with the operation.
  void keepComplaint(mlir::Diagnostic& diagnostic) {
    if (!complaint_.empty()) return;
    const std::string text = diagnostic.str();
    llvm::StringRef complaint = text;
    complaint.consume_front("'" + name_.str() + "' op ");
    complaint_ = complaint;
  }

  bool accepts(mlir::OperationName operation, llvm::StringRef name, mlir::Attribute value) {
    mlir::NamedAttrList one;
    one.append(name, value);
    complaint_.clear();
    return mlir::succeeded(
        operation.verifyInherentAttrs(one, [&] { return mlir::emitError(emit_.location); }));
  }

  llvm::Error addAttribute(mlir::OperationState& state, llvm::StringRef name,
                           const ir::Attribute& given) {
    const auto known = llvm::to_vector(llvm::map_range(
        state.name.getAttributeNames(), [](mlir::StringAttr each) { return each.getValue(); }));
    if (!llvm::is_contained(known, name)) {
      return invalid("has no attribute `" + name + "`" +
                     (known.empty() ? "" : "; it has `" + llvm::join(known, "`, `") + "`"));
    }
    mlir::Attribute value;
    if (const bool* flag = std::get_if<bool>(&given)) {
      const bool isUnit = accepts(state.name, name, emit_.builder.getUnitAttr());
      if (isUnit && !*flag) return llvm::Error::success();
      value =
          isUnit ? mlir::Attribute(emit_.builder.getUnitAttr()) : emit_.builder.getBoolAttr(*flag);
    } else if (const int64_t* number = std::get_if<int64_t>(&given)) {
      if (!llvm::isInt<32>(*number)) return invalid("needs a 32-bit integer as `" + name + "`");
      value = emit_.builder.getI32IntegerAttr(static_cast<int32_t>(*number));
    } else {
      value = emit_.attribute(std::get<std::string>(given));
    }
    if (!value || !accepts(state.name, name, value))
      return invalid("has a bad value for `" + name + "`: " + complaint_);
    state.addAttribute(name, value);
    return llvm::Error::success();
  }

  Value pack(Emitter::Values members) {
    const mlir::Type type = emit_.resultType(llvm::to_vector(mlir::ValueRange(members).getTypes()));
    Value packed = emit_.poison(type);
    for (const auto [index, member] : llvm::enumerate(members)) {
      const auto position = emit_.builder.getDenseI64ArrayAttr(static_cast<int64_t>(index));
      packed = emit_.value("llvm.insertvalue", {packed, member}, type, {{"position", position}});
    }
    return packed;
  }

  void addOperands(mlir::OperationState& state) {
    Emitter::Values rest = operands_;
    llvm::SmallVector<int32_t> sizes;
    for (const ir::Intrinsic::Group& group : intrinsic_.groups) {
      const Emitter::Values members = rest.take_front(group.size);
      rest = rest.drop_front(members.size());
      const bool packs = group.isStruct && members.size() > 1;
      state.addOperands(packs ? Emitter::Values(pack(members)) : members);
      sizes.push_back(packs ? 1 : static_cast<int32_t>(members.size()));
    }
    state.addOperands(rest);
    if (state.name.hasTrait<mlir::OpTrait::AttrSizedOperandSegments>())
      state.addAttribute(segmentSizes, emit_.builder.getDenseI32ArrayAttr(sizes));
  }

  DoorResults lowerOperation() {
    mlir::MLIRContext* context = emit_.builder.getContext();
    const auto operation = mlir::RegisteredOperationName::lookup(name_, context);
    if (!operation) return invalid("is not an NVVM operation");
    const mlir::ScopedDiagnosticHandler handler(
        context, [&](mlir::Diagnostic& diagnostic) { keepComplaint(diagnostic); });

    mlir::OperationState state(emit_.location, *operation);
    if (intrinsic_.groups.empty() && operation->hasTrait<mlir::OpTrait::AttrSizedOperandSegments>())
      return invalid("needs a declaration, which says how its operands are grouped");
    addOperands(state);
    if (result_) state.addTypes(result_);
    for (const auto& [name, value] : intrinsic_.attributes)
      if (llvm::Error error = addAttribute(state, name, value)) return error;

    complaint_.clear();
    mlir::Operation* created = emit_.builder.create(state);
    if (mlir::failed(operation->verifyInvariants(created))) return mismatch(complaint_);
    if (name_.starts_with("nvvm.read.ptx.sreg.")) {
      // MLIR accepts any type for a special register, and then ignores it.
      const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID("llvm." + name_.str());
      llvm::FunctionType* own = llvm::Intrinsic::getType(backend_.context(), id);
      if (own != llvmSignature()) return mismatch("it is " + describeLlvm(own));
    }
    return unpack(result_ ? created->getResult(0) : Value());
  }

  Emitter& emit_;
  Backend& backend_;
  const ir::Op& op_;
  const ir::Intrinsic& intrinsic_;
  llvm::StringRef name_;
  Emitter::Values operands_;
  mlir::Type result_;
  std::string complaint_;
};

}  // namespace

DoorResults lowerIntrinsic(Emitter& emit, Backend& backend, const ir::Op& op,
                           Emitter::Values operands) {
  return IntrinsicLowering(emit, backend, op, operands).lower();
}

}  // namespace cutec::codegen
