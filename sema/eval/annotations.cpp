#include "sema/eval/annotations.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/walk.h"
#include "sema/eval/transaction.h"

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

// The attributes of such a module are the same whenever they are read.
bool isSettled(Frame& frame, const ast::Expr* object) {
  while (const auto* inner = object->dynCast<ast::Attribute>()) object = inner->object;
  const Value root = peek(frame, object);
  return root.isUnknown() || (root.is(Kind::Module) && root.as<Module>()->isLibrary);
}

// The slots of the globals that it reads. False if its value may depend on anything else.
bool findGlobals(Frame& frame, const ast::Node& node, llvm::SmallVectorImpl<uint32_t>& slots,
                 llvm::function_ref<bool(Symbol)> isClassName = {}) {
  using enum ast::Kind;
  if (const auto* name = node.dynCast<ast::Name>()) {
    const Binding& binding = frame.names->bindings[name->id];
    slots.push_back(binding.slot);
    return binding.place == Binding::Global &&
           !(binding.inClassBody && isClassName && isClassName(name->symbol));
  }
  if (!llvm::is_contained({Attribute, Subscript, Binary, Tuple, List, Constant, String}, node.kind))
    return false;
  bool isPlain = true;
  ast::forEachChild(node, [&](const ast::Node& child) {
    isPlain = isPlain && findGlobals(frame, child, slots, isClassName);
  });
  return isPlain;
}

bool readsOnlySettled(Frame& frame, const ast::Node& node) {
  if (const auto* member = node.dynCast<ast::Attribute>()) return isSettled(frame, member->object);
  bool isPlain = true;
  ast::forEachChild(node,
                    [&](auto& child) { isPlain = isPlain && readsOnlySettled(frame, child); });
  return isPlain;
}

// Most of a library's annotations are never read, and `Optional[cute.TiledMma]` runs code and loads
// modules. So this only notes what its names hold now. Unbound if that is not enough.
Value postpone(Evaluator& ev, Frame& frame, const ast::Expr& expr) {
  const auto isClassName = [&](Symbol name) {
    return findItem(ev, unwrap(frame.classNamespace).as<Dict>(), makeStr(ev, name.str())).isBound();
  };
  llvm::SmallVector<uint32_t> slots;
  if (expr.kind == ast::Kind::Name || ev.session.options.observer ||
      frame.module->globals.isBound() || !findGlobals(frame, expr, slots, isClassName) ||
      !readsOnlySettled(frame, expr))
    return {};
  ValueVector held;
  for (const uint32_t slot : slots) {
    const Value value = frame.module->items[slot];
    // What the user can change must be read now.
    const auto* type = value.is(Kind::Instance) ? value.as<Instance>()->type : nullptr;
    if (value.as<HashedCells>() || value.is(Kind::List) || (type && !type->isLibrary)) return {};
    held.push_back(value);
  }
  return makeUnread(ev, nullptr, 0, /*loader=*/{}, makeTuple(ev, held));
}

Value evaluatePostponed(Evaluator& ev, Frame& frame, const ast::Expr& expr, Values held) {
  llvm::SmallVector<uint32_t> slots;
  findGlobals(frame, expr, slots);
  auto& globals = frame.module->items;
  ValueVector later;
  for (const uint32_t slot : slots) later.push_back(globals[slot]);
  const auto set = [&](Values values) {
    for (const auto [slot, value] : llvm::zip(slots, values)) globals[slot] = value;
  };
  set(held);
  const auto restore = llvm::make_scope_exit([&] { set(later); });
  const llvm::SaveAndRestore<Value> members(frame.classNamespace, makeDict(ev));
  const llvm::SaveAndRestore<const Frame*> running(ev.session.running.frame, &frame);
  Value annotation;
  runDetached(ev, [&] { annotation = tryAnnotation(ev, frame, &expr); });
  return annotation;
}

}  // namespace

void bindAnnotations(Evaluator& ev, Function& function) {
  Frame& frame = *function.enclosing;
  function.annotations.resize(function.code->parameters.size() + 1);
  for (const auto [index, parameter] : llvm::enumerate(function.code->parameters)) {
    const ast::Expr* expr = parameter.annotation;
    if (!expr || expr->kind == ast::Kind::String) continue;
    const Value postponed = postpone(ev, frame, *expr);
    function.annotations[index] = postponed.isBound() ? postponed : tryAnnotation(ev, frame, expr);
  }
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
  if (const auto* held = annotation.as<Unread>(); held && !held->loader.isBound())
    annotation = evaluatePostponed(ev, frame, *expr, held->key.as<Tuple>()->items);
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

}  // namespace cutec::sema
