#include "codegen/device/line_table.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/Dwarf.h>

#include <numeric>

namespace cutec::codegen {

namespace LLVM = mlir::LLVM;

template <class... Words>
void LineTable::annotate(const Words&... words) {
  std::vector<std::string> strings{fmt::to_string(words)...};
  for (std::string& word : strings) {
    word = llvm::join(llvm::split(word, '\\'), "\\\\");
    std::ranges::replace(word, '"', '\'');
  }
  compilation_.annotations += fmt::format(".pragma \"{}\";\n", fmt::join(strings, "\", \""));
}

mlir::DistinctAttr LineTable::distinct() {
  return mlir::DistinctAttr::create(mlir::UnitAttr::get(context_));
}

// ptxas takes an escaped quote for the end of the path.
std::string LineTable::pathOf(FileId file) const {
  std::string path = sources_[file].path();
  std::ranges::replace(path, '"', '\'');
  return path;
}

LLVM::DIFileAttr LineTable::fileNamed(const std::string& name) {
  return LLVM::DIFileAttr::get(context_, name, "");
}

mlir::Location LineTable::positionOf(Span span) {
  const LineColumn position = lineOf(span);
  return mlir::FileLineColLoc::get(context_, sources_[span.file].path(), position.line,
                                   position.column);
}

mlir::Location LineTable::enterKernel(const ir::Function& kernel) {
  const LLVM::DIFileAttr file = fileNamed(pathOf(kernel.span.file));
  if (!unit_) {
    // Any fuller kind marks the PTX for debugging, and ptxas then stops optimising.
    unit_ = LLVM::DICompileUnitAttr::get(distinct(), llvm::dwarf::DW_LANG_Python, file,
                                         mlir::StringAttr::get(context_, "cutec"), true,
                                         LLVM::DIEmissionKind::DebugDirectivesOnly);
  }
  const auto name = mlir::StringAttr::get(context_, kernel.name);
  const uint32_t line = lineOf(kernel.span).line;
  subprogram_ = LLVM::DISubprogramAttr::get(
      context_, distinct(), unit_, file, name, name, file, line, line,
      LLVM::DISubprogramFlags::Definition | LLVM::DISubprogramFlags::Optimized,
      LLVM::DISubroutineTypeAttr::get(context_, {}), {}, {});
  kernel_ = &kernel;
  kernelScopes_.clear();
  if (compilation_.options.forSimulator) {
    tracer_.emplace(kernel);
    for (const auto [index, parameter] : llvm::enumerate(kernel.body->arguments)) {
      if (const auto found = kernel.argumentNames.find(parameter);
          found != kernel.argumentNames.end())
        annotate("cutec.parameter", kernel.name, index, found->second);
      if (const uint64_t divisor = parameter->facts.divisor; parameter->type.isPointer() && divisor)
        annotate("cutec.alignment", kernel.name, index, std::gcd(divisor, uint64_t{256}));
    }
  }
  return mlir::FusedLoc::get(context_, {positionOf(kernel.span)}, subprogram_);
}

mlir::Location LineTable::locate(const ir::Op& op) {
  const uint32_t call = op.origin.call;
  const Bounds bounds = tracer_ ? tracer_->boundsOf(op) : Bounds();
  const bool hasScope = tracer_ && (call || bounds.arrays[0]);
  if (!hasScope && op.span.file == kernel_->span.file) return positionOf(op.span);
  const std::string name =
      hasScope ? fmt::format("@{}", noteScope(op.span.file, call, bounds)) : pathOf(op.span.file);
  return mlir::FusedLoc::get(context_, {positionOf(op.span)},
                             LLVM::DILexicalBlockFileAttr::get(subprogram_, fileNamed(name), 0));
}

FileId LineTable::notePath(FileId file) {
  if (paths_.insert(file).second) annotate("cutec.path", file, pathOf(file));
  return file;
}

uint32_t LineTable::noteScope(FileId file, uint32_t call, const Bounds& bounds) {
  uint32_t& known = kernelScopes_[{file, call, bounds}];
  if (known) return known;
  const ir::Call own = call ? kernel_->calls[call - 1] : ir::Call();
  const uint32_t caller = call ? noteScope(own.site.file, own.caller, {}) : 0;
  const uint32_t first = noteArray(bounds.arrays[0], bounds.isTraced);
  const uint32_t second = noteArray(bounds.arrays[1], bounds.isTraced);
  const auto [scope, isNew] =
      scopes_.try_emplace({file, caller, own.site.begin, first, second}, scopes_.size() + 1);
  const LineColumn site = call ? lineOf(own.site) : LineColumn{};
  if (isNew)
    annotate("cutec.scope", scope->second, notePath(file), own.callee, caller, site.line,
             site.column, first, second);
  return known = scope->second;
}

uint32_t LineTable::noteArray(uint32_t array, bool isTraced) {
  if (array == 0) return 0;
  const auto [noted, isNew] = arrays_.try_emplace({kernel_, array, isTraced}, arrays_.size() + 1);
  if (!isNew) return noted->second;
  const ir::SharedArray& own = kernel_->arrays[array - 1];
  const auto& allocation = own.allocation->get<ir::Allocation>();
  const uint64_t bytes = own.isField() ? own.bytes : allocation.bytes;
  const LineColumn position = lineOf(own.span);
  annotate("cutec.array", noted->second, kernel_->name, own.name, allocation.offset + own.start,
           bytes, std::max(bytes, own.reach), int{own.isField()}, notePath(own.span.file),
           position.line, position.column, int{isTraced});
  return noted->second;
}

}  // namespace cutec::codegen
