// A function's body. In an imported file, it is parsed when it is first needed.
#include "sema/eval/walk.h"

namespace cutec::sema {
namespace {

const SourceFile& sourceOf(const Evaluator& ev, const Module& module) {
  return ev.session.workspace.sources[module.file->module.file];
}

const SkimmedBody& skimmedBodyOf(const Function& function) {
  return function.enclosing->module->file->skimmed.find(function.code)->second;
}

// Returns null if the body has errors, which it reports.
const ParsedFile* parseAndReport(Evaluator& ev, const Module& module, const ast::Code& code,
                                 const SkimmedBody& body) {
  const ParsedFile& parsed = parseBody(sourceOf(ev, module), code, body);
  for (const Diagnostic& error : parsed.diagnostics) addLateError(ev.session, error);
  return hasErrors(parsed.diagnostics) ? nullptr : &parsed;
}

}  // namespace

Resolution linkGlobals(Evaluator& ev, const Resolution& names, Module& module) {
  Resolution linked = names;
  llvm::SmallVector<uint32_t, 32> slots;
  for (const Symbol global : names.scopes[0].slots) slots.push_back(globalSlot(ev, module, global));
  for (Binding& binding : linked.bindings)
    if (binding.place == Binding::Global) binding.slot = slots[binding.slot];
  return linked;
}

FunctionBody loadBody(Evaluator& ev, const Function& function) {
  Module& module = *function.enclosing->module;
  std::unique_ptr<Module::LoadedBody>& loaded = module.loadedBodies[function.code];
  if (!loaded) {
    const ParsedFile* parsed = parseAndReport(ev, module, *function.code, skimmedBodyOf(function));
    if (!parsed) throw Stop{};
    loaded = std::make_unique<Module::LoadedBody>(&soleFunction(*parsed),
                                                  linkGlobals(ev, parsed->resolution, module));
  }
  return {loaded->code->body, &loaded->names, &loaded->names.scopes[loaded->code->scope]};
}

void checkAllBodies(Evaluator& ev, const Module& module) {
  if (!module.file) return;
  for (const auto& [code, body] : module.file->skimmed) parseAndReport(ev, module, *code, body);
}

Value docstringOf(Evaluator& ev, ast::Body body) {
  const auto* first = body.empty() ? nullptr : body[0]->dynCast<ast::ExprStatement>();
  const auto* text = first ? first->value->dynCast<ast::String>() : nullptr;
  return text ? makeStr(ev, text->value) : Value::none();
}

Value docstringOf(Evaluator& ev, const Function& function) {
  const ast::Code& code = *function.code;
  if (!code.body.empty()) return docstringOf(ev, code.body);
  const auto start =
      parseFirstLine(sourceOf(ev, *function.enclosing->module), code, skimmedBodyOf(function));
  return docstringOf(ev, soleFunction(*start).body);
}

}  // namespace cutec::sema
