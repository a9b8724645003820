// Primitives for what an export's annotations say: its parameters' traits, and its result.
#include "sema/primitives/entry.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

ValueVector itemsOf(Evaluator& ev, Value items) {
  return items.isGiven() ? collect(ev, items) : ValueVector();
}

std::vector<std::string> textsOf(Evaluator& ev, Value items) {
  std::vector<std::string> texts;
  for (const Value item : itemsOf(ev, items)) texts.push_back(toText(ev, item).str());
  return texts;
}

ir::Parameter& lastParameter(Evaluator& ev) {
  std::vector<ir::Parameter>& parameters = openParameters(openEntry(ev));
  if (parameters.empty()) raise(ev, ev.types.runtimeError, "a parameter must come first");
  return parameters.back();
}

Value describeTensor(Evaluator& ev, const Args& args) {
  ParameterTraits& traits = lastParameter(ev).traits;
  traits.role = static_cast<ParameterTraits::Role>(toIndex(ev, args[0]) & 3);
  traits.shape = textsOf(ev, args[1]);
  traits.strides = textsOf(ev, args[2]);
  traits.alignment = toIndex(ev, args[3]);
  return Value::none();
}

Value describeChoice(Evaluator& ev, const Args& args) {
  ir::Parameter& parameter = lastParameter(ev);
  parameter.traits.symbol = toText(ev, args[0]);
  if (args[1].isGiven()) parameter.description = toText(ev, args[1]);
  if (args[2].isGiven()) parameter.typeName = toText(ev, args[2]);
  const ValueVector values = itemsOf(ev, args[4]);
  for (const auto [name, value] : llvm::zip(textsOf(ev, args[3]), values))
    parameter.traits.enumerators.push_back({name, toIndex(ev, value)});
  return Value::none();
}

Value chooseElement(Evaluator& ev, const Args& args) {
  ir::Parameter& parameter = lastParameter(ev);
  for (const Value type : collect(ev, args[0]))
    parameter.traits.elements.push_back(dtypeArgument(ev, type));
  return addLeaf(ev, openEntry(ev), parameter, DType::U8);
}

Value makeOptional(Evaluator& ev, const Args&) {
  ir::Parameter& parameter = lastParameter(ev);
  parameter.traits.optional = true;
  return addLeaf(ev, openEntry(ev), parameter, DType::Bool);
}

Value renameField(Evaluator& ev, const Args& args) {
  std::vector<ir::Parameter>& fields = lastParameter(ev).fields;
  const auto field = std::ranges::find(fields, toText(ev, args[0]), &ir::Parameter::name);
  if (field != fields.end()) field->name = toText(ev, args[1]);
  return Value::none();
}

// From `(name, dtype)` or `(name, type's name, fields)`.
ir::Parameter resultFrom(Evaluator& ev, Value description) {
  ev.step(1);
  const ValueVector parts = collect(ev, description);
  if (parts.size() < 2) raise(ev, ev.types.valueError, "a result has a name and a type");
  ir::Parameter result{.name = toText(ev, parts[0]).str()};
  if (parts.size() == 2) {
    result.element = dtypeArgument(ev, parts[1]);
    return result;
  }
  result.form = ir::Parameter::Struct;
  result.typeName = toText(ev, parts[1]);
  for (const Value field : collect(ev, parts[2])) result.fields.push_back(resultFrom(ev, field));
  return result;
}

Value giveResult(Evaluator& ev, const Args& args) {
  openEntry(ev);
  llvm::SmallVector<ir::Value*> operands;
  for (const Value leaf : collect(ev, args[0])) operands.push_back(operandArgument(ev, leaf));
  std::ignore = ev.builder.add(ir::Opcode::Intrinsic, operands, {},
                               ir::Intrinsic{.name = std::string(ir::resultIntrinsic)});
  return Value::none();
}

constexpr NativeSpec specs[] = {
    {"describe_tensor", "role, shape, strides, alignment", describeTensor, OnUnknown::Report},
    {"describe_choice", "symbol, description=, type_name=, names=, values=", describeChoice,
     OnUnknown::Report},
    {"choose_element", "dtypes", chooseElement},
    {"make_optional", "", makeOptional},
    {"rename_field", "old, new", renameField},
    {"dtype_code", "dtype",
     [](Evaluator& ev, const Args& args) {
       return Value::integer(static_cast<int64_t>(dtypeArgument(ev, args[0])));
     }},
    {"describe_result", "description",
     [](Evaluator& ev, const Args& args) {
       openEntry(ev).function->results = {resultFrom(ev, args[0])};
       return Value::none();
     }},
    {"give_result", "leaves", giveResult, OnUnknown::Report},
};

}  // namespace

llvm::ArrayRef<NativeSpec> signaturePrimitives() { return specs; }

}  // namespace cutec::sema
