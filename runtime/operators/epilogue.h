// A function of the accumulator that is fused into a GEMM's kernel.
#pragma once

#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "operands.h"

namespace cutec::ops {

enum class Transport : uint8_t { Tma, SyncGmemLoad, SyncGmemStore, AsyncGmemLoad };

const char* toString(Transport transport);  // "SYNC_GMEM_LOAD"

// What `Load` and `Store` say of a tensor.
struct Movement {
  enum Direction : uint8_t { Load, Store } direction = Load;
  Transport via = Transport::Tma;
  std::optional<int> numBitsPerCopy;

  Status validate() const;
};

// The value of one keyword: a tensor, or a number that may change from run to run.
struct EpilogueValue {
  std::string name;
  std::variant<TensorWrapper, double> value;
  std::optional<Movement> movement;
};

// What the free names of a Python function stand for: a function's name ("relu", "torch.relu"),
// the name of a module that has functions ("torch.nn.functional"), or a number.
using Closure = std::map<std::string, std::variant<std::string, double>, std::less<>>;

// A checked epilogue. There is one for each text and closure, which lives for ever.
struct EpilogueFunction {
  struct Parameter {
    std::string name;
    bool isInput = false;
    bool isOutput = false;
    bool isHalf = false;        // An output with an element for each pair of columns.
    bool isBesideHalf = false;  // An input that meets such a value, so its columns must be alike.
    bool isReduction = false;
    std::vector<int> dims;  // Those that it reduces, as the function has them. None means all.
    // The inputs of a reduction that does not depend on the accumulator.
    std::vector<std::string> sources;
  };

  // The inputs after `accum`, then the other outputs.
  std::vector<Parameter> parameters;
  // The start of a .cute file, which defines `__epilogue` and the names of its `__outputs`.
  std::string definition;

  // Runs `cutec` unless the verdict on this text is cached.
  static Status parse(std::string_view source, const Closure& closure,
                      const EpilogueFunction*& function);
};

struct EpilogueArguments {
  const EpilogueFunction* function = nullptr;
  // In the order of the function's parameters.
  std::vector<EpilogueValue> values;
  // If D is Float16 or BFloat16, rounds the result of each step to that, as NVIDIA's package does.
  bool roundsEachStep = false;

  // Matches the keywords, in any order, with the function's inputs and outputs.
  static Status make(const EpilogueFunction& function, std::vector<EpilogueValue> keywords,
                     EpilogueArguments& arguments);
  static Status make(std::string_view source, std::vector<EpilogueValue> keywords,
                     EpilogueArguments& arguments);
};

}  // namespace cutec::ops
