#pragma once

#include <cutec/dtype.h>
#include <cutec/parameter_form.h>

#include <span>
#include <string>
#include <vector>

namespace cutec::plan {

// What an entry takes or gives. Its leaves are those of its parameters, depth first.
struct Parameter {
  using enum ParameterForm;
  ParameterForm form = Scalar;
  std::string name;
  DType element = DType::Bool;  // The first of `traits.elements`, if there are any.
  uint32_t rank = 0;
  bool readOnly = false;
  std::vector<Parameter> fields;
  // A value for each of its leaves, or none. A tensor or a pointer has one only if it is optional.
  std::vector<uint64_t> defaults;
  ParameterTraits traits;
  // A compact Tensor's modes from fastest to slowest; if empty, it is row-major.
  std::vector<uint32_t> strideOrder;
  std::string description;  // What it requires, for people.
  std::string typeName;     // A Struct's or an enumeration's, if it has one.
  bool packed = false;
  // Host code reads or writes this tensor or pointer, and no kernel does.
  bool onHost = false;
};

inline size_t leafCount(std::span<const Parameter> parameters) {
  size_t count = 0;
  for (const Parameter& each : parameters) {
    if (each.form == Parameter::Struct) {
      count += leafCount(each.fields);
    } else {
      count += 1 + size_t{2} * each.rank + !each.traits.elements.empty() + each.traits.optional;
    }
  }
  return count;
}

}  // namespace cutec::plan
