// Function objects and their annotations.
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/transaction.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

const ast::Expr* annotationExpr(const ast::Code& code, size_t index) {
  return index < code.parameters.size() ? code.parameters[index].annotation : code.returns;
}

// An annotation may name what only a type checker sees, so one that fails is as good as none.
Value quietly(Evaluator& ev, llvm::function_ref<Value()> evaluateAnnotation) {
  const llvm::SaveAndRestore span(ev.builder.span);
  const size_t reported = diagnosticsOf(ev).size();
  const llvm::SaveAndRestore holds(ev.session.reports.holdsErrors, false);
  const llvm::SaveAndRestore catching(ev.session.doubts.catching, Doubts::Catching::Nothing);
  const llvm::SaveAndRestore quiet(ev.session.reports.isQuiet, true);
  Value annotation;
  attempt(ev, [&] { annotation = evaluateAnnotation(); });
  if (diagnosticsOf(ev).size() == reported) return annotation;
  takeBackDiagnostics(ev, reported);
  return {};
}

void remember(Evaluator& ev, Function* function) {
  const bool isCheckable = function->enclosing->module == ev.session.modules.main && !isStaging(ev);
  if (isCheckable) ev.session.uncalled.defined[function->code] = function;
}

Value positionalDefaults(Evaluator& ev, const Function& function) {
  const Values defaults =
      Values(function.defaults).take_front(function.positionalCount).drop_until([](Value value) {
        return value.isBound();
      });
  return defaults.empty() ? Value::none() : makeTuple(ev, defaults);
}

Value keywordDefaults(Evaluator& ev, const Function& function) {
  Dict* defaults = makeDict(ev);
  for (const auto [parameter, value] : llvm::zip(function.code->parameters, function.defaults))
    if (parameter.form == ast::Parameter::KeywordOnly && value.isBound())
      insertItem(ev, defaults, makeStr(ev, parameter.name->symbol.str()), value);
  return defaults->size == 0 ? Value::none() : defaults;
}

}  // namespace

Function* makeBareFunction(Evaluator& ev, Frame& frame, const ast::Code& code) {
  auto* function = ev.make<Function>();
  function->code = &code;
  function->enclosing = &frame;
  function->role = frame.staged ? Function::Nested : Function::Plain;
  function->defaults.resize(code.parameters.size());
  for (const auto [index, parameter] : llvm::enumerate(code.parameters)) {
    if (parameter.form <= ast::Parameter::Normal) ++function->positionalCount;
    if (parameter.form == ast::Parameter::VarArgs) function->varArgs = static_cast<int>(index);
    if (parameter.form == ast::Parameter::VarKeywords)
      function->varKeywords = static_cast<int>(index);
  }
  return function;
}

Function* makeFunction(Evaluator& ev, Frame& frame, const ast::Code& code) {
  Function* function = makeBareFunction(ev, frame, code);
  for (const auto [index, parameter] : llvm::enumerate(code.parameters))
    if (parameter.defaultValue)
      function->defaults[index] = evaluate(ev, frame, parameter.defaultValue);
  // A name in a parameter's annotation can be rebound before the function is compiled. In stdlib
  // that never happens, and waiting saves loading what the annotation names.
  if (frame.isUser) {
    function->annotations.resize(code.parameters.size() + 1);
    for (const auto [index, parameter] : llvm::enumerate(code.parameters))
      if (parameter.annotation && parameter.annotation->kind != ast::Kind::String)
        function->annotations[index] = tryAnnotation(ev, frame, parameter.annotation);
  }
  remember(ev, function);
  return function;
}

Value tentatively(Evaluator& ev, llvm::function_ref<Value()> body) {
  Transaction transaction(ev);
  const Value result = quietly(ev, body);
  if (!result.isBound() || result.isUnknown()) {
    transaction.undoReports();
    return {};
  }
  transaction.commit();
  return result;
}

Function* stageFunction(Evaluator& ev, const Function& function, Function::Role role) {
  auto* staged = ev.make<Function>(function);
  staged->role = role;
  remember(ev, staged);
  return staged;
}

Value tryAnnotation(Evaluator& ev, Frame& frame, const ast::Expr* annotation) {
  return quietly(ev, [&] { return evaluate(ev, frame, annotation); });
}

Value resolveAnnotation(Evaluator& ev, Module& module, Value annotation) {
  const auto* text = annotation.as<Str>();
  if (!text) return annotation;
  const ParsedFile& file = *ev.session.workspace.parseAnnotation(text->text);
  const ast::Expr* expr = soleExpression(file);
  if (!expr) return {};

  return quietly(ev, [&] {
    Module* scope = makeModule(ev, module.name, &file);
    for (const auto [slot, name] : llvm::enumerate(file.resolution.scopes[0].slots))
      if (module.loader.isBound() || module.find(name) >= 0)
        scope->items[slot] = readGlobal(ev, module, globalSlot(ev, module, name));
    return evaluate(ev, *makeModuleFrame(ev, *scope), expr);
  });
}

Value annotationOf(Evaluator& ev, Function& function, size_t index, bool strict) {
  const ast::Expr* expr = annotationExpr(*function.code, index);
  if (!expr) return {};
  function.annotations.resize(function.code->parameters.size() + 1);
  Value& annotation = function.annotations[index];
  Frame& frame = *function.enclosing;
  annotation = fetched(ev, annotation);
  if (!annotation.isBound()) {
    const llvm::SaveAndRestore span(ev.builder.span);
    const llvm::SaveAndRestore<const Frame*> running(ev.session.running.frame, &frame);
    const llvm::SaveAndRestore primitive(ev.session.running.inPrimitive, false);
    annotation = strict ? evaluate(ev, frame, expr) : tryAnnotation(ev, frame, expr);
  }
  if (const Value resolved = resolveAnnotation(ev, *frame.module, annotation); resolved.isBound())
    annotation = resolved;
  return annotation;
}

Value functionAttribute(Evaluator& ev, Function& function, Symbol name) {
  const ast::Code& code = *function.code;
  if (name == "__name__"_sym) return makeStr(ev, code.name.str());
  if (name == "__qualname__"_sym) return makeStr(ev, qualifiedName(function));
  if (name == "__module__"_sym) return makeStr(ev, function.enclosing->module->name);
  if (name == "__doc__"_sym) return docstringOf(ev, function);
  if (name == "__defaults__"_sym) return positionalDefaults(ev, function);
  if (name == "__kwdefaults__"_sym) return keywordDefaults(ev, function);
  if (name == "__code__"_sym)
    return call(ev, libraryValue(ev, "_code", "FunctionCode"_sym), Value(&function));
  if (name != "__annotations__"_sym) return {};
  Dict* annotations = makeDict(ev);
  for (size_t index = 0; index <= code.parameters.size(); ++index) {
    const Value annotation = annotationOf(ev, function, index);
    const bool isResult = index == code.parameters.size();
    if (annotation.isBound())
      insertItem(ev, annotations,
                 makeStr(ev, isResult ? "return" : code.parameters[index].name->symbol.str()),
                 annotation);
  }
  return annotations;
}

std::string qualifiedName(const Frame& enclosing, Symbol own) {
  std::string name = own.str().str();
  for (const Frame* outer = &enclosing; outer; outer = outer->parent) {
    // Which library function made it is no concern of the user's.
    if (outer->function && outer->module->isKernelLibrary) break;
    if (outer->function) return qualifiedName(*outer->function) + ".<locals>." + name;
    if (outer->className) name = fmt::format("{}.{}", outer->className, name);
  }
  return name;
}

std::string qualifiedName(const Function& function) {
  return qualifiedName(*function.enclosing, function.code->name);
}

}  // namespace cutec::sema
