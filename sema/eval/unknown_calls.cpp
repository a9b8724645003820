// What code from a missing module may do with the values that it is given: change them, and call
// them, now or when its result is used.
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/scalars.h"
#include "sema/eval/walk.h"

namespace cutec::sema {
namespace {

constexpr unsigned maxCallbackDepth = 4;
constexpr int64_t maxCallbackSteps = 1'000'000;

bool isMissing(Value unknown) { return unknown.as<Unknown>()->origin == Unknown::Missing; }

bool isDefinition(Value value) {
  return value.is(Kind::Function) || value.is(Kind::Class) || value.is(Kind::Module) ||
         value.is(Kind::Native) || value.is(Kind::Descriptor);
}

struct Callback {
  Function* function;
  // Bound if it is a method.
  Value self;
};

class Exposure {
 public:
  Exposure(Evaluator& ev, Value unknown) : ev_(ev), unknown_(unknown) {}

  void add(Value value) {
    if (value.isObject() && seen_.insert(value.asObject()).second) pending_.push_back(value);
  }

  // Forgets all that the values reach, and finds the functions among that.
  void spread() {
    while (!pending_.empty()) {
      ev_.step();
      visit(pending_.pop_back_val());
    }
  }

  llvm::ArrayRef<Callback> callbacks() const { return callbacks_; }
  // What must be exposed again whenever the result is used.
  Values lasting() const { return lasting_; }

 private:
  void addAll(Values values) {
    for (const Value value : values) add(value);
  }

  void visit(Value value) {
    switch (value.kind()) {
      case Kind::Tuple: return addAll(value.as<Tuple>()->items);
      case Kind::Unknown: return addAll(value.as<Unknown>()->reaches);
      case Kind::Iterator: value.as<Iterator>()->lost = unknown_; return;
      case Kind::Descriptor: return add(value.as<Descriptor>()->function);
      case Kind::Record:
        if (value.as<Record>()->type->isBuiltin) add(value.as<Record>()->parts(ev_));
        return;
      case Kind::Dict:
      case Kind::Set: addAll(value.as<HashedCells>()->keys); [[fallthrough]];
      case Kind::List:
        addAll(value.as<Cells>()->items);
        if (!value.is(Kind::Set) || !value.as<Set>()->frozen)
          poison(ev_, value.as<Cells>(), unknown_);
        return;
      case Kind::Instance: return visitInstance(*value.as<Instance>());
      case Kind::Class:
        if (const auto* type = value.as<Class>();
            !type->isBuiltin && !type->isLibrary && !isFrozen(*type))
          forgetData(*value.as<Class>());
        return;
      case Kind::Module:
        if (auto* module = value.as<Module>(); module->file && !module->isLibrary)
          forgetData(*module);
        return;
      case Kind::Function: return visitFunction(value, *value.as<Function>(), {});
      case Kind::Method: {
        const Method& method = *value.as<Method>();
        auto* function = method.function.as<Function>();
        if (function && function->enclosing->isUser)
          return visitFunction(value, *function, method.self);
        return add(method.self);
      }
      default: return;
    }
  }

  static bool isFrozen(const Class& type) { return type.lookup("__cutec_frozen__"_sym).isBound(); }

  void visitInstance(Instance& instance) {
    // Other code does not reach inside a tensor or an atom.
    const Module* home = ev_.session.classModules.lookup(instance.type);
    if (home && home->isKernelLibrary) return;
    add(instance.base);
    addAll(instance.items);
    if (auto* function = instance.type->lookup("__call__"_sym).as<Function>())
      visitFunction(&instance, *function, &instance);
    if (!isFrozen(*instance.type) && !instance.base.is(Kind::Tuple))
      poison(ev_, &instance, unknown_);
  }

  void visitFunction(Value value, Function& function, Value self) {
    if (function.enclosing->isUser) {
      callbacks_.push_back({&function, self});
      lasting_.push_back(value);
    } else {
      add(function.get("__wrapped__"_sym));
    }
  }

  // A class or a module keeps its functions and classes.
  void forgetData(Table& table) {
    lasting_.push_back(&table);
    for (uint32_t slot = 0; slot < table.names.size(); ++slot) {
      const Value held = table.items[slot];
      if (!held.isBound() || isDefinition(held) || table.names[slot].str().starts_with("__"))
        continue;
      add(held);
      ev_.journal.write(&table, slot, unknown_);
    }
  }

  Evaluator& ev_;
  Value unknown_;
  llvm::SmallPtrSet<const Object*, 16> seen_;
  ValueVector pending_;
  llvm::SmallVector<Callback, 2> callbacks_;
  ValueVector lasting_;
};

// Evaluates the function with unknown arguments, so that what it may write becomes unknown.
void runCallback(Evaluator& ev, const Callback& callback, Value unknown) {
  Session& session = ev.session;
  Function& function = *callback.function;
  const ast::Code& code = *function.code;
  if (function.role >= Function::Jit) {
    // It would launch kernels, or emit code here.
    if (isStaging(ev)) return dependOn(ev, unknown);
    reportSkipped(ev, unknown, "this call");
    return;
  }
  if (code.isAsync || llvm::is_contained(session.callbacks, &code)) return;
  // Within the outermost callback, each other one runs once.
  const bool isOutermost = session.callbacks.empty();
  session.callbacks.push_back(&code);
  const auto done = llvm::make_scope_exit([&] {
    if (isOutermost) session.callbacks.clear();
  });
  const auto callOnce = [&] {
    Frame& frame = *ev.make<Frame>();
    initFrame(ev, frame, *function.enclosing, code.scope);
    frame.function = &function;
    frame.staged = function.role != Function::Plain;
    for (const auto [slot, fallback] : llvm::zip(frame.items, function.defaults))
      slot = reaching(ev, unknown, fallback);
    if (callback.self.isBound() && function.positionalCount) frame.items[0] = callback.self;
    attempt(ev, [&] {
      if (frame.scope->isGenerator) {
        // Two turns show what one leaves for the next.
        auto* generator = makeGenerator(ev, frame).as<Iterator>();
        if (advance(ev, generator).isBound()) advance(ev, generator);
        return;
      }
      const ActiveCall active(ev, frame);
      // The caller may change what it is handed back.
      expose(ev, unknown, runFrame(ev, frame));
    });
    return Flow::Next;
  };
  const auto evaluateIt = [&] { repeatOnUnknown(ev, nullptr, unknown, callOnce); };
  // A package's `__init__` hands hundreds of functions to its frameworks, so there it is only read.
  const bool canEvaluate = !session.holdsErrors && session.unknownBranchDepth < maxCallbackDepth;
  if (canEvaluate && runWithin(ev, maxCallbackSteps, evaluateIt)) return;
  Frame& frame = *ev.make<Frame>();
  initFrame(ev, frame, *function.enclosing, code.scope);
  if (callback.self.isBound() && function.positionalCount) frame.items[0] = callback.self;
  forgetWrites(ev, frame, code.body, unknown);
}

bool needsArguments(const Function& function) {
  for (const auto [index, fallback] : llvm::enumerate(function.defaults))
    if (!fallback.isBound() && !std::cmp_equal(index, function.varArgs) &&
        !std::cmp_equal(index, function.varKeywords))
      return true;
  return false;
}

}  // namespace

Value expose(Evaluator& ev, Value unknown, Values given, Keywords keywords) {
  if (!isMissing(unknown)) return withDynamic(ev, unknown, false);
  const Values reached = unknown.as<Unknown>()->reaches;
  unknown = asDecider(ev, unknown);
  Exposure exposure(ev, unknown);
  for (const Values values : {reached, given})
    for (const Value value : values) exposure.add(value);
  for (const Keyword& keyword : keywords) exposure.add(keyword.value);
  exposure.spread();
  // Nothing is compiled from a function that is only being checked.
  if (!ev.session.checkingUncalled)
    for (const Callback& callback : exposure.callbacks()) runCallback(ev, callback, unknown);
  return reaching(ev, unknown, exposure.lasting());
}

Value callUnknown(Evaluator& ev, Value callee, Values positional, Keywords keywords) {
  Session& session = ev.session;
  if (isStaging(ev)) {
    // Given only static values on the host, it can at most compute one, as `torch.finfo` does.
    const auto isDynamic = [&](Value value) { return findDynamic(ev, value, true).isBound(); };
    if (ev.builder.function()->isKernel || callee.as<Unknown>()->isUnsupported ||
        llvm::any_of(positional, isDynamic) ||
        llvm::any_of(keywords, [&](const Keyword& keyword) { return isDynamic(keyword.value); }))
      dependOn(ev, callee);
  }
  if (session.catching != Session::Catching::Nothing && isMissing(callee) &&
      !session.mayHaveRaised.isBound())
    session.mayHaveRaised = asDecider(ev, callee);
  return expose(ev, callee, positional, keywords);
}

Value decorateWithUnknown(Evaluator& ev, Value decorator, Value definition) {
  if (isStaging(ev) || !isMissing(decorator)) return callUnknown(ev, decorator, definition, {});
  // A decorator can call at once only a function that needs no arguments, and it seldom does: so
  // what that would compile or run is no fault.
  auto* function = definition.as<Function>();
  if (function && function->enclosing->isUser && !needsArguments(*function)) {
    const llvm::SaveAndRestore uncalled(ev.session.checkingUncalled, true);
    runCallback(ev, {function, {}}, asDecider(ev, decorator));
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
  const Value unknown = asDecider(ev, target);
  Exposure owners(ev, unknown);
  owners.add(target);
  owners.spread();
  callUnknown(ev, unknown, stored, {});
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
      return type->name == name && ev.session.classModules.lookup(type) != &module;
    return value.is(Kind::Module) || value.is(Kind::Native);
  };
  for (uint32_t slot = 0; slot < module.names.size(); ++slot) {
    const Symbol name = module.names[slot];
    const Value held = module.items[slot];
    if (held.isBound() && !name.str().starts_with("_") && !isImportedDefinition(held, name))
      ev.journal.write(&module, slot, reaching(ev, unknown, held));
  }
}

}  // namespace cutec::sema
