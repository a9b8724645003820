// Builds entries for tests.
#pragma once

#include "codegen/host.h"
#include "sema/ir/builder.h"

namespace cutec::testing {

struct Entries {
  Entries() { builder.span = {sources.add("dir/a.cute", "one\ntwo three\n").id(), 8, 9}; }

  void begin(std::string name) {
    entry = builder.beginFunction(false);
    entry->name = std::move(name);
  }

  const ir::Function* end() {
    builder.endFunction();
    return entry;
  }

  ir::Parameter parameter(ParameterForm form, std::string name, DType element = DType::F32,
                          uint32_t rank = 0) {
    ir::Parameter result{form, std::move(name), element, rank};
    const auto leaf = [&](ir::Type type) {
      result.leaves.push_back(builder.addArgument(entry->body, type, ir::Facts::of(type)));
    };
    leaf(form == ir::Parameter::Scalar ? element : ir::Type::pointer(ir::Space::Generic));
    for (uint32_t i = 0; i < 2 * rank; ++i) leaf(DType::I64);
    return result;
  }

  ir::Value* add(ir::Parameter added) {
    return entry->parameters.emplace_back(std::move(added)).leaves[0];
  }
  ir::Value* scalar(std::string name, DType type) {
    return add(parameter(ir::Parameter::Scalar, std::move(name), type));
  }
  ir::Value* stream() { return add(parameter(ir::Parameter::Stream, "stream")); }

  ir::Value* i64(int64_t value) { return builder.integer(DType::I64, value); }

  // Of a kernel whose name tells the mock driver the sizes of its arguments.
  void launch(std::string name, ir::Value* grid, ir::Value* on,
              const std::vector<ir::Value*>& arguments) {
    std::vector<ir::Value*> operands = {grid,   i64(1), i64(1), i64(32), i64(1), i64(1), i64(0),
                                        i64(0), i64(0), i64(0), on,      i64(0), i64(0), i64(0)};
    for (ir::Value* argument : arguments) {
      name += std::to_string(byteWidth(argument->type.element));
      operands.push_back(argument);
    }
    ir::Function& kernel = module.functions.emplace_back();
    kernel.isKernel = true;
    kernel.name = name;
    (void)builder.add(ir::Opcode::Launch, operands, {}, ir::Launch{&kernel});
  }

  Sources sources;
  ir::Module module;
  ir::Builder builder{module};
  ir::Function* entry = nullptr;
};

}  // namespace cutec::testing
