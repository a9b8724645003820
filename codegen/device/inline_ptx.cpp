#include <llvm/ADT/StringExtras.h>

#include "codegen/device/backend.h"
#include "codegen/device/doors.h"

namespace cutec::codegen {
namespace {

using mlir::Value;

template <class... Arguments>
llvm::Error invalid(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return llvm::createStringError("inline PTX: " +
                                 fmt::format(format, std::forward<Arguments>(arguments)...));
}

// The width of the register that a constraint names, or 0.
unsigned registerBits(llvm::StringRef letter) {
  if (letter == "b") return 1;
  if (letter == "h" || letter == "c") return 16;
  if (letter == "r" || letter == "f") return 32;
  if (letter == "l" || letter == "d") return 64;
  return letter == "q" ? 128 : 0;
}

// Integers and addresses may be narrower than their register.
bool fitsRegister(ir::Type type, unsigned bits) {
  if (bits == 1) return type == DType::Bool;
  if (type.isVector() || isFloat(type.element)) return bitsOf(type) == bits;
  return bitsOf(type) <= bits;
}

llvm::Error checkRegister(llvm::StringRef constraint, llvm::StringRef letter, ir::Type type,
                          size_t number) {
  const unsigned bits = registerBits(letter);
  if (bits == 0) {
    return invalid(
        "`{}` is not a constraint; use `b` (Boolean), `h` (16 bits), `r` or `f` (32), `l` or `d` "
        "(64) or `q` (128), after `=` for a result; an operand may also be `n` (a constant) or the "
        "number of a result",
        constraint);
  }
  if (fitsRegister(type, bits)) return llvm::Error::success();
  return invalid("`${}` is {}, which does not suit the {}-bit constraint `{}`", number,
                 describe(type), bits, constraint);
}

// Checks each `$` of the text, given how many results and operands there are.
llvm::Error checkReferences(llvm::StringRef text, size_t count) {
  if (text.contains('\0')) return invalid("the text holds a null character");
  for (size_t dollar = text.find('$'); dollar != llvm::StringRef::npos; dollar = text.find('$')) {
    const llvm::StringRef start = text.drop_front(dollar);
    text = start.drop_front();
    if (text.consume_front("$") || text.consume_front("{:uid}")) continue;
    const bool isBraced = text.consume_front("{");
    size_t number = 0;
    if (text.consumeInteger(10, number) || (isBraced && !text.consume_front("}"))) {
      return invalid("`{}` names no operand; write `$0` or `${{0}}`, and `$$` for a dollar sign",
                     start.take_until([](char c) { return llvm::isSpace(c) || c == ','; }));
    }
    if (number >= count)
      return invalid("`${}` is out of range: it must be below {}, the number of constraints",
                     number, count);
  }
  return llvm::Error::success();
}

// The type in which a value travels in a register.
mlir::Type carrierType(Emitter& emit, ir::Type type, unsigned bits) {
  const bool isNative = !type.isVector() && bitsOf(type) == bits && bits >= 32;
  return isNative ? emit.type(type) : emit.integerType(bits);
}

Value toCarrier(Emitter& emit, Value value, ir::Type type, mlir::Type carrier) {
  if (value.getType() == carrier) return value;
  const mlir::Type own = emit.integerType(bitsOf(type));
  const Value bits =
      type.isPointer() ? emit.value("llvm.ptrtoint", value, own) : emit.bitcast(value, own);
  const mlir::Type wide = emit.integerType(carrier.getIntOrFloatBitWidth());
  return emit.bitcast(emit.resizeInteger(bits, wide, isSigned(type.element)), carrier);
}

Value fromCarrier(Emitter& emit, Value carried, ir::Type type) {
  const mlir::Type to = emit.type(type);
  if (carried.getType() == to) return carried;
  if (type.isPointer()) return emit.value("llvm.inttoptr", carried, to);
  if (type == DType::Bool)
    return emit.compare(IntegerTest::Ne, carried, emit.integer(carried.getType(), 0));
  return emit.bitcast(emit.resizeInteger(carried, emit.integerType(bitsOf(type)), false), to);
}

}  // namespace

DoorResults lowerInlinePtx(Emitter& emit, Backend& backend, const ir::Op& op,
                           Emitter::Values operands) {
  const auto& code = op.get<ir::Asm>();
  llvm::SmallVector<llvm::StringRef> constraints;
  llvm::StringRef(code.constraints).split(constraints, ',', -1, /*KeepEmpty=*/false);
  for (llvm::StringRef& constraint : constraints) constraint = constraint.trim();
  // Whether memory is clobbered follows from the effects.
  llvm::erase(constraints, "~{memory}");

  const size_t resultCount = op.results.size();
  const auto isResult = [](llvm::StringRef constraint) { return constraint.starts_with("="); };
  if (constraints.size() != resultCount + operands.size() ||
      !llvm::all_of(llvm::ArrayRef(constraints).take_front(resultCount), isResult)) {
    return invalid(
        "the constraints `{}` must be {} for the results, each with `=`, then {} for the operands",
        code.constraints, resultCount, operands.size());
  }
  if (llvm::Error error = checkReferences(code.text, constraints.size())) return error;

  const auto resultLetter = [&](size_t index) {
    llvm::StringRef letter = constraints[index].drop_front();
    letter.consume_front("&");
    return letter;
  };
  llvm::SmallVector<mlir::Type> carriers;
  for (size_t i = 0; i < resultCount; ++i) {
    const ir::Type type = op.results[i]->type;
    if (llvm::Error error = checkRegister(constraints[i], resultLetter(i), type, i)) return error;
    carriers.push_back(
        carrierType(emit, type.isPointer() ? DType::U64 : type, registerBits(resultLetter(i))));
  }

  llvm::SmallVector<Value> inputs;
  llvm::SmallVector<bool> isTied(resultCount);
  for (size_t i = 0; i < operands.size(); ++i) {
    const size_t number = resultCount + i;
    const llvm::StringRef constraint = constraints[number];
    const ir::Value& operand = *op.operands[i];
    if (constraint == "n" || constraint == "i") {
      if (!operand.isConstant() || operand.type.isPointer() || isFloat(operand.type.element))
        return invalid("`${}` must be a constant integer, for the constraint `{}`", number,
                       constraint);
      inputs.push_back(emit.integer(emit.integerType(64), operand.bits));
      continue;
    }
    size_t tie = 0;
    const bool ties = !constraint.getAsInteger(10, tie);
    if (ties && (tie >= resultCount || std::exchange(isTied[tie], true)))
      return invalid("the constraint `{}` must name a result that no other does", constraint);
    const llvm::StringRef letter = ties ? resultLetter(tie) : constraint;
    if (llvm::Error error = checkRegister(constraint, letter, operand.type, number)) return error;
    const mlir::Type carrier =
        ties ? carriers[tie] : carrierType(emit, operand.type, registerBits(letter));
    inputs.push_back(toCarrier(emit, operands[i], operand.type, carrier));
  }

  if (clobbersMemory(code.effects)) constraints.push_back("~{memory}");
  if (!code.effects.isPure()) backend.noteEffects(code);
  const Value packed = emit.inlinePtx(code.text, llvm::join(constraints, ","), inputs,
                                      emit.resultType(carriers), code.effects.isPure());
  llvm::SmallVector<Value> results = emit.unpack(packed, resultCount);
  for (size_t i = 0; i < resultCount; ++i)
    results[i] = fromCarrier(emit, results[i], op.results[i]->type);
  return results;
}

}  // namespace cutec::codegen
