#pragma once

#include <cutec/dtype.h>
#include <cutec/parameter_form.h>

#include <string>
#include <vector>

namespace cutec::plan {

// What an entry takes. Its leaves are those of its parameters, depth first.
struct Parameter {
  using enum ParameterForm;
  ParameterForm form = Scalar;
  std::string name;
  DType element = DType::Bool;
  uint32_t rank = 0;
  bool readOnly = false;
  std::vector<Parameter> fields;
  // A value for each of its leaves, or none. A tensor or a pointer has none.
  std::vector<uint64_t> defaults;
  // Host code reads or writes this tensor or pointer, and no kernel does.
  bool onHost = false;
};

}  // namespace cutec::plan
