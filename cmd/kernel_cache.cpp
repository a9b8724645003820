#include "cmd/kernel_cache.h"

#include <llvm/Support/JSON.h>

#include "runtime/operators/cache.h"
#include "sema/ir/print.h"

namespace cutec::cmd {
namespace {

namespace json = llvm::json;
using Kernels = llvm::ArrayRef<const ir::Function*>;

std::string keyOf(const Context& context, Kernels kernels, const Sources& sources,
                  const codegen::DeviceOptions& options) {
  static const std::string tools = fingerprintOf(context);
  std::string text;
  llvm::raw_string_ostream out(text);
  const auto printPlace = [&](Span span) {
    if (!span) return;
    const LineColumn position = sources[span.file].position(span.begin);
    out << sources[span.file].path() << ':' << position.line << ':' << position.column;
  };
  for (const auto& [name, value] : options.ptxasOptions) out << name << '=' << value << '\n';
  for (const ir::Function* kernel : kernels) {
    ir::print(*kernel, out);
    if (!options.lineInfo) continue;
    printPlace(kernel->span);
    ir::walk(*kernel->body, [&](const ir::Op& op) {
      printPlace(op.span);
      out << ' ' << op.origin.call << ' ' << op.origin.array << '\n';
    });
    // The simulator's PTX also has names and bounds, which the IR's text lacks.
    for (const ir::Value* parameter : kernel->body->arguments)
      out << kernel->argumentNames.lookup(parameter) << '\n';
    for (const ir::Call& call : kernel->calls) {
      out << call.callee << ' ' << call.caller << ' ';
      printPlace(call.site);
    }
    for (const ir::SharedArray& array : kernel->arrays) {
      const auto& allocation = array.allocation->get<ir::Allocation>();
      out << fmt::format("{} {} {} {} {} {} ", array.name, allocation.offset, allocation.bytes,
                         array.start, array.bytes, array.reach);
      printPlace(array.span);
    }
  }
  return fmt::format("kernels {} {} {} {} {} {}", tools, options.target.name(),
                     static_cast<int>(options.lastStage), options.lineInfo, options.forSimulator,
                     ops::digest(text));
}

// What is known of each kernel, or nothing if a diagnostic is about something else.
std::optional<std::string> writeNotes(const codegen::DeviceCode& code, Kernels kernels) {
  json::Array resources, warnings;
  for (const codegen::KernelResources& used : code.resources)
    resources.push_back(
        json::Array{used.registers, used.stackBytes, used.spillStoreBytes, used.spillLoadBytes});
  for (const Diagnostic& each : code.diagnostics) {
    const auto* kernel = std::ranges::find(kernels, each.span, &ir::Function::span);
    if (each.severity != Severity::Warning || kernel == kernels.end() || !each.notes.empty())
      return {};
    warnings.push_back(json::Array{kernel - kernels.begin(), std::string(each.code.name()),
                                   each.message, each.help});
  }
  return llvm::formatv("{0}", json::Value(json::Array{std::move(resources), std::move(warnings)}));
}

// This compiler wrote them for these kernels, as the key and the entry's checksum show.
void readNotes(llvm::StringRef text, Kernels kernels, codegen::DeviceCode& code) {
  const json::Value notes = llvm::cantFail(json::parse(text));
  const auto at = [](const json::Value& list, size_t i) -> auto& {
    return (*list.getAsArray())[i];
  };
  const auto number = [&](const json::Value& list, size_t i) {
    return static_cast<unsigned>(at(list, i).getAsInteger().value_or(0));
  };
  const auto string = [&](const json::Value& list, size_t i) {
    return at(list, i).getAsString().value_or("").str();
  };
  for (const auto [kernel, used] : llvm::zip(kernels, *at(notes, 0).getAsArray()))
    code.resources.push_back(
        {kernel, number(used, 0), number(used, 1), number(used, 2), number(used, 3)});
  for (const json::Value& warning : *at(notes, 1).getAsArray())
    code.diagnostics.push_back({.severity = Severity::Warning,
                                .code = DiagnosticCode::find(string(warning, 1)).value(),
                                .span = kernels[number(warning, 0)]->span,
                                .message = string(warning, 2),
                                .help = string(warning, 3)});
}

}  // namespace

codegen::DeviceCode compileCached(const Context& context, Kernels kernels, const Sources& sources,
                                  const codegen::DeviceOptions& options) {
  if (kernels.empty()) return {};
  // The simulator's PTX comes from a compile of its own.
  const bool isCubin = options.lastStage == codegen::DeviceStage::Cubin;
  if (!isCubin && !options.forSimulator) return codegen::compileKernels(kernels, sources, options);

  const std::string key = keyOf(context, kernels, sources, options);
  codegen::DeviceCode code;
  if (std::optional<ops::CacheEntry> entry = ops::readEntry(key)) {
    code.cubin = std::move(entry->result);
    code.ptx = std::move(entry->messages.printed);
    readNotes(entry->messages.warnings, kernels, code);
    return code;
  }
  code = codegen::compileKernels(kernels, sources, options);
  if (const std::optional<std::string> notes = writeNotes(code, kernels))
    ops::writeEntry(key, {.result = code.cubin, .messages = {code.ptx, *notes}});
  return code;
}

}  // namespace cutec::cmd
