// Builds a kernel's IR and compiles it.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <functional>

#include "codegen/device.h"
#include "sema/ir/builder.h"

namespace cutec::test {

using codegen::DeviceStage;
using ir::Opcode;
using ir::Space;
using ir::Type;
using ir::Value;
using Values = std::vector<Value*>;

inline constexpr DType allTypes[] = {DType::Bool, DType::I8,  DType::I16, DType::I32, DType::I64,
                                     DType::U8,   DType::U16, DType::U32, DType::U64, DType::F16,
                                     DType::BF16, DType::F32, DType::F64};

// Whether the type has an opcode from Add to Fma.
bool applies(Opcode opcode, DType type);

class Kernel {
 public:
  // Its span is line 1 of a file of empty statements.
  explicit Kernel(std::string path = "kernel.cute");

  // Ends the kernel, and begins another in the same module.
  void next(std::string name);

  Span line(uint32_t number) const { return {1, (number - 1) * 5, number * 5 - 1}; }
  Value* parameter(Type type);
  Value* parameter(DType type, ir::Wide min, ir::Wide max);
  Value* pointer(uint64_t alignment, Space space = Space::Global);
  // A value that nothing is known of.
  Value* input(Type type);
  // Stores the value where it can be seen.
  void keep(Value* value);
  Value* i32(int value) { return build.integer(DType::I32, value); }

  // Takes as many of the three operands as it needs.
  Value* arithmetic(Opcode opcode, const Values& operands);
  Values op(std::string name, const Values& operands = {}, const std::vector<Type>& results = {},
            std::vector<std::pair<std::string, ir::Attribute>> attributes = {});
  Values op(ir::Intrinsic intrinsic, const Values& operands = {},
            const std::vector<Type>& results = {});
  Values inlinePtx(std::string text, std::string constraints, const Values& operands = {},
                   const std::vector<Type>& results = {},
                   ir::Effects effects = ir::Effects::Opaque);
  void loop(Value* start, Value* stop, Value* step, ir::LoopHints unroll,
            const std::function<void(Value*)>& body);

  codegen::DeviceCode compile(DeviceStage stage = DeviceStage::Cubin);
  // The stage's text, which must come with no diagnostic.
  std::string text(DeviceStage stage);
  // PTX that ptxas accepted.
  std::string ptx() { return text(DeviceStage::Cubin); }
  // The only diagnostic.
  Diagnostic diagnostic();

  Sources sources;
  ir::Module module;
  ir::Builder build{module};
  ir::Function* function = nullptr;
  codegen::DeviceOptions options;

 private:
  Value* freshAddress();

  std::vector<const ir::Function*> kernels_;
  Value* memory_ = nullptr;
  int accesses_ = 0;
};

inline size_t count(llvm::StringRef text, llvm::StringRef part) { return text.count(part); }
inline bool has(llvm::StringRef text, llvm::StringRef part) { return text.contains(part); }

}  // namespace cutec::test
