// Reading and writing names, and assignment targets.
#include "frontend/walk.h"
#include "sema/eval/observer.h"
#include "sema/eval/text_code.h"
#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

Cells& ownerOf(Frame& frame, const Binding& binding) {
  if (binding.place == Binding::Global) return *frame.module;
  Frame* owner = &frame;
  for (unsigned depth = binding.depth; depth; --depth) owner = owner->parent;
  return *owner;
}

bool isPlaceholder(const Frame& frame, const ast::Name& name) {
  return frame.staged && name.symbol == "_"_sym;
}

Value readClassName(Evaluator& ev, const Frame& frame, Symbol name) {
  const Value key = makeStr(ev, name.str());
  return findItem(ev, unwrap(frame.classNamespace).as<Dict>(), key);
}

bool declaresGlobal(const ast::Node& node, Symbol name) {
  const auto* global = node.dynCast<ast::Global>();
  if (global && llvm::any_of(global->names, [&](auto* each) { return each->symbol == name; }))
    return true;
  return ast::anyChild(node, [&](const ast::Node& child) { return declaresGlobal(child, name); });
}

// Whether one of the module's functions could make this global.
bool mayBeSetLater(const Module& module, Symbol name) {
  return module.file && llvm::any_of(module.file->module.body,
                                     [&](auto* each) { return declaresGlobal(*each, name); });
}

[[noreturn]] void raiseUnbound(Evaluator& ev, const Frame& frame, const ast::Name& name,
                               const Binding& binding) {
  at(ev, frame, name.span);
  if (binding.place == Binding::Frame)
    raise(ev, binding.depth ? ev.types.nameError : ev.types.unboundLocalError,
          "'{}' is read before it has a value", name.symbol);
  if (ev.session.reports.isQuiet)
    raise(ev, ev.types.nameError, "name '{}' is not defined", name.symbol);
  std::vector<Symbol> candidates = attributeNames(ev, frame.module);
  for (const Frame* outer = &frame; outer->parent; outer = outer->parent)
    llvm::append_range(candidates, outer->scope->slots);
  llvm::append_range(candidates, ev.builtins->names);
  raise(ev, ev.types.nameError, "name '{}' is not defined{}", name.symbol,
        asNextSentence(suggestion(name.symbol.str(), candidates)));
}

void unpack(Evaluator& ev, Frame& frame, ast::Exprs targets, Value value, bool isLoopTarget) {
  const auto* star = llvm::find_if(targets, [](auto* t) { return t->kind == ast::Kind::Starred; });
  const bool hasStar = star != targets.end();
  const size_t needed = targets.size() - hasStar;
  ValueVector items;
  try {
    forEach(ev, known(value), [&](Value item) {
      items.push_back(item);
      return hasStar || items.size() <= needed;
    });
  } catch (const UnknownOperand& operand) {
    const Value unknown = withDynamic(ev, operand.unknown, false);
    for (const ast::Expr* target : targets) assign(ev, frame, target, unknown, isLoopTarget);
    return;
  }
  if (items.size() < needed)
    raise(ev, ev.types.valueError, "not enough values to unpack (expected {}{}, got {})",
          hasStar ? "at least " : "", needed, items.size());
  if (!hasStar && items.size() > needed)
    raise(ev, ev.types.valueError, "too many values to unpack (expected {})", needed);

  Values rest = items;
  for (const ast::Expr* target : targets) {
    const bool isStar = target->kind == ast::Kind::Starred;
    const size_t count = isStar ? items.size() - needed : 1;
    assign(ev, frame, target, isStar ? makeList(ev, rest.take_front(count)) : rest[0],
           isLoopTarget);
    rest = rest.drop_front(count);
  }
}

std::optional<ast::Exprs> sequenceItems(const ast::Expr* target) {
  if (const auto* tuple = target->dynCast<ast::Tuple>()) return tuple->items;
  if (const auto* list = target->dynCast<ast::List>()) return list->items;
  return std::nullopt;
}

void forgetContents(Evaluator& ev, Frame& frame, const ast::Expr* container, Value unknown) {
  const Value held = unwrap(peek(frame, container));
  if (held.is(Kind::List) || held.as<HashedCells>()) poison(ev, held.as<Cells>(), unknown);
}

void forgetTarget(Evaluator& ev, Frame& frame, const ast::Expr* target, Value unknown) {
  if (!target) return;
  if (const auto* name = target->dynCast<ast::Name>()) {
    writeName(ev, frame, *name, unknown);
  } else if (const auto* starred = target->dynCast<ast::Starred>()) {
    forgetTarget(ev, frame, starred->value, unknown);
  } else if (const auto items = sequenceItems(target)) {
    for (const ast::Expr* item : *items) forgetTarget(ev, frame, item, unknown);
  } else if (const auto* subscript = target->dynCast<ast::Subscript>()) {
    const bool isRefusedStore = unknown.as<Unknown>()->origin == Unknown::Error &&
                                peek(frame, subscript->object).is(Kind::List);
    if (!isRefusedStore) forgetContents(ev, frame, subscript->object, unknown);
  } else if (const auto* attribute = target->dynCast<ast::Attribute>()) {
    const Value owner = peek(frame, attribute->object);
    if (auto* table = owner.as<Table>();
        table && !(owner.is(Kind::Class) && owner.as<Class>()->isBuiltin))
      ev.journal.write(table, table->slotFor(attribute->name), unknown);
  }
}

void forgetStatement(Evaluator& ev, Frame& frame, const ast::Stmt& node, Value unknown) {
  const auto target = [&](const ast::Expr* expr) { forgetTarget(ev, frame, expr, unknown); };
  const auto bodies = [&](std::initializer_list<ast::Body> all) {
    for (const ast::Body body : all) forgetWrites(ev, frame, body, unknown);
  };
  const auto aliases = [&](llvm::ArrayRef<ast::Alias> all) {
    for (const ast::Alias& alias : all) target(alias.target);
  };
  using enum ast::Kind;
  switch (node.kind) {
    case Assign: llvm::for_each(node.as<ast::Assign>().targets, target); break;
    case AugAssign: return target(node.as<ast::AugAssign>().target);
    case AnnAssign: return target(node.as<ast::AnnAssign>().target);
    case FunctionDef: return target(node.as<ast::FunctionDef>().target);
    case ClassDef: return target(node.as<ast::ClassDef>().target);
    case TypeAlias: return target(node.as<ast::TypeAlias>().target);
    case Import: return aliases(node.as<ast::Import>().aliases);
    case ImportFrom:
      if (node.as<ast::ImportFrom>().aliases.empty()) forgetGlobals(ev, *frame.module, unknown);
      return aliases(node.as<ast::ImportFrom>().aliases);
    case If: return bodies({node.as<ast::If>().body, node.as<ast::If>().otherwise});
    case While: return bodies({node.as<ast::While>().body, node.as<ast::While>().otherwise});
    case For:
      target(node.as<ast::For>().target);
      return bodies({node.as<ast::For>().body, node.as<ast::For>().otherwise});
    case With:
      for (const ast::WithItem& item : node.as<ast::With>().items) target(item.target);
      return bodies({node.as<ast::With>().body});
    case Try: {
      const auto& statement = node.as<ast::Try>();
      for (const ast::Handler& handler : statement.handlers) bodies({handler.body});
      return bodies({statement.body, statement.otherwise, statement.finally});
    }
    case Match:
      for (const ast::Case& option : node.as<ast::Match>().cases) bodies({option.body});
      break;
    case ExprStatement:
      // `items.append(…)` and its like.
      if (const auto* call = node.as<ast::ExprStatement>().value->dynCast<ast::Call>())
        if (const auto* method = call->callee->dynCast<ast::Attribute>())
          forgetContents(ev, frame, method->object, unknown);
      break;
    default: break;
  }
}

}  // namespace

Value peek(Frame& frame, const ast::Expr* expr) {
  if (const auto* name = expr->dynCast<ast::Name>()) {
    const Binding& binding = frame.names->bindings[name->id];
    return ownerOf(frame, binding).items[binding.slot];
  }
  const auto* attribute = expr->dynCast<ast::Attribute>();
  const auto* table = attribute ? peek(frame, attribute->object).as<Table>() : nullptr;
  return table ? table->get(attribute->name) : Value();
}

Value readName(Evaluator& ev, Frame& frame, const ast::Name& name) {
  const Binding& binding = frame.names->bindings[name.id];
  Value value;
  if (binding.inClassBody) value = readClassName(ev, frame, name.symbol);
  if (!value.isBound()) value = ownerOf(frame, binding).items[binding.slot];
  value = fetched(ev, value);
  if (value.isBound() && !value.is(Kind::Escaped) && !isPlaceholder(frame, name)) return value;

  if (isPlaceholder(frame, name))
    reject(ev, {.code = "read-underscore",
                .span = frame.isUser ? name.span : Span(),
                .message = "`_` is never bound in a jit function, so it cannot be read",
                .help = "give the value a name"});
  if (const auto* escaped = value.as<Escaped>()) {
    at(ev, frame, name.span);
    rejectEscaped(ev, *escaped, name.symbol);
  }
  if (binding.place == Binding::Global) {
    value = readGlobal(ev, *frame.module, binding.slot);
    if (!value.isBound() && frame.module->globals.isBound())
      value = readGivenGlobal(ev, frame, name.symbol);
    if (!value.isBound()) value = ev.builtins->get(name.symbol);
    if (!value.isBound()) value = frame.module->fallback;
    if (value.isBound()) return value;
    if (ev.session.uncalled.isChecking && mayBeSetLater(*frame.module, name.symbol))
      return makeUnknown(ev, Unknown::Unspecialised);
  }
  raiseUnbound(ev, frame, name, binding);
}

void writeName(Evaluator& ev, Frame& frame, const ast::Name& name, Value value, bool isLoopTarget) {
  if (isPlaceholder(frame, name)) return;
  if (Observer* observer = observerOf(ev, frame)) [[unlikely]]
    observer->saw(ev, name, value);
  const Binding& binding = frame.names->bindings[name.id];
  if (binding.inClassBody) {
    setItem(ev, frame.classNamespace, makeStr(ev, name.symbol.str()), value);
    return;
  }
  if (binding.place == Binding::Global && frame.module->globals.isBound())
    return writeGivenGlobal(ev, frame, name.symbol, value);
  Cells& owner = ownerOf(frame, binding);
  beforeOverwrite(ev, owner.items[binding.slot]);
  ev.journal.write(&owner, binding.slot, value, isLoopTarget);
}

void assign(Evaluator& ev, Frame& frame, const ast::Expr* target, Value value, bool isLoopTarget) {
  if (const auto* name = target->dynCast<ast::Name>()) {
    writeName(ev, frame, *name, value, isLoopTarget);
  } else if (const auto* subscript = target->dynCast<ast::Subscript>()) {
    const Value object = evaluate(ev, frame, subscript->object);
    const Value index = evaluate(ev, frame, subscript->index);
    at(ev, frame, target->span);
    storeItem(ev, object, index, value);
  } else if (const auto* attribute = target->dynCast<ast::Attribute>()) {
    const Value object = evaluate(ev, frame, attribute->object);
    at(ev, frame, target->span);
    setAttribute(ev, object, attribute->name, value);
  } else if (const auto* starred = target->dynCast<ast::Starred>()) {
    assign(ev, frame, starred->value, value, isLoopTarget);
  } else if (const auto items = sequenceItems(target)) {
    unpack(ev, frame, *items, value, isLoopTarget);
  }
}

void storeItem(Evaluator& ev, Value object, Value index, Value item) {
  if (object.isUnknown()) {
    if (Cells* poisoned = poisonedContainer(ev, object, "__setitem__"_sym)) {
      keepIn(ev, *poisoned, {index, item}, {});
    } else {
      storeInUnknown(ev, object, {index, item});
    }
    return;
  }
  setItem(ev, object, index, item);
}

void deleteTarget(Evaluator& ev, Frame& frame, const ast::Expr* target) {
  if (const auto* name = target->dynCast<ast::Name>()) {
    const Binding& binding = frame.names->bindings[name->id];
    if (binding.inClassBody) {
      deleteItem(ev, frame.classNamespace, makeStr(ev, name->symbol.str()));
      return;
    }
    if (isPlaceholder(frame, *name)) return;
    if (!fetched(ev, ownerOf(frame, binding).items[binding.slot]).isBound() &&
        !frame.module->globals.isBound())
      raiseUnbound(ev, frame, *name, binding);
    writeName(ev, frame, *name, {});
  } else if (const auto* subscript = target->dynCast<ast::Subscript>()) {
    const Value object = known(evaluate(ev, frame, subscript->object));
    deleteItem(ev, object, evaluate(ev, frame, subscript->index));
  } else if (const auto* attribute = target->dynCast<ast::Attribute>()) {
    setAttribute(ev, evaluate(ev, frame, attribute->object), attribute->name, {});
  } else if (const auto items = sequenceItems(target)) {
    for (const ast::Expr* item : *items) deleteTarget(ev, frame, item);
  }
}

void forgetWrites(Evaluator& ev, Frame& frame, ast::Body body, Value unknown) {
  unknown = reaching(ev, asDecider(ev, unknown), unknown);
  for (const ast::Stmt* statement : body) forgetStatement(ev, frame, *statement, unknown);
}

void rejectEscaped(Evaluator& ev, const Escaped& escaped, Symbol name) {
  Diagnostic diagnostic;
  switch (escaped.reason) {
    case Escaped::DefinedInside:
      diagnostic.code = "scope-escape";
      diagnostic.message =
          fmt::format("`{}` is defined only inside a run-time branch or loop", name);
      diagnostic.help = fmt::format("give `{}` a value of the same type before it", name);
      break;
    case Escaped::PlainField:
      diagnostic.code = "object-mutation";
      diagnostic.message = fmt::format(
          "`{}` was written in a run-time branch or loop, and a plain class does not carry its "
          "fields out of one",
          name);
      diagnostic.help =
          "make the class a dataclass or a `cute.native_struct`, or compile with "
          "`cute.compile[cute.FrontendNext]`";
      break;
    case Escaped::Unmergeable:
      diagnostic.code = "type-change";
      diagnostic.message = fmt::format(
          "`{}` is a different compile-time value depending on a run-time branch or loop", name);
      diagnostic.help =
          "only numbers can differ at run time: use another name inside, or a static condition";
      break;
  }
  if (escaped.write) diagnostic.notes.push_back({escaped.write, "it is written here"});
  if (escaped.region) diagnostic.notes.push_back({escaped.region, "this is decided at run time"});
  reject(ev, std::move(diagnostic));
}

}  // namespace cutec::sema
