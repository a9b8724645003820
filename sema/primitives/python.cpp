// Primitives that reach into the evaluator itself.
#include <llvm/Support/JSON.h>

#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

Value listDefines(Evaluator& ev, const Args&) {
  Dict* dict = makeDict(ev);
  for (const auto& [name, value] : ev.session.options.defines)
    insertItem(ev, dict, makeStr(ev, llvm::json::fixUTF8(name)),
               makeStr(ev, llvm::json::fixUTF8(value)));
  return dict;
}

Value noteEnvironment(Evaluator& ev, const Args& args) {
  const Options& options = ev.session.options;
  const auto* name = unwrap(args[0]).as<Str>();
  if (name && options.isInEnvironment && options.isInEnvironment(name->text) &&
      !ev.session.uncalled.isChecking)
    report(ev,
           {.severity = Severity::Warning,
            .code = "environment-ignored",
            .message = fmt::format(
                "`{}` is set in the environment, which compile-time code does not see", name->text),
            .help = fmt::format("pass `-D {}=VALUE` to use it, or unset it", name->text)});
  return Value::none();
}

Value listModules(Evaluator& ev, const Args&) {
  std::map<std::string, Module*> sorted;
  for (const auto* modules : {&ev.session.modules.builtin, &ev.session.modules.byPlace})
    for (const auto& entry : *modules) sorted[entry.second->name] = entry.second;
  Dict* dict = makeDict(ev);
  for (const auto& [name, module] : sorted) insertItem(ev, dict, makeStr(ev, name), module);
  return dict;
}

Value listPaths(Evaluator& ev, llvm::ArrayRef<std::string> paths) {
  ValueVector items;
  for (const std::string& path : paths) items.push_back(makeStr(ev, llvm::json::fixUTF8(path)));
  return makeList(ev, items);
}

Value findModule(Evaluator& ev, const Args& args) {
  const Value found = findByName(ev, toText(ev, args[0]));
  const auto* module = found.as<Module>();
  if (!module)
    return found.isUnknown() ? found : makeUnknown(ev, Unknown::Missing, toText(ev, args[0]));
  const Value file = module->get("__file__"_sym);
  return makeTuple(ev, {file.isBound() ? file : Value::none(), listPaths(ev, module->directories)});
}

Value realPath(Evaluator& ev, const Args& args) {
  const std::string path = toText(ev, args[0]).str();
  return makeStr(ev, llvm::json::fixUTF8(ev.session.workspace.provider.identity(path)));
}

Value listParameters(Evaluator& ev, const Args& args) {
  const Function& function = functionArgument(ev, args[0]);
  ValueVector rows;
  for (const auto [parameter, fallback] : llvm::zip(function.code->parameters, function.defaults))
    rows.push_back(makeTuple(
        ev, {makeStr(ev, parameter.name->symbol.str()), Value::integer(parameter.form),
             Value::boolean(fallback.isBound()), fallback.isBound() ? fallback : Value::none()}));
  return makeTuple(ev, rows);
}

Value fieldAnnotation(Evaluator& ev, const Class& type, Value name) {
  for (const Class* owner : type.mro) {
    const auto* annotations = owner->get("__annotations__"_sym).as<Dict>();
    const Value written = annotations ? findItem(ev, annotations, name) : Value();
    if (!written.isBound()) continue;
    Module* module = ev.session.modules.ofClass.lookup(owner);
    return resolveAnnotation(ev, module ? *module : *ev.session.modules.main, written);
  }
  return {};
}

Value findAnnotation(Evaluator& ev, const Args& args) {
  Value annotation;
  if (const auto* type = args[0].as<Class>()) {
    annotation = fieldAnnotation(ev, *type, args[1]);
  } else {
    Function& function = functionArgument(ev, args[0]);
    const auto parameters = function.code->parameters;
    const llvm::StringRef name = toText(ev, args[1]);
    const auto* found =
        llvm::find_if(parameters, [&](auto& p) { return p.name->symbol.str() == name; });
    const bool isStrict = flagArgument(ev, args[2]);
    if (isStrict && found != parameters.end() && function.enclosing->isUser)
      ev.builder.span = found->name->span;
    if (found != parameters.end() || name == "return")
      annotation = annotationOf(ev, function, found - parameters.begin(), isStrict);
  }
  return annotation.isBound() && !annotation.is(Kind::Str) ? annotation : Value::none();
}

Value bindCall(Evaluator& ev, const Args& args) {
  const Function& function = functionArgument(ev, args[0]);
  ValueVector slots(function.code->parameters.size());
  bindArguments(ev, function, args.rest, args.keywords, slots);
  return makeTuple(ev, slots);
}

Value applyBound(Evaluator& ev, const Args& args) {
  Function& function = functionArgument(ev, args[0]);
  const ValueVector values = collect(ev, args[1]);
  ValueVector positional;
  llvm::SmallVector<Keyword> keywords;
  for (const auto [parameter, value] : llvm::zip(function.code->parameters, values)) {
    if (parameter.form == ast::Parameter::VarArgs) {
      positional.append(collect(ev, value));
    } else if (parameter.form == ast::Parameter::VarKeywords) {
      for (const Value key : collect(ev, value))
        keywords.push_back({Symbol(toText(ev, key)), getItem(ev, value, key)});
    } else if (parameter.form == ast::Parameter::KeywordOnly) {
      keywords.push_back({parameter.name->symbol, value});
    } else {
      positional.push_back(value);
    }
  }
  return invoke(ev, function, positional, keywords);
}

Value storeAttribute(Evaluator& ev, const Args& args) {
  auto* owner = known(args[0]).as<Table>();
  if (!owner || args[0].is(Kind::Class))
    raise(ev, ev.types.typeError, "store_attribute() needs an instance, a function or a module");
  if (args[1].isUnknown()) return forgetAttributes(ev, owner, args[1]);
  const uint32_t slot = owner->slotFor(Symbol(toText(ev, args[1])));
  beforeOverwrite(ev, owner->items[slot]);
  ev.journal.write(owner, slot, args[2]);
  return Value::none();
}

Diagnostic diagnosticFrom(Evaluator& ev, const Args& args, Severity severity) {
  const auto code = DiagnosticCode::find(toText(ev, args[0]));
  if (!code) raise(ev, ev.types.valueError, "there is no diagnostic `{}`", toText(ev, args[0]));
  return {.severity = severity,
          .code = *code,
          .message = toText(ev, args[1]).str(),
          .help = args[2].isGiven() ? toText(ev, args[2]).str() : ""};
}

constexpr NativeSpec specs[] = {
    {"unknown", "name, unsupported=",
     [](Evaluator& ev, const Args& args) {
       const Value unknown = makeUnknown(ev, Unknown::Missing, toText(ev, args[0]));
       unknown.as<Unknown>()->isUnsupported = flagArgument(ev, args[1]);
       return unknown;
     }},
    {"is_unknown", "value",
     [](Evaluator&, const Args& args) { return Value::boolean(args[0].isUnknown()); },
     OnUnknown::Accept},
    {"depend", "value", [](Evaluator&, const Args& args) { return args[0]; }, OnUnknown::Report},
    {"untracked", "container",
     [](Evaluator&, const Args& args) {
       for (const Value value : {args[0], unwrap(args[0])})
         if (auto* cells = value.as<Cells>()) cells->birth = Journal::untracked;
       return args[0];
     }},
    {"outlive", "value",
     [](Evaluator& ev, const Args& args) {
       outliveTransactions(ev, args[0]);
       return args[0];
     },
     OnUnknown::Accept},
    {"aliases", "value",
     [](Evaluator& ev, const Args& args) -> Value {
       List* others = makeList(ev);
       if (const auto* cells = args[0].as<Cells>())
         for (const Alias* alias = cells->aliases; alias; alias = alias->next)
           others->items.push_back(alias->other);
       return others;
     }},
    {"note_environment", "name", noteEnvironment},
    {"store_attribute", "owner, name, value=", storeAttribute, OnUnknown::Accept},
    {"serves_python", "",
     [](Evaluator& ev, const Args&) {
       return Value::boolean(static_cast<bool>(ev.session.options.askPython));
     }},
    {"defines", "", listDefines},
    {"modules", "", listModules},
    {"import_module", "name",
     [](Evaluator& ev, const Args& args) { return importByName(ev, toText(ev, args[0])); }},
    {"find_module", "name", findModule},
    {"import_folders", "",
     [](Evaluator& ev, const Args&) { return listPaths(ev, givenImportFolders(ev.session)); }},
    {"real_path", "path", realPath},
    {"parameters", "function", listParameters},
    {"annotation", "owner, name, strict=", findAnnotation},
    {"bind", "function, /, *arguments, **keywords", bindCall, OnUnknown::Accept},
    {"apply", "function, values", applyBound},
    {"warn", "code, message, help=",
     [](Evaluator& ev, const Args& args) {
       report(ev, diagnosticFrom(ev, args, Severity::Warning));
       return Value::none();
     }},
    {"error", "code, message, help=",
     [](Evaluator& ev, const Args& args) -> Value {
       // The library function cannot go on, and the user's statement has failed.
       throw Abandoned{report(ev, diagnosticFrom(ev, args, Severity::Error))};
     }},
};

}  // namespace

llvm::ArrayRef<NativeSpec> pythonPrimitives() { return specs; }

}  // namespace cutec::sema
