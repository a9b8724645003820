#include "sema/eval/text_code.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/walk.h"

namespace cutec::sema {
namespace {

Value readFrom(Evaluator& ev, Value space, Symbol name) {
  if (auto* module = space.as<Module>())
    return readGlobal(ev, *module, globalSlot(ev, *module, name));
  const Value key = makeStr(ev, name.str());
  return truth(ev, compare(ev, ast::CompareOp::In, key, space)) ? getItem(ev, space, key) : Value();
}

// It counts as a file beside its caller's, for its imports and for whoever reads a diagnostic.
const ParsedFile& parseCode(Evaluator& ev, Value code) {
  Workspace& workspace = ev.session.workspace;
  llvm::SmallString<128> path;
  if (const ParsedFile* caller = ev.session.running.frame->module->file)
    path = llvm::sys::path::parent_path(workspace.sources[caller->module.file].path());
  llvm::sys::path::append(path, toText(ev, getAttribute(ev, code, "label"_sym)));
  const llvm::StringRef text = toText(ev, getAttribute(ev, code, "text"_sym));
  ev.step(static_cast<int64_t>(10 * text.size()));
  const ParsedFile& file =
      *workspace.parseForeign(std::string(path), text, [&] { return text.str(); });

  Class* syntaxError = ev.builtins->get("SyntaxError"_sym).as<Class>();
  for (const Diagnostic& error : file.diagnostics) {
    if (error.severity != Severity::Error) continue;
    raise(ev, syntaxError, "{} ({}, line {})", error.message, llvm::sys::path::filename(path).str(),
          workspace.sources[file.module.file].position(error.span.begin).line);
  }
  if (truth(ev, getAttribute(ev, code, "is_expression"_sym)) && !soleExpression(file))
    raise(ev, syntaxError, "expected one expression");
  return file;
}

Value codeFrom(Evaluator& ev, Value source, llvm::StringRef mode) {
  return call(ev, libraryValue(ev, "_code", "as_code"_sym), {source, makeStr(ev, mode)});
}

// A copy, as in Python: writes to it do not reach the function's variables.
Value localsOf(Evaluator& ev, const Frame& frame) {
  if (!frame.parent || frame.className) return frame.classNamespace;
  Dict* locals = makeDict(ev);
  for (const auto [name, held] : llvm::zip(frame.scope->slots, frame.items))
    if (const Value value = fetched(ev, held); value.isBound() && !value.is(Kind::Escaped))
      insertItem(ev, locals, makeStr(ev, name.str()), value);
  return locals;
}

// `globals()` gives a copy that knows its module.
Value givenGlobals(Evaluator& ev, Value given) {
  if (!unwrap(given).is(Kind::Dict))
    raise(ev, ev.types.typeError, "globals must be a dict, not {}", typeName(ev, given));
  const Value owner = findAttribute(ev, given, "_owner"_sym);
  return owner.is(Kind::Module) ? owner : given;
}

Value runCode(Evaluator& ev, Value code, Value globals, Value locals) {
  const Frame& caller = *ev.session.running.frame;
  if (!locals.isGiven()) locals = globals.isGiven() ? Value() : localsOf(ev, caller);
  if (globals.isGiven())
    globals = givenGlobals(ev, globals);
  else
    globals = caller.module->globals.isBound() ? caller.module->globals : caller.module;

  const ParsedFile& file = parseCode(ev, code);
  const auto* name = readFrom(ev, globals, "__name__"_sym).as<Str>();
  Module* module = makeModule(ev, name ? name->text.str() : "builtins", &file);
  std::ranges::fill(module->items, Value());
  module->state = Module::Done;
  module->globals = globals;
  Frame* frame = makeModuleFrame(ev, *module);
  frame->classNamespace = locals;

  const llvm::SaveAndRestore<const Frame*> running(ev.session.running.frame, frame);
  const llvm::SaveAndRestore span(ev.builder.span);
  ev.checkStack();
  if (truth(ev, getAttribute(ev, code, "is_expression"_sym)))
    return evaluate(ev, *frame, soleExpression(file));
  // An exception goes to the caller, where a module's own statements would report it.
  const llvm::SaveAndRestore handlers(ev.session.running.handlerDepth,
                                      ev.session.running.handlerDepth + 1);
  execute(ev, *frame, file.module.body);
  return Value::none();
}

// Text that is not known could do anything.
Value runText(Evaluator& ev, const Args& args, llvm::StringRef mode) {
  for (const Value argument : args.named) {
    const Value unknown = unknownIn(argument);
    if (!unknown.isBound()) continue;
    if (!args[1].isGiven()) forgetGlobals(ev, *ev.session.running.frame->module, unknown);
    ValueVector given;
    llvm::copy_if(args.named, std::back_inserter(given), std::mem_fn(&Value::isBound));
    if (!args[1].isGiven() && !args[2].isGiven())
      if (const Value locals = localsOf(ev, *ev.session.running.frame); locals.isBound())
        given.push_back(locals);
    return expose(ev, unknown, given);
  }
  return runCode(ev, codeFrom(ev, args[0], mode), args[1], args[2]);
}

constexpr NativeSpec functions[] = {
    {"compile", "*arguments, **keywords",
     [](Evaluator& ev, const Args& args) {
       const Value code =
           call(ev, libraryValue(ev, "_code", "compile"_sym), args.rest, args.keywords);
       parseCode(ev, known(code));
       return code;
     }},
    {"eval", "source, globals=, locals=, /",
     [](Evaluator& ev, const Args& args) { return runText(ev, args, "eval"); }, OnUnknown::Accept},
    {"exec", "source, globals=, locals=, /",
     [](Evaluator& ev, const Args& args) {
       runText(ev, args, "exec");
       return Value::none();
     },
     OnUnknown::Accept},
};

// Where the frame's own statements keep their names, if that is apart from the globals.
Value separateLocals(const Frame& frame) { return frame.parent ? Value() : frame.classNamespace; }

}  // namespace

void defineTextCode(Evaluator& ev) { defineFunctions(ev, ev.builtins, functions); }

Value readGivenGlobal(Evaluator& ev, const Frame& frame, Symbol name) {
  // Python runs a comprehension in the frame around it.
  const Frame* owner = &frame;
  while (owner->scope->form == Scope::Comprehension && !owner->generator) owner = owner->parent;
  const Value locals = separateLocals(*owner);
  const Value local = locals.isBound() ? readFrom(ev, locals, name) : Value();
  return local.isBound() ? local : readFrom(ev, frame.module->globals, name);
}

void writeGivenGlobal(Evaluator& ev, const Frame& frame, Symbol name, Value value) {
  const Value locals = separateLocals(frame);
  const Value space = locals.isBound() ? locals : frame.module->globals;
  if (auto* module = space.as<Module>())
    ev.journal.write(module, module->slotFor(name), value);
  else if (value.isBound())
    setItem(ev, space, makeStr(ev, name.str()), value);
  else
    deleteItem(ev, space, makeStr(ev, name.str()));
}

}  // namespace cutec::sema
