// Primitives on typed scalars and vectors.
#include "sema/ir/facts.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

Value wideInteger(Evaluator& ev, ir::Wide value) {
  const std::array words{static_cast<uint64_t>(value), static_cast<uint64_t>(value >> 64)};
  return makeInt(ev, llvm::APInt(128, words));
}

Value bindScalarClass(Evaluator& ev, const Args& args) {
  const llvm::StringRef name = toText(ev, args[1]);
  const std::optional<DType> found = dtypeOfShortName(name);
  auto* type = args[0].as<Class>();
  if (!type || type->isBuiltin || !found)
    raise(ev, ev.types.valueError, "cannot make a scalar class for '{}'", name);
  type->dtype = static_cast<int8_t>(*found);
  ev.scalarClasses[static_cast<size_t>(*found)] = type;
  return Value::none();
}

Value factsOf(Evaluator& ev, const Args& args) {
  const bool isAddress = args[0].isDynamic() && args[0].asDynamic()->type.isPointer();
  // Facts can be read even of a value that is out of scope.
  const ir::Facts facts = (isAddress ? args[0].asDynamic() : integerArgument(ev, args[0]))->facts;
  return makeTuple(
      ev, {wideInteger(ev, facts.min), wideInteger(ev, facts.max), wideInteger(ev, facts.divisor)});
}

void checkDivisor(Evaluator& ev, ir::Value* value, int64_t divisor) {
  // Kernels state more alignment than they have or use, so that is only a warning, and a strict one
  // beyond what an access can rely on. The simulator checks the host's at each launch.
  constexpr int64_t widestAccess = 16;
  const bool isAddress = value->type.isPointer();
  if (value->facts.divisor % divisor == 0 || (isAddress && isOnHost(ev))) return;
  const bool isStrict = isAddress && divisor > widestAccess;
  if (isStrict) checkDivisor(ev, value, widestAccess);
  const std::string message = isAddress
                                  ? fmt::format("warning: {}`assumed_align` is false: the address",
                                                isStrict ? "strict: " : "")
                                  : "`assume` is false:";
  ir::Builder& builder = ev.builder;
  ir::Value* number = builder.cast(value, DType::I64);
  ir::Value* rest = builder.binary(ir::Opcode::Mod, number, builder.integer(DType::I64, divisor));
  ir::Value* holds = builder.binary(ir::Opcode::Eq, rest, builder.integer(DType::I64, 0));
  std::ignore = builder.add(ir::Opcode::Check, {holds, number}, {},
                            fmt::format("{} {{}} is not a multiple of {}", message, divisor));
}

Value assumeFacts(Evaluator& ev, const Args& args) {
  if (!args[0].isDynamic()) return args[0];
  const bool isAddress = args[0].asDynamic()->type.isPointer();
  ir::Value* value = isAddress ? use(ev, args[0]) : integerArgument(ev, args[0]);
  ir::Facts facts = ir::Facts::of(value->type);
  const auto bound = [&](Value number) {
    return ir::Builder::integerOf(integerArgument(ev, Value::integer(toIndex(ev, number))));
  };
  if (args[1].isGiven()) facts.min = std::max(facts.min, bound(args[1]));
  if (args[2].isGiven()) facts.max = std::min(facts.max, bound(args[2]));
  const int64_t divisor = args[3].isGiven() ? toIndex(ev, args[3]) : 1;
  if (divisor < 1 || facts.min > facts.max)
    raise(ev, ev.types.valueError, "no value has the assumed facts");
  facts.divisor = divisor;
  if (flagArgument(ev, args[4]) && ev.builder.module().forSimulator && ev.builder.function())
    checkDivisor(ev, value, divisor);
  ir::Value* assumed = ev.builder.assume(value, facts);
  if (value->array) inheritArray(ev, assumed, value);
  return resultOf(assumed, args[0]);
}

uint64_t totalBits(ir::Type type) {
  return uint64_t{std::max(type.lanes, 1U)} * bitWidth(type.element);
}

Value bitcastValue(Evaluator& ev, const Args& args) {
  ir::Value* value = operandArgument(ev, args[0]);
  const ir::Type type(dtypeArgument(ev, args[1]), laneCountArgument(ev, args[2]));
  if (value->type.isPointer() || totalBits(value->type) != totalBits(type))
    raise(ev, ev.types.valueError, "cannot view {} bits as {}", totalBits(value->type),
          totalBits(type));
  if (type.isVector() || value->type.isVector()) requireStaging(ev, "making a vector");
  ir::Value* result = ev.builder.bitcast(value, type);
  if (isStaging(ev) && computesOtherwiseIfStatic(result)) return Value::dynamic(result);
  return resultOf(result, args[0]);
}

Value selectValue(Evaluator& ev, const Args& args) {
  const Value test = convert(ev, args[0], DType::Bool);
  ir::Value* condition = test.asDynamic();
  const bool isAddress = args[1].isDynamic() && args[1].asDynamic()->type.isPointer();
  auto values = isAddress ? llvm::SmallVector<ir::Value*, 3>{addressArgument(ev, args[1]),
                                                             addressArgument(ev, args[2])}
                          : unify(ev, args.named.drop_front());
  const uint32_t lanes = condition->type.lanes;
  for (ir::Value*& value : values)
    if (lanes && !isAddress && !value->type.isVector()) value = ev.builder.splat(value, lanes);
  if (values[0]->type != values[1]->type || (lanes && values[0]->type.lanes != lanes))
    raise(ev, ev.types.valueError,
          "the condition and both choices must have the same size and memory space");
  return resultOf(ev.builder.select(condition, values[0], values[1]), args.named);
}

Value fusedMultiplyAdd(Evaluator& ev, const Args& args) {
  const auto values = unify(ev, args.named, widened(commonType(ev, args.named)));
  if (isFloat(values[0]->type.element))
    return resultOf(ev.builder.fma(values[0], values[1], values[2]), args.named);
  return binary(ev, ast::BinaryOp::Add, binary(ev, ast::BinaryOp::Mul, args[0], args[1]), args[2]);
}

Value ceilDivide(Evaluator& ev, const Args& args) {
  if (!args[0].isDynamic() && !args[1].isDynamic()) {
    const auto negate = [&](Value value) { return unary(ev, ast::UnaryOp::Minus, value); };
    return negate(binary(ev, ast::BinaryOp::FloorDiv, negate(args[0]), args[1]));
  }
  const auto values = unify(ev, args.named, widened(commonType(ev, args.named)));
  if (!isInteger(values[0]->type.element))
    raise(ev, ev.types.typeError, "`ceil_div` needs integers");
  checkDivisor(ev, args[1], values[1]);
  return resultOf(ev.builder.binary(ir::Opcode::CeilDiv, values[0], values[1]), args.named);
}

ir::Value* vectorArgument(Evaluator& ev, Value value) {
  if (!value.isDynamic() || !value.asDynamic()->type.isVector())
    raise(ev, ev.types.typeError, "expected a vector, but got a '{}'", typeName(ev, value));
  return use(ev, value);
}

void checkLaneCount(Evaluator& ev, size_t lanes) {
  requireStaging(ev, "making a vector");
  if (!laneCountArgument(ev, Value::integer(static_cast<int64_t>(lanes))))
    raise(ev, ev.types.valueError, "a vector needs at least one element");
}

uint32_t laneArgument(Evaluator& ev, const ir::Value* vector, Value index) {
  const int64_t lane = toIndex(ev, index);
  if (lane < 0 || lane >= vector->type.lanes)
    raise(ev, ev.types.indexError, "index {} is outside a vector of {} elements", lane,
          vector->type.lanes);
  return lane;
}

Value makeVector(Evaluator& ev, const Args& args) {
  const DType type = dtypeArgument(ev, args[1]);
  llvm::SmallVector<ir::Value*> parts;
  size_t lanes = 0;
  for (const Value part : collect(ev, args[0])) {
    parts.push_back(convert(ev, part, type).asDynamic());
    lanes += std::max(parts.back()->type.lanes, 1U);
  }
  checkLaneCount(ev, lanes);
  return Value::dynamic(ev.builder.concat(parts));
}

Value splatScalar(Evaluator& ev, const Args& args) {
  ir::Value* scalar = unify(ev, args[0])[0];
  if (scalar->type.isVector()) raise(ev, ev.types.typeError, "expected a number, but got a vector");
  const uint32_t lanes = laneCountArgument(ev, args[1]);
  checkLaneCount(ev, lanes);
  return Value::dynamic(ev.builder.splat(scalar, lanes));
}

Value extractLane(Evaluator& ev, const Args& args) {
  ir::Value* vector = vectorArgument(ev, args[0]);
  if (isStaticNumber(args[1])) laneArgument(ev, vector, args[1]);
  return Value::dynamic(ev.builder.extract(vector, integerArgument(ev, args[1])));
}

Value shuffleLanes(Evaluator& ev, const Args& args) {
  ir::Value* vector = vectorArgument(ev, args[0]);
  llvm::SmallVector<uint32_t> lanes;
  for (const Value lane : collect(ev, args[1])) lanes.push_back(laneArgument(ev, vector, lane));
  checkLaneCount(ev, lanes.size());
  return Value::dynamic(ev.builder.shuffle(vector, lanes));
}

constexpr NativeSpec specs[] = {
    {"scalar_class", "cls, name", bindScalarClass},
    {"is_dynamic", "value",
     [](Evaluator& ev, const Args& args) {
       return Value::boolean(findDynamic(ev, args[0], false).isBound());
     }},
    {"raw", "value", [](Evaluator&, const Args& args) { return args[0].asRaw(); }},
    {"is_raw", "value",
     [](Evaluator&, const Args& args) { return Value::boolean(args[0].isRaw()); }},
    {"constant", "value",
     [](Evaluator& ev, const Args& args) {
       const Value number = unwrap(staticValue(ev, args[0]));
       return number.isPythonNumber() ? number : Value::none();
     }},
    {"split_constant", "value",
     [](Evaluator& ev, const Args& args) -> Value {
       const auto term = ir::Term::of(toTyped(ev, args[0]).asDynamic(), ev.builder.function());
       if (!term.base) return makeTuple(ev, {args[0], Value::integer(0)});
       return makeTuple(
           ev, {Value::dynamic(term.base), Value::integer(static_cast<int64_t>(term.offset))});
     }},
    {"facts", "value", factsOf},
    {"assume", "value, min=, max=, divisor=, checked=", assumeFacts},
    {"dtype_of", "value",
     [](Evaluator& ev, const Args& args) -> Value {
       return scalarClass(ev, toTyped(ev, args[0]).asDynamic()->type.element);
     }},
    {"cast", "value, dtype",
     [](Evaluator& ev, const Args& args) {
       return convert(ev, args[0], dtypeArgument(ev, args[1]));
     }},
    {"bitcast", "value, dtype, lanes=", bitcastValue},
    {"select", "condition, a, b", selectValue},
    {"fma", "a, b, c", fusedMultiplyAdd},
    {"ceil_div", "a, b", ceilDivide},
    {"lanes", "value",
     [](Evaluator&, const Args& args) {
       return Value::integer(args[0].isDynamic() ? args[0].asDynamic()->type.lanes : 0);
     }},
    {"vector", "parts, dtype", makeVector},
    {"splat", "value, lanes", splatScalar},
    {"extract", "vector, index", extractLane},
    {"shuffle", "vector, lanes", shuffleLanes},
};

}  // namespace

std::optional<DType> dtypeOfShortName(llvm::StringRef name) {
  const auto* found =
      llvm::find_if(dtypeInfos, [&](const DTypeInfo& type) { return name == type.shortName; });
  if (found == std::end(dtypeInfos)) return std::nullopt;
  return static_cast<DType>(found - dtypeInfos);
}

llvm::ArrayRef<NativeSpec> numberPrimitives() { return specs; }

}  // namespace cutec::sema
