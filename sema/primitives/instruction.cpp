// The open doors, for what has no declaration: named operations and inline PTX.
#include <cutec/host_math.h>

#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

struct Signature {
  llvm::SmallVector<ir::Value*> operands;
  llvm::SmallVector<ir::Type> results;
};

Signature signatureOf(Evaluator& ev, Value operands, Value results) {
  Signature signature;
  if (operands.isGiven())
    for (const Value operand : collect(ev, operands))
      signature.operands.push_back(operandArgument(ev, operand));
  if (results.isGiven())
    for (const Value result : collect(ev, results))
      signature.results.push_back(typeArgument(ev, result));
  return signature;
}

Value addInstruction(Evaluator& ev, ir::Opcode opcode, const Signature& signature,
                     ir::Payload payload) {
  ValueVector values;
  for (ir::Value* result :
       ev.builder.add(opcode, signature.operands, signature.results, std::move(payload)))
    values.push_back(Value::dynamic(result));
  if (values.empty()) return Value::none();
  return values.size() == 1 ? values[0] : makeTuple(ev, values);
}

bool isHostFunction(llvm::StringRef name, const Signature& signature) {
  const HostFunction* function = findHostFunction(name);
  if (!function || signature.results.size() != 1) return false;
  const ir::Type type = signature.results[0];
  return isFloat(type.element) && signature.operands.size() == function->arity() &&
         llvm::all_of(signature.operands,
                      [&](const ir::Value* operand) { return operand->type == type; });
}

Value namedOperation(Evaluator& ev, const Args& args) {
  ir::Intrinsic intrinsic{.name = toText(ev, args[0]).str(),
                          .effects = flagArgument(ev, args[3]) ? 0 : ir::Effects::Opaque};
  const Signature signature = signatureOf(ev, args[1], args[2]);
  requireStaging(ev, "this operation");
  if (!isHostFunction(intrinsic.name, signature)) requireKernel(ev, "this GPU operation");
  for (const auto& [name, value] : args.keywords) {
    ir::Attribute attribute = value.asBool();
    if (unwrap(value).is(Kind::Str)) {
      attribute = toText(ev, value).str();
    } else if (!value.is(Kind::Bool)) {
      attribute = toIndex(ev, value);
    }
    intrinsic.attributes.emplace_back(name.str(), std::move(attribute));
  }
  return addInstruction(ev, ir::Opcode::Intrinsic, signature, std::move(intrinsic));
}

bool mayBeAddress(const ir::Value* operand) {
  const ir::Type type = operand->type;
  return type.isPointer() || (type.isScalarInteger() && bitWidth(type.element) >= 32);
}

Value inlinePtx(Evaluator& ev, const Args& args) {
  requireKernel(ev, "inline PTX");
  ir::Asm assembly{toText(ev, args[0]).str(), toText(ev, args[1]).str()};
  const Signature signature = signatureOf(ev, args[2], args[3]);
  if (flagArgument(ev, args[4])) {
    assembly.effects = ir::Effects::Observing;
    if (llvm::none_of(signature.operands, mayBeAddress))
      assembly.effects.bits &= ~ir::Effects::Reads;
  }
  return addInstruction(ev, ir::Opcode::Asm, signature, std::move(assembly));
}

constexpr NativeSpec specs[] = {
    {"op", "name, /, operands=, results=, pure=, **attributes", namedOperation, OnUnknown::Report},
    {"asm", "text, constraints, operands=, results=, observes=", inlinePtx, OnUnknown::Report},
    {"target", "",
     [](Evaluator& ev, const Args&) {
       const Target& target = ev.session.options.target;
       return makeTuple(ev, {Value::integer(target.sm),
                             makeStr(ev, llvm::StringRef(&target.suffix, target.suffix != 0))});
     }},
    {"place", "",
     [](Evaluator& ev, const Args&) {
       return makeStr(ev, !isStaging(ev) ? "python" : isOnHost(ev) ? "host" : "device");
     }},
};

}  // namespace

llvm::ArrayRef<NativeSpec> instructionPrimitives() { return specs; }

}  // namespace cutec::sema
