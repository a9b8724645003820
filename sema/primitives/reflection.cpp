// What `inspect` asks about a function's text and the names that it uses.
#include <llvm/Support/JSON.h>

#include "frontend/walk.h"
#include "sema/eval/text_code.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

void visitAll(const ast::Node& node, llvm::function_ref<void(const ast::Node&)> visit) {
  visit(node);
  ast::forEachChild(node, [&](const ast::Node& child) { visitAll(child, visit); });
}

// From its first decorator to its last statement.
Span extentOf(Evaluator& ev, const Function& function) {
  Span extent = function.code->nameSpan;
  const Frame* outer = function.enclosing;
  while (outer && !outer->function) outer = outer->parent;
  const ParsedFile* file = function.enclosing->module->file;
  const ast::Body around = outer  ? bodyOf(ev, *outer->function).statements
                           : file ? file->module.body
                                  : ast::Body();
  for (const ast::Stmt* statement : around) {
    if (statement->span.begin > extent.begin) break;
    visitAll(*statement, [&](const ast::Node& node) {
      const auto* definition = node.dynCast<ast::FunctionDef>();
      if (definition && &definition->code == function.code && !definition->decorators.empty())
        extent.begin = definition->decorators[0]->span.begin;
    });
  }
  extent.end = bodyOf(ev, function).statements.back()->span.end;
  return extent;
}

Value sourceOf(Evaluator& ev, const Args& args) {
  const Function& function = functionArgument(ev, args[0]);
  const Span extent = extentOf(ev, function);
  const SourceFile& file = ev.session.workspace.sources[extent.file];
  const uint32_t first = file.position(extent.begin).line;
  std::string text;
  for (uint32_t line = first; line <= file.position(extent.end - 1).line; ++line)
    text.append(file.line(line)).push_back('\n');
  const Value path = findModuleAttribute(ev, *function.enclosing->module, "__file__"_sym);
  return makeTuple(ev, {path.isBound() ? path : Value::none(), Value::integer(first),
                        makeStr(ev, llvm::json::fixUTF8(text))});
}

Value readOuter(const Function& function, Symbol name) {
  for (const Frame* outer = function.enclosing; outer->parent; outer = outer->parent)
    for (const auto [slot, value] : llvm::zip(outer->scope->slots, outer->items))
      if (slot == name) return value.is(Kind::Escaped) ? Value() : value;
  return {};
}

Value outerNames(Evaluator& ev, const Args& args) {
  const Function& function = functionArgument(ev, args[0]);
  const FunctionBody body = bodyOf(ev, function);
  Module& module = *function.enclosing->module;
  Dict* nonlocals = makeDict(ev);
  Dict* globals = makeDict(ev);
  Dict* builtins = makeDict(ev);
  Set* unbound = makeSet(ev);
  const auto note = [&](Dict* names, Symbol name, Value value) {
    if (value.isBound()) insertItem(ev, names, makeStr(ev, name.str()), value);
    return value.isBound();
  };
  const auto visit = [&](const ast::Node& node) {
    const auto* name = node.dynCast<ast::Name>();
    if (!name) return;
    const Binding& binding = body.names->bindings[name->id];
    if (binding.place == Binding::Global) {
      const Value value = module.globals.isBound()
                              ? readGivenGlobal(ev, *function.enclosing, name->symbol)
                              : readGlobal(ev, module, binding.slot);
      if (!note(globals, name->symbol, value) &&
          !note(builtins, name->symbol, ev.builtins->get(name->symbol)))
        insertItem(ev, unbound, makeStr(ev, name->symbol.str()), Value::none());
    } else if (binding.depth != 0 && !llvm::is_contained(body.scope->slots, name->symbol)) {
      note(nonlocals, name->symbol, fetched(ev, readOuter(function, name->symbol)));
    }
  };
  for (const ast::Stmt* statement : body.statements) visitAll(*statement, visit);
  return makeTuple(ev, {nonlocals, globals, builtins, unbound});
}

constexpr NativeSpec specs[] = {
    {"source_of", "function", sourceOf},
    {"outer_names", "function", outerNames},
};

}  // namespace

llvm::ArrayRef<NativeSpec> reflectionPrimitives() { return specs; }

}  // namespace cutec::sema
