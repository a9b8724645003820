// Turns spans into locations that become `.loc` lines.
#pragma once

#include <mlir/Dialect/LLVMIR/LLVMAttrs.h>

#include <map>
#include <set>

#include "codegen/device/array_tracer.h"
#include "codegen/device/compilation.h"

namespace cutec::codegen {

// A `.loc` has no room for an op's origin. So for the simulator, such an op's file is named
// `@SCOPE`, and pragmas in `Compilation::annotations` explain it. Each is a list of strings:
//
// - cutec.path: PATH, its text
// - cutec.scope: SCOPE, PATH, the function, the caller's SCOPE, the call's line and column, ARRAY,
//   ARRAY
// - cutec.array: ARRAY, the kernel, its name, offset, bytes and reach, whether it is a field, PATH,
//   line, column, whether it is traced
// - cutec.parameter: the kernel, the index, its name
// - cutec.alignment: the kernel, the index of an address, what it is assumed to be a multiple of
//
// A scope or an array of 0 is none.
class LineTable {
 public:
  LineTable(mlir::MLIRContext* context, Compilation& compilation)
      : context_(context), compilation_(compilation), sources_(compilation.sources) {}

  mlir::Location enterKernel(const ir::Function& kernel);
  mlir::Location locate(const ir::Op& op);

 private:
  mlir::DistinctAttr distinct();
  std::string pathOf(FileId file) const;
  mlir::LLVM::DIFileAttr fileNamed(const std::string& name);
  LineColumn lineOf(Span span) const { return sources_[span.file].position(span.begin); }
  mlir::Location positionOf(Span span);

  template <class... Words>
  void annotate(const Words&... words);
  FileId notePath(FileId file);
  uint32_t noteScope(FileId file, uint32_t call, const Bounds& bounds);
  uint32_t noteArray(uint32_t array, bool isTraced);

  mlir::MLIRContext* context_;
  Compilation& compilation_;
  const Sources& sources_;
  mlir::LLVM::DICompileUnitAttr unit_;
  mlir::LLVM::DISubprogramAttr subprogram_;
  const ir::Function* kernel_ = nullptr;
  std::optional<ArrayTracer> tracer_;

  std::set<FileId> paths_;
  // By file, caller, call site and arrays, and by the kernel's own numbers.
  std::map<std::array<uint32_t, 5>, uint32_t> scopes_;
  std::map<std::tuple<FileId, uint32_t, Bounds>, uint32_t> kernelScopes_;
  std::map<std::tuple<const ir::Function*, uint32_t, bool>, uint32_t> arrays_;
};

}  // namespace cutec::codegen
