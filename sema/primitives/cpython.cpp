// The module `_cutec_python`, with which stdlib copies the objects of a program in CPython.
#include <llvm/Support/JSON.h>

#include "frontend/walk.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

namespace json = llvm::json;

json::Value toJson(Evaluator& ev, Value value) {
  ev.checkStack();
  if (value.isNone()) return nullptr;
  if (value.is(Kind::Bool)) return value.asBool();
  if (value.is(Kind::Int)) return value.asInt();
  if (const auto* text = value.as<Str>()) return text->text;
  json::Array items;
  for (const Value item : collect(ev, value)) items.push_back(toJson(ev, item));
  return items;
}

Value fromJson(Evaluator& ev, const json::Value& value) {
  ev.checkStack();
  if (const auto flag = value.getAsBoolean()) return Value::boolean(*flag);
  if (const auto number = value.getAsInteger()) return Value::integer(*number);
  if (const auto text = value.getAsString()) return makeStr(ev, *text);
  const json::Array* array = value.getAsArray();
  if (!array) return Value::none();
  ValueVector items;
  for (const json::Value& item : *array) items.push_back(fromJson(ev, item));
  return makeTuple(ev, items);
}

json::Value askPython(Evaluator& ev, const json::Value& question) {
  const std::string answer = ev.session.options.askPython(llvm::formatv("{0}", question).str());
  llvm::Expected<json::Value> parsed = json::parse(answer);
  if (!parsed)
    throw Stop{
        Diagnostic{.code = "toolchain",
                   .message = "cannot read Python's answer: " + toString(parsed.takeError())}};
  return std::move(*parsed);
}

Value countCall(Evaluator& ev, const Args& args) {
  std::vector<std::string>& calls = ev.session.fromPython.calls;
  calls.push_back(llvm::formatv("{0}", toJson(ev, args[0])));
  return Value::integer(llvm::count(calls, calls.back()));
}

void indexFunctions(const SourceFile& file, const ast::Node& node, FromPython::Source& source) {
  if (const auto* definition = node.dynCast<ast::FunctionDef>()) {
    const Span start = definition->decorators.empty() ? node.span : definition->decorators[0]->span;
    source.functions.emplace(file.position(start.begin).line, &definition->code);
  } else if (const auto* lambda = node.dynCast<ast::Lambda>()) {
    source.functions.emplace(file.position(node.span.begin).line, &lambda->code);
  }
  ast::forEachChild(node, [&](const ast::Node& child) { indexFunctions(file, child, source); });
}

const FromPython::Source& linkSource(Evaluator& ev, Module& module, const ParsedFile& file) {
  const auto [entry, isNew] = ev.session.fromPython.sources.try_emplace({&module, &file});
  if (isNew) {
    entry->second.names = linkGlobals(ev, file.resolution, module);
    for (const ast::Stmt* statement : file.module.body)
      indexFunctions(ev.session.workspace.sources[file.module.file], *statement, entry->second);
  }
  return entry->second;
}

// `place` is a name and a line, and for a lambda the line and column of each end of its code.
const ast::Code* findCode(Evaluator& ev, const SourceFile& file, const FromPython::Source& source,
                          Values place) {
  const auto offset = [&](size_t index) {
    return file.line(toIndex(ev, place[index])).data() - file.text().data() +
           toIndex(ev, place[index + 1]);
  };
  const ast::Code* innermost = nullptr;
  for (const auto& [line, code] :
       llvm::make_range(source.functions.equal_range(toIndex(ev, place[1])))) {
    if (code->name.str() != toText(ev, place[0])) continue;
    if (place.size() == 2) return code;
    const Span body = code->body[0]->span;
    if (body.begin <= offset(2) && offset(4) <= body.end) innermost = code;
  }
  return innermost;
}

// The frames that enclosed the function, with the variables that it uses. Functions that share a
// cell share its frame, so that each sees what another writes there.
Frame* makeEnclosingFrames(Evaluator& ev, Module& module, const Resolution& names,
                           const ast::Code& code, const Dict& cells, Value loader) {
  auto& known = ev.session.fromPython.cells;
  llvm::SmallVector<Frame*> frames;
  for (ast::ScopeId id = code.scope; id != 0;) {
    id = names.scopes[id].parent;
    Frame* frame = frames.emplace_back(ev.make<Frame>());
    frame->module = &module;
    frame->names = &names;
    frame->scope = &names.scopes[id];
    frame->isUser = !module.isLibrary;
    if (id != 0) frame->items.resize(frame->scope->slots.size());
  }
  for (const Value number : cells.items) {
    const auto shared = known.find(number.asInt());
    if (shared == known.end()) continue;
    for (Frame* outer = shared->second.first; outer; outer = outer->parent)
      std::ranges::replace_if(
          frames, [&](Frame* own) { return own->scope == outer->scope; }, outer);
  }
  for (const auto [frame, parent] : llvm::zip(frames, llvm::drop_begin(frames)))
    if (!frame->parent) frame->parent = parent;

  for (const auto [name, number] : llvm::zip(cells.keys, cells.items)) {
    const Symbol symbol(toText(ev, name));
    Frame* frame = frames[0];
    while (frame->parent && !llvm::is_contained(frame->scope->slots, symbol)) frame = frame->parent;
    if (!frame->parent) continue;
    const uint32_t slot = llvm::find(frame->scope->slots, symbol) - frame->scope->slots.begin();
    if (frame->items[slot].isBound()) continue;
    frame->items[slot] = makeUnread(ev, frame, slot, loader, number);
    known.try_emplace(number.asInt(), frame, slot);
  }
  return frames[0];
}

const ParsedFile& sourceOf(Evaluator& ev, const Module& module, Value path, Value digest) {
  if (module.isLibrary) return *module.file;
  const auto read = [&] {
    const json::Value text = askPython(ev, json::Array{"text", toText(ev, digest)});
    return text.getAsString().value_or("").str();
  };
  const ParsedFile& file =
      *ev.session.workspace.parseForeign(toText(ev, path).str(), toText(ev, digest), read);
  if (!hasErrors(file.diagnostics)) return file;
  for (const Diagnostic& error : file.diagnostics) addLateError(ev.session, error);
  throw Stop{};
}

Value makePythonFunction(Evaluator& ev, const Args& args) {
  Module& module = *args[0].as<Module>();
  runModule(ev, module);
  const ParsedFile& file = sourceOf(ev, module, args[1], args[2]);
  const FromPython::Source& source = linkSource(ev, module, file);
  const ast::Code* code = findCode(ev, ev.session.workspace.sources[file.module.file], source,
                                   args[3].as<Tuple>()->items);
  if (!code) return Value::none();
  Frame* enclosing =
      makeEnclosingFrames(ev, module, source.names, *code, *args[4].as<Dict>(), args[5]);
  Function* function = makeBareFunction(ev, *enclosing, *code);
  if (args[6].isNone()) return function;
  for (const ast::Parameter& parameter : code->parameters)
    function->annotations.push_back(
        makeUnread(ev, nullptr, 0, args[6], makeStr(ev, parameter.name->symbol.str())));
  function->annotations.push_back(makeUnread(ev, nullptr, 0, args[6], makeStr(ev, "return")));
  return function;
}

Value setDefaults(Evaluator& ev, const Args& args) {
  Function& function = functionArgument(ev, args[0]);
  for (auto [parameter, value] : llvm::zip(function.code->parameters, function.defaults))
    value = findItem(ev, args[1].as<Dict>(), makeStr(ev, parameter.name->symbol.str()));
  return Value::none();
}

Value makePythonModule(Evaluator& ev, const Args& args) {
  Module* module = makeModule(ev, toText(ev, args[0]).str(), nullptr);
  module->loader = args[1];
  // A module's own `__getattr__` is looked up without adding a slot.
  globalSlot(ev, *module, "__getattr__"_sym);
  return module;
}

Value makePythonClass(Evaluator& ev, const Args& args) {
  Class* type = makeBareClass(ev, args[0].as<Class>(), args[1], args[2]);
  if (auto* home = args[3].as<Module>()) {
    ev.session.modules.ofClass[type] = home;
    type->isLibrary = home->isKernelLibrary;
  }
  return type;
}

Value setUnread(Evaluator& ev, const Args& args) {
  Table& owner = *args[0].as<Table>();
  if (auto* module = args[0].as<Module>()) runModule(ev, *module);
  for (const Value name : collect(ev, args[1])) {
    const uint32_t slot = owner.slotFor(Symbol(toText(ev, name)));
    owner.items[slot] = makeUnread(ev, &owner, slot, args[2], name);
  }
  return Value::none();
}

Value readFields(Evaluator& ev, const Args& args) {
  Dict* fields = makeDict(ev);
  const Table& owner = *args[0].as<Table>();
  for (const auto [name, value] : llvm::zip(owner.names, owner.items))
    if (value.isBound() && !value.is(Kind::Unread) && !value.is(Kind::Escaped))
      insertItem(ev, fields, makeStr(ev, name.str()), value);
  return fields;
}

Value readCells(Evaluator& ev, const Args&) {
  Dict* cells = makeDict(ev);
  for (const auto& [number, place] : ev.session.fromPython.cells)
    if (const Value value = place.first->items[place.second];
        value.isBound() && !value.is(Kind::Unread) && !value.is(Kind::Escaped))
      insertItem(ev, cells, Value::integer(number), value);
  return cells;
}

constexpr NativeSpec specs[] = {
    {"ask", "*question",
     [](Evaluator& ev, const Args& args) {
       return fromJson(ev, askPython(ev, toJson(ev, makeTuple(ev, args.rest))));
     }},
    {"count_call", "call", countCall},
    {"detached", "function, /, *arguments",
     [](Evaluator& ev, const Args& args) {
       Value result;
       runDetached(ev, [&] { result = call(ev, args[0], args.rest); });
       return result;
     }},
    {"keep_order", "members",
     [](Evaluator&, const Args& args) {
       if (auto* set = unwrap(args[0]).as<Set>()) set->isInOrder = true;
       return args[0];
     }},
    {"make_module", "name, loader", makePythonModule},
    {"make_class", "metaclass, name, bases, home", makePythonClass},
    {"make_function", "home, path, digest, place, cells, load_cell, load_annotation",
     makePythonFunction},
    {"set_defaults", "function, defaults", setDefaults},
    {"set_unread", "owner, names, loader", setUnread},
    {"read_fields", "owner", readFields},
    {"read_cells", "", readCells},
    {"was_called", "function",
     [](Evaluator& ev, const Args& args) {
       const ast::Code* code = functionArgument(ev, args[0]).code;
       return Value::boolean(ev.session.uncalled.called.contains(code));
     }},
};

}  // namespace

llvm::ArrayRef<NativeSpec> cpythonPrimitives() { return specs; }

}  // namespace cutec::sema
