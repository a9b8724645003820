// Function objects.
#include "sema/eval/annotations.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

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
  // In stdlib no name is ever rebound, so its annotations can wait.
  if (frame.isUser) bindAnnotations(ev, *function);
  remember(ev, function);
  return function;
}

Function* stageFunction(Evaluator& ev, const Function& function, Function::Role role) {
  auto* staged = ev.make<Function>(function);
  staged->role = role;
  remember(ev, staged);
  return staged;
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
