#include "runtime/calling/leaves.h"

#include <cutec/scalar_bits.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

namespace cutec::calling {
namespace {

void flattenInto(std::vector<Parameter>& flat, std::span<const Parameter> parameters,
                 const std::string& prefix, std::span<const uint64_t> defaults) {
  for (Parameter each : parameters) {
    each.name.insert(0, prefix);
    if (!defaults.empty()) {
      const size_t count = plan::leafCount({&each, 1});
      each.defaults.assign(defaults.begin(), defaults.begin() + static_cast<ptrdiff_t>(count));
      defaults = defaults.subspan(count);
    }
    if (each.form == Parameter::Struct) {
      flattenInto(flat, each.fields, each.name + "_", each.defaults);
    } else {
      flat.push_back(std::move(each));
    }
  }
}

// Frameworks lack TFloat32, and most lack the 4-bit types.
bool standsFor(DType given, DType wanted) {
  return given == DType::F32 ? wanted == DType::TF32
                             : given == DType::U8 && elementBits(wanted) == 4;
}

// The type that the parameter sees such a tensor as. With no clear answer, its own.
DType typeFor(const Parameter& parameter, DType given) {
  std::span<const DType> allowed = parameter.traits.elements;
  if (allowed.empty()) allowed = {&parameter.element, 1};
  const auto fits = [&](DType wanted) { return standsFor(given, wanted); };
  if (std::ranges::count(allowed, given) != 0 || std::ranges::count_if(allowed, fits) != 1)
    return given;
  return *std::ranges::find_if(allowed, fits);
}

// Only an Enum of integers has values that its file wrote. The others' are positions, and
// ChosenScalar marks such an Enum's description.
bool hasOwnValues(const Parameter& parameter) {
  return !parameter.typeName.empty() && !parameter.description.ends_with(" (by name)");
}

// None from 2**53 on, where two integers can round to one double.
std::optional<double> parseNumber(std::string_view text) {
  double number = 0;
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, number);
  if (error == std::errc() && end == last && std::abs(number) < 0x1p53) return number;
  return std::nullopt;
}

// A whole number ends in ".0", as it does in a choice's name.
std::string textOf(double value) {
  char room[32];
  const std::string text(room, std::to_chars(room, std::end(room), value).ptr);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::vector<Parameter> flatten(std::span<const Parameter> parameters) {
  std::vector<Parameter> flat;
  flattenInto(flat, parameters, "", {});
  return flat;
}

ops::TensorWrapper unpacked(ops::TensorWrapper bytes, DType type, int mode) {
  bytes.dtype = type;
  for (int64_t& stride : bytes.strides) stride *= 2;
  bytes.shape[mode] *= 2;
  bytes.strides[mode] = 1;
  return bytes;
}

Status integerLeaf(const Parameter& parameter, uint64_t bits, bool isNegative, uint64_t& leaf) {
  if (const std::vector<Enumerator>& choices = parameter.traits.enumerators; !choices.empty()) {
    const auto value = static_cast<int64_t>(bits);
    leaf = bits;
    if (hasOwnValues(parameter) && isNegative == (value < 0) &&
        std::ranges::count(choices, value, &Enumerator::value) != 0)
      return {};
    return enumeratorLeaf(parameter, isNegative ? std::to_string(value) : std::to_string(bits),
                          leaf);
  }
  const DType type = parameter.form == Parameter::Scalar ? parameter.element : DType::U64;
  leaf = convertScalar(isNegative ? DType::I64 : DType::U64, type, bits);
  if (isFloat(widened(type))) return {};
  const bool keepsSign = type == DType::U64 ? !isNegative : isNegative == (bits >> 63 != 0);
  if (keepsSign && convertScalar(type, DType::I64, leaf) == bits) return {};
  return ops::refuse(parameter.name, ": ", isNegative ? "-" : "", isNegative ? -bits : bits,
                     " does not fit in ", type);
}

Status realLeaf(const Parameter& parameter, double value, uint64_t& leaf) {
  if (!parameter.traits.enumerators.empty()) return enumeratorLeaf(parameter, textOf(value), leaf);
  if (!isFloat(widened(parameter.element)))
    return ops::refuse(parameter.name, ": expected an integer, not a float");
  leaf = convertScalar(DType::F64, parameter.element, toBits(value));
  return {};
}

Status enumeratorLeaf(const Parameter& parameter, std::string_view name, uint64_t& leaf) {
  const std::vector<Enumerator>& choices = parameter.traits.enumerators;
  if (choices.empty()) return ops::refuse(parameter.name, ": expected a number, not '", name, "'");
  auto found = std::ranges::find(choices, name, &Enumerator::name);
  if (DType type{}; found == choices.end() && ops::parseNumeric(name, type))
    found = std::ranges::find(choices, std::string_view(info(type).name), &Enumerator::name);
  if (found == choices.end()) {
    // 1 is 1.0, as in Python.
    const std::optional<double> number = parseNumber(name);
    const auto isEqual = [&](const Enumerator& each) { return parseNumber(each.name) == number; };
    if (number && std::ranges::count_if(choices, isEqual) == 1)
      found = std::ranges::find_if(choices, isEqual);
  }
  if (found != choices.end()) {
    leaf = found->value;
    return {};
  }
  std::string names;
  for (const Enumerator& each : choices) names += (names.empty() ? "" : ", ") + each.name;
  return ops::refuse(parameter.name, ": '", name, "' is not one of ", names);
}

void Leaves::addScalar(const Parameter& parameter, uint64_t bits) {
  values_.push_back(bits);
  if (parameter.traits.optional) values_.push_back(1);
}

Status Leaves::addTensor(const Parameter& parameter, const ops::TensorWrapper& tensor) {
  const DType type = typeFor(parameter, tensor.dtype);
  const bool choosesType = !parameter.traits.elements.empty();
  if (type != parameter.element && !choosesType)
    return ops::refuse(parameter.name, ": the tensor holds ", type, ", not ", parameter.element);
  if (parameter.form == Parameter::Pointer) {
    addScalar(parameter, tensor.address);
    return {};
  }
  if (tensor.rank != static_cast<int>(parameter.rank))
    return ops::refuse(parameter.name, ": the tensor has rank ", tensor.rank, ", not ",
                       parameter.rank);
  if (elementBits(type) != elementBits(tensor.dtype)) {
    const int fastest = parameter.strideOrder.empty() ? tensor.rank - 1
                                                      : static_cast<int>(parameter.strideOrder[0]);
    if (fastest < 0 || (tensor.strides[fastest] != 1 && tensor.shape[fastest] > 1))
      return ops::refuse(parameter.name, ": the bytes of a packed tensor's fastest mode must be ",
                         "contiguous");
    return addTensor(parameter, unpacked(tensor, type, fastest));
  }
  const size_t rank = parameter.rank;
  addTensor(tensor.address, {tensor.shape.data(), rank}, {tensor.strides.data(), rank});
  if (choosesType) values_.push_back(static_cast<uint64_t>(type));
  if (parameter.traits.optional) values_.push_back(1);
  return {};
}

void Leaves::addAbsent(const Parameter& parameter) {
  values_.resize(values_.size() + plan::leafCount({&parameter, 1}));
}

}  // namespace cutec::calling
