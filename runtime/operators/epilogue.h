// A function of the accumulator that is fused into a GEMM's kernel.
#pragma once

#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/operators/operands.h"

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

enum class Reduction : uint8_t { None, Sum, Max, Min };

// A checked epilogue. Equal ones are one object, which lives for ever.
struct EpilogueFunction {
  struct Parameter {
    std::string name;
    bool isInput = false;
    bool isOutput = false;
    Reduction reduction = Reduction::None;

    bool operator==(const Parameter&) const = default;
  };

  // The inputs after `accum`, then the other outputs.
  std::vector<Parameter> parameters;
  // For the driver file. They read `inputName`s, assign output `i` to `r{i}`, and hold none of the
  // user's text.
  std::vector<std::string> statements;

  bool operator==(const EpilogueFunction&) const = default;
  static std::string inputName(size_t index, std::string_view name);

  // Runs `cutec` unless the verdict on this text is cached.
  static Status parse(std::string_view source, const Closure& closure,
                      const EpilogueFunction*& function);
  // The functions' names that `source` may use bare.
  static std::vector<std::string_view> functionNames();
};

struct EpilogueArguments {
  const EpilogueFunction* function = nullptr;
  // In the order of the function's parameters.
  std::vector<EpilogueValue> values;

  // Matches the keywords, in any order, with the function's inputs and outputs.
  static Status make(const EpilogueFunction& function, std::vector<EpilogueValue> keywords,
                     EpilogueArguments& arguments);
  static Status make(std::string_view source, std::vector<EpilogueValue> keywords,
                     EpilogueArguments& arguments);
};

}  // namespace cutec::ops
