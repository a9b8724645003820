#include "sema/analysis.h"

#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/TimeProfiler.h>

#include "sema/eval/object_model.h"
#include "sema/eval/observer.h"
#include "sema/eval/text_code.h"
#include "sema/eval/walk.h"
#include "sema/ir/finish.h"
#include "sema/layout/module.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

Module* addBuiltinModule(Evaluator& ev, const char* name) {
  return ev.session.modules.builtin[name] = makeModule(ev, name, nullptr);
}

void defineBuiltinModules(Evaluator& ev) {
  ev.builtins = addBuiltinModule(ev, "builtins");
  makeTypes(ev);
  defineObjectModel(ev);
  defineBuiltins(ev);
  defineTextCode(ev);
  defineMathModule(ev, addBuiltinModule(ev, "math"));
  Module* primitives = addBuiltinModule(ev, "_cutec");
  Module* layouts = addBuiltinModule(ev, "_cutec_layout");
  definePrimitives(ev, primitives);
  defineLayoutModule(ev, layouts);
  for (const Module* module : {primitives, layouts})
    for (const Value value : module->items)
      if (auto* native = value.as<Native>()) native->isPrimitive = true;
  if (ev.session.options.askPython)
    defineFunctions(ev, addBuiltinModule(ev, "_cutec_python"), cpythonPrimitives());
  ev.session.reports.errorUnknown = makeUnknown(ev, Unknown::Error);
}

// An export is compiled once the whole file has run, so it may use what is defined below it.
void runDeferred(Evaluator& ev) {
  Session& session = ev.session;
  session.running.frame = makeModuleFrame(ev, *session.modules.main);
  // Running one can defer another.
  for (size_t next = 0; next < session.staging.deferred.size(); ++next) {
    const auto [function, span] = session.staging.deferred[next];
    ev.builder.span = span;
    try {
      call(ev, function);
    } catch (const Raised& raised) {
      reportUncaught(ev, raised);
    } catch (const Abandoned&) {
      continue;
    }
  }
}

void evaluateFile(Evaluator& ev, const ParsedFile& file) {
  Session& session = ev.session;
  const std::string& path = session.workspace.sources[file.module.file].path();
  const std::string name =
      session.options.runner ? "__main__" : llvm::json::fixUTF8(llvm::sys::path::stem(path));
  session.modules.main = session.modules.byPlace[std::to_string(file.module.file)] =
      makeModule(ev, name, &file);
  runModule(ev, *session.modules.main);
  if (session.options.observer && !session.options.observer->needsFunctions()) return;
  if (session.options.askPython)
    session.staging.deferred.emplace_back(libraryValue(ev, "cutec._python", "compile"_sym), Span());
  runDeferred(ev);
  checkUncalledFunctions(ev);
}

}  // namespace

std::unique_ptr<Analysis> analyse(Workspace& workspace, const ParsedFile& file,
                                  const Options& options) {
  const llvm::TimeTraceScope trace("sema");
  auto analysis = std::make_unique<Analysis>();
  analysis->module.forSimulator = options.forSimulator;
  Session session(workspace, options, *analysis);
  TreeWalker ev(session, analysis->module);
  startBudget(ev);
  defineBuiltinModules(ev);
  try {
    evaluateFile(ev, file);
  } catch (Stop& stop) {
    if (stop.reason) session.reports.late.push_back(std::move(*stop.reason));
  }
  workspace.stopReadingAhead();
  if (options.observer) options.observer->finished(ev);
  Diagnostics& diagnostics = analysis->diagnostics;
  diagnostics.insert(diagnostics.begin(), session.reports.late.begin(), session.reports.late.end());
  if (!hasErrors(diagnostics)) ir::linkKernels(session.staging.exports, /*areExports=*/true);
  analysis->exports.assign(session.staging.exports.begin(), session.staging.exports.end());
  return analysis;
}

Diagnostics checkForAnyTarget(Workspace& workspace, const ParsedFile& file, Options options) {
  const auto lacksInstruction = [](const Diagnostic& d) { return d.code == "arch-unsupported"; };
  const auto holds = [](const Diagnostics& all, const Diagnostic& one) {
    return llvm::any_of(all, [&](auto& d) { return d.span == one.span && d.code == one.code; });
  };
  Diagnostics found = analyse(workspace, file, options)->diagnostics;
  for (const unsigned sm : {100, 103, 120}) {
    if (llvm::none_of(found, lacksInstruction)) break;
    options.target = {sm, 'a'};
    const Diagnostics other = analyse(workspace, file, options)->diagnostics;
    llvm::erase_if(found, [&](auto& d) { return lacksInstruction(d) && !holds(other, d); });
    for (const Diagnostic& diagnostic : other)
      if (!lacksInstruction(diagnostic) && !holds(found, diagnostic)) found.push_back(diagnostic);
  }
  return found;
}

}  // namespace cutec::sema
