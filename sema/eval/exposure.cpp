// What code from a missing module may do with the values that it is given: change them, and call
// them, now or when its result is used.
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "frontend/walk.h"
#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

constexpr unsigned maxCallbackDepth = 4;
constexpr int64_t maxCallbackSteps = 1'000'000;
// How far calls are followed in a function that is read and not evaluated.
constexpr unsigned maxReadDepth = 3;

bool isDefinition(Value value) {
  return value.is(Kind::Function) || value.is(Kind::Class) || value.is(Kind::Module) ||
         value.is(Kind::Native) || value.is(Kind::Descriptor);
}

bool isFrozen(const Class& type) { return type.lookup("__cutec_frozen__"_sym).isBound(); }

Frame& makeCallFrame(Evaluator& ev, Function& function, Value self) {
  Frame& frame = *ev.make<Frame>();
  initCallFrame(ev, frame, function, bodyOf(ev, function));
  if (self.isBound() && function.positionalCount) frame.items[0] = self;
  return frame;
}

// Forgets what functions write, as far as their text shows. It is much cheaper than evaluating
// them.
class Reader {
 public:
  Reader(Evaluator& ev, Value unknown) : ev_(ev), unknown_(unknown) {}

  void read(Function& function, Value self, unsigned depth = 0) {
    if (!function.enclosing->isUser || !seen_.insert(function.code).second) return;
    Frame& frame = makeCallFrame(ev_, function, self);
    const ast::Body body = bodyOf(ev_, function).statements;
    if (depth < maxReadDepth)
      for (const ast::Stmt* statement : body) followCalls(frame, *statement, depth);
    forgetWrites(ev_, frame, body, unknown_);
  }

 private:
  void followCalls(Frame& frame, const ast::Node& node, unsigned depth) {
    using enum ast::Kind;
    // Their names belong to other frames.
    if (llvm::is_contained({FunctionDef, ClassDef, Lambda, Comprehension}, node.kind)) return;
    ev_.step();
    ev_.checkStack();
    if (const auto* call = node.dynCast<ast::Call>())
      if (auto* callee = peek(frame, call->callee).as<Function>()) read(*callee, {}, depth + 1);
    ast::forEachChild(node, [&](const ast::Node& child) { followCalls(frame, child, depth); });
  }

  Evaluator& ev_;
  Value unknown_;
  llvm::SmallPtrSet<const ast::Code*, 8> seen_;
};

class Exposure {
 public:
  Exposure(Evaluator& ev, Value unknown, Liberties liberties)
      : ev_(ev), unknown_(unknown), liberties_(liberties), reader_(ev, unknown) {}

  void add(Values values) {
    for (const Value value : values)
      if (value.isObject() && seen_.insert(value.asObject()).second) pending_.push_back(value);
  }

  // Returns what must be exposed again whenever the code's result is used.
  Values spread() {
    while (!pending_.empty()) {
      ev_.step();
      visit(pending_.pop_back_val());
    }
    return lasting_;
  }

 private:
  void visit(Value value) {
    switch (value.kind()) {
      case Kind::Tuple: return add(value.as<Tuple>()->items);
      case Kind::Unknown: return add(value.as<Unknown>()->reaches);
      case Kind::Iterator: return visitIterator(*value.as<Iterator>());
      case Kind::Descriptor: return add(value.as<Descriptor>()->function);
      case Kind::Record: return add(value.as<Record>()->parts(ev_));
      case Kind::Dict:
      case Kind::Set: add(value.as<HashedCells>()->keys); [[fallthrough]];
      case Kind::List:
        add(value.as<Cells>()->items);
        if (!value.is(Kind::Set) || !value.as<Set>()->frozen) forget(*value.as<Cells>());
        return;
      case Kind::Instance: return visitInstance(*value.as<Instance>());
      case Kind::Class: return visitClass(*value.as<Class>());
      case Kind::Module:
        if (auto* module = value.as<Module>(); module->file && !module->isLibrary)
          forgetData(*module);
        return;
      case Kind::Function:
        if (value.as<Function>()->enclosing->isUser) forgetData(*value.as<Function>());
        add(value.as<Function>()->items);
        return visitFunction(value, *value.as<Function>(), {});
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

  // Nothing is compiled from a function that is only being checked.
  bool mayCall() const { return liberties_.calls && !ev_.session.uncalled.isChecking; }

  void forget(Cells& object) {
    if (liberties_.changes) poison(ev_, &object, unknown_);
  }

  void visitIterator(Iterator& iterator) {
    if (mayCall() && !iterator.lost.isBound() && ev_.session.doubts.branchDepth < maxCallbackDepth)
      branchOnUnknown(
          ev_, nullptr, unknown_,
          [&] {
            try {
              iterator.next(ev_);
            } catch (const UnknownOperand&) {
              // What it wrote up to there is still forgotten.
            }
            return Flow::Next;
          },
          [] { return Flow::Next; });
    iterator.lost = unknown_;
  }

  void visitInstance(Instance& instance) {
    // Other code does not reach inside a tensor or an atom.
    const Module* home = ev_.session.modules.ofClass.lookup(instance.type);
    if (home && home->isKernelLibrary) return;
    add(instance.base);
    add(instance.items);
    if (auto* function = instance.type->lookup("__call__"_sym).as<Function>())
      visitFunction(&instance, *function, &instance);
    if (isFrozen(*instance.type) || instance.base.is(Kind::Tuple)) return;
    visitMembers(*instance.type);
    forget(instance);
  }

  void visitClass(Class& type) {
    if (type.isBuiltin || type.isLibrary || isFrozen(type)) return;
    visitMembers(type);
    forgetData(type);
  }

  // Any method may be called, and a container that the class holds may be changed.
  void visitMembers(const Class& type) {
    if (!liberties_.changes) return;
    for (const Class* owner : type.mro) {
      if (owner->isBuiltin || owner->isLibrary) continue;
      for (size_t slot = 0; slot < owner->names.size(); ++slot) {
        const Value member = owner->items[slot];
        if (auto* method = member.as<Function>(); method && mayCall()) reader_.read(*method, {});
        if (!isDefinition(member) && !owner->names[slot].str().starts_with("__")) add(member);
      }
    }
  }

  void visitFunction(Value value, Function& function, Value self) {
    if (!function.enclosing->isUser) return;
    lasting_.push_back(value);
    if (mayCall()) runCallback(ev_, function, self, unknown_);
  }

  // A class, a module or a function keeps its functions and classes.
  void forgetData(Table& table) {
    if (!liberties_.changes) return;
    if (table.kind != Kind::Function) lasting_.push_back(&table);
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
  Liberties liberties_;
  Reader reader_;
  llvm::SmallPtrSet<const Object*, 16> seen_;
  ValueVector pending_;
  ValueVector lasting_;
};

Flow callWithUnknowns(Evaluator& ev, Function& function, Value self, Value unknown) {
  Frame& frame = makeCallFrame(ev, function, self);
  for (const auto [slot, fallback] : llvm::zip(frame.items, function.defaults))
    if (!slot.isBound()) slot = reaching(ev, unknown, fallback);
  attempt(ev, [&] {
    if (frame.scope->isGenerator) return void(expose(ev, unknown, makeGenerator(ev, frame)));
    const ActiveCall active(ev, frame);
    // The caller may change what it is handed back.
    expose(ev, unknown, runFrame(ev, frame));
  });
  return Flow::Next;
}

}  // namespace

void runCallback(Evaluator& ev, Function& function, Value self, Value unknown) {
  Session& session = ev.session;
  if (function.role >= Function::Jit) {
    // It would launch kernels, or emit code here.
    if (isStaging(ev)) return dependOn(ev, unknown);
    reportSkipped(ev, unknown, "this call");
    return;
  }
  if (function.code->isAsync || llvm::is_contained(session.doubts.callbacks, function.code)) return;
  // Within the outermost callback, each other one runs once.
  const bool isOutermost = session.doubts.callbacks.empty();
  session.doubts.callbacks.push_back(function.code);
  const auto done = llvm::make_scope_exit([&] {
    if (isOutermost) session.doubts.callbacks.clear();
  });
  const auto evaluateIt = [&] {
    repeatOnUnknown(ev, nullptr, unknown,
                    [&] { return callWithUnknowns(ev, function, self, unknown); });
  };
  // A package's `__init__` hands hundreds of functions to its frameworks, so there it is only read.
  const bool canEvaluate =
      !session.reports.holdsErrors && session.doubts.branchDepth < maxCallbackDepth;
  if (!canEvaluate || !runWithin(ev, maxCallbackSteps, evaluateIt))
    Reader(ev, unknown).read(function, self);
}

Value expose(Evaluator& ev, Value unknown, Values given, Keywords keywords, Liberties liberties) {
  const Unknown::Origin origin = unknown.as<Unknown>()->origin;
  if (origin != Unknown::Missing && origin != Unknown::Unspecialised)
    return withDynamic(ev, unknown, false);
  const Value decider = asDecider(ev, unknown);
  Exposure exposure(ev, decider, liberties);
  exposure.add(unknown.as<Unknown>()->reaches);
  exposure.add(given);
  for (const Keyword& keyword : keywords) exposure.add(keyword.value);
  const Values lasting = exposure.spread();
  return reaching(ev, unknown.as<Unknown>()->isForeign ? withDynamic(ev, unknown, false) : decider,
                  lasting);
}

}  // namespace cutec::sema
