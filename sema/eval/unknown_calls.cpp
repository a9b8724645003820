// Calls of an unknown, and writes through one.
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

bool isMissing(Value unknown) { return unknown.as<Unknown>()->origin == Unknown::Missing; }

llvm::StringRef moduleOf(Value unknown) { return unknown.as<Unknown>()->name.split('.').first; }

// Whether it belongs to a common package whose functions either change an argument or give a
// result, and whose decorators call nothing. A kernel's file often holds tests that use these.
bool isWellBehaved(Value unknown) {
  static constexpr llvm::StringLiteral packages[] = {"cupy", "jax", "numpy", "pytest", "torch"};
  return unknown.as<Unknown>()->isForeign && llvm::is_contained(packages, moduleOf(unknown));
}

bool hasOnlyLiterals(const ast::Call& call) {
  const auto isLiteral = [](const ast::Expr* expr) {
    using enum ast::Kind;
    return llvm::is_contained({Constant, Integer, Float, String}, expr->kind);
  };
  return llvm::all_of(call.arguments.positional, isLiteral) &&
         llvm::all_of(call.arguments.keywords, [&](auto& each) { return isLiteral(each.value); });
}

// Whether a run that leaves this call out could pass where Python's would fail.
bool mayBeTest(Evaluator& ev, const ast::Call& call, Value callee, bool isDiscarded) {
  if (!callee.as<Unknown>()->isForeign) return true;
  const auto isNamed = [&](std::initializer_list<llvm::StringRef> words) {
    const llvm::StringRef name = ev.session.workspace.sources.text(call.callee->span);
    return llvm::any_of(words,
                        [&](llvm::StringRef word) { return name.contains_insensitive(word); });
  };
  if (isNamed({"assert", "raises"})) return true;
  if (!isDiscarded) return false;
  const bool hasResults = llvm::any_of(ev.session.staging.entries, std::mem_fn(&Entry::linked));
  return isNamed({"test", "check", "verify", "validate", "expect", "compare", "equal"}) ||
         (hasResults && !hasOnlyLiterals(call));
}

// A call that is left out may have emitted code, or raised.
void noteCall(Evaluator& ev, Value callee, Values positional, Keywords keywords) {
  Session& session = ev.session;
  const Unknown& unknown = *callee.as<Unknown>();
  if (isStaging(ev)) {
    // Given only static values on the host, a foreign function can at most compute one.
    const auto isDynamic = [&](Value value) { return findDynamic(ev, value, true).isBound(); };
    if (ev.builder.function()->isKernel || unknown.isUnsupported || !unknown.isForeign ||
        llvm::any_of(positional, isDynamic) ||
        llvm::any_of(keywords, [&](const Keyword& keyword) { return isDynamic(keyword.value); }))
      dependOn(ev, callee);
  }
  if (session.doubts.catching != Doubts::Catching::Nothing && isMissing(callee) &&
      !session.doubts.mayHaveRaised.isBound())
    session.doubts.mayHaveRaised = asDecider(ev, callee);
}

void noteHanded(Evaluator& ev, Value callee, Values given) {
  if (!isMissing(callee) || isWellBehaved(callee) || ev.session.reports.holdsErrors ||
      ev.journal.floor())
    return;
  for (const Value value : given)
    if (value.as<Cells>() || value.is(Kind::Method))
      ev.session.doubts.handed[moduleOf(callee)].push_back(value);
}

bool needsArguments(const Function& function) {
  for (const auto [index, fallback] : llvm::enumerate(function.defaults))
    if (!fallback.isBound() && !std::cmp_equal(index, function.varArgs) &&
        !std::cmp_equal(index, function.varKeywords))
      return true;
  return false;
}

}  // namespace

Value callUnknownAt(Evaluator& ev, const Frame& frame, const ast::Call& node, Value callee,
                    Values positional, Keywords keywords) {
  Session& session = ev.session;
  const bool isDiscarded = frame.discarded == &node;
  if (session.options.runner && !isStaging(ev) && mayBeTest(ev, node, callee, isDiscarded))
    reportSkipped(ev, callee, "this call");
  noteCall(ev, callee, positional, keywords);
  // A call that is made only for its effect may use what its module was given before.
  if (const auto kept = session.doubts.handed.find(moduleOf(callee));
      isDiscarded && kept != session.doubts.handed.end())
    expose(ev, callee, std::vector(kept->second));
  noteHanded(ev, callee, positional);
  return expose(ev, callee, positional, keywords,
                {.changes = isDiscarded || !isWellBehaved(callee)});
}

Value callUnknown(Evaluator& ev, Value callee, Values positional, Keywords keywords) {
  noteCall(ev, callee, positional, keywords);
  return expose(ev, callee, positional, keywords);
}

Value decorateWithUnknown(Evaluator& ev, Value decorator, Value definition) {
  if (!isMissing(decorator)) return callUnknown(ev, decorator, definition, {});
  noteHanded(ev, decorator, definition);
  // A decorator can call at once only a function that needs no arguments, and it seldom does: so
  // what that would compile or run is no fault.
  auto* function = definition.as<Function>();
  if (function && function->enclosing->isUser && !needsArguments(*function) &&
      !isWellBehaved(decorator)) {
    const llvm::SaveAndRestore uncalled(ev.session.uncalled.isChecking,
                                        ev.session.uncalled.isChecking || !isStaging(ev));
    runCallback(ev, *function, {}, asDecider(ev, decorator));
  }
  return reaching(ev, withDynamic(ev, decorator, false), definition);
}

Cells* poisonedContainer(Evaluator& ev, Value unknown, Symbol method) {
  const Values reached = unknown.as<Unknown>()->reaches;
  const Value first = reached.empty() ? Value() : reached[0];
  if (!first.is(Kind::List) && !first.as<HashedCells>()) return nullptr;
  const bool isOwn = method != "sort"_sym && typeOf(ev, first)->lookup(method).isBound();
  return isOwn && first.as<Cells>()->poison.same(unknown) ? first.as<Cells>() : nullptr;
}

Value keepIn(Evaluator& ev, Cells& container, Values given, Keywords keywords) {
  ValueVector all{&container};
  all.append(given.begin(), given.end());
  for (const Keyword& keyword : keywords) all.push_back(keyword.value);
  const Value result = reaching(ev, container.poison, all);
  ev.journal.write(&container, Cells::whole, result);
  // The result may be an item, whose methods are not the container's.
  return ev.make<Unknown>(*result.as<Unknown>());
}

void storeInUnknown(Evaluator& ev, Value target, Values stored) {
  expose(ev, target, {}, {}, {.calls = false});
  noteCall(ev, target, stored, {});
  expose(ev, asDecider(ev, target), stored);
}

Value forgetAttributes(Evaluator& ev, Value object, Value unknown) {
  if (auto* instance = object.as<Instance>()) {
    poison(ev, instance, unknown);
  } else if (auto* module = object.as<Module>(); module && !module->isLibrary) {
    forgetGlobals(ev, *module, unknown);
  } else {
    expose(ev, unknown, object);
  }
  return unknown;
}

void forgetGlobals(Evaluator& ev, Module& module, Value unknown) {
  module.fallback = unknown;
  if (!isMissing(unknown) || !module.file) return;
  // Such a module may well import the same modules, functions and classes as this one does.
  const auto isImportedDefinition = [&](Value value, Symbol name) {
    if (const auto* function = value.as<Function>()) return function->enclosing->module->isLibrary;
    if (const auto* type = value.as<Class>())
      return type->name == name && ev.session.modules.ofClass.lookup(type) != &module;
    return value.is(Kind::Module) || value.is(Kind::Native);
  };
  for (uint32_t slot = 0; slot < module.names.size(); ++slot) {
    const Symbol name = module.names[slot];
    const Value held = module.items[slot];
    if (held.isBound() && !name.str().starts_with("_") && !isImportedDefinition(held, name))
      ev.journal.write(&module, slot, reaching(ev, asDecider(ev, unknown), held));
  }
}

}  // namespace cutec::sema
