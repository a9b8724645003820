// Generator functions. Each runs on a stack of its own, so the tree walker needs no other mode.
#include <llvm/Support/SaveAndRestore.h>
#include <ucontext.h>

#include <exception>

#include "sema/eval/walk.h"

namespace cutec::sema {
namespace {

constexpr size_t stackBytes = size_t{8} << 20;
constexpr size_t stackMargin = size_t{2} << 20;
constexpr unsigned maxLiveStacks = 2000;

llvm::sys::OwningMemoryBlock takeStack(Evaluator& ev) {
  Session& session = ev.session;
  if (++session.running.liveStacks > maxLiveStacks)
    stopAtLimit(ev, fmt::format("more than {} generators are unfinished", maxLiveStacks),
                "finish or close them, or build lists instead");
  if (!session.running.spareStacks.empty()) {
    llvm::sys::OwningMemoryBlock stack = std::move(session.running.spareStacks.back());
    session.running.spareStacks.pop_back();
    return stack;
  }
  using llvm::sys::Memory;
  std::error_code error;
  const auto block =
      Memory::allocateMappedMemory(stackBytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error);
  if (error) stopAtLimit(ev, "there is no memory for a generator: " + error.message(), "");
  return llvm::sys::OwningMemoryBlock(block);
}

}  // namespace

struct Generator final : Iterator {
  explicit Generator(Frame& frame) : frame(frame) { isGenerator = true; }

  Value next(Evaluator& ev) override { return resume(ev, Value::none(), {}); }

  // Runs to the next `yield`, whose value it returns; Unbound once the body has returned.
  Value resume(Evaluator& ev, Value send, Value exception) {
    if (state == Running) raise(ev, ev.types.valueError, "generator already executing");
    if (state == Fresh && exception.isBound()) state = Finished;
    if (state == Finished) {
      if (exception.isBound()) raiseException(ev, exception);
      return {};
    }
    if (state == Fresh) start(ev);
    sent = send;
    thrown = exception;
    switchIn(ev);
    if (state == Suspended) return yielded;
    ev.session.running.spareStacks.push_back(std::move(stack));
    --ev.session.running.liveStacks;
    if (failure) {
      // It must not pass for the generator's own end.
      catching(ev, ev.types.stopIteration,
               [&] { std::rethrow_exception(std::exchange(failure, nullptr)); });
      raise(ev, ev.types.runtimeError, "generator raised StopIteration");
    }
    // It returned under an unknown, so what it yielded may be incomplete.
    known(returned);
    return {};
  }

  // Called on the generator's own stack. Returns what the caller sent.
  Value yield(Evaluator& ev, Value value) {
    if (ev.journal.floor() != floor) {
      if (ev.session.doubts.guard.isBound()) {
        lostYield = ev.session.doubts.guard;
        return lostYield;
      }
      reject(ev,
             {.code = "early-exit", .message = "`yield` cannot leave a run-time branch or loop"});
    }
    yielded = value;
    state = Suspended;
    swapcontext(&own, &caller);
    if (thrown.isBound()) raiseException(ev, std::exchange(thrown, {}));
    return sent;
  }

  Frame& frame;
  enum State : uint8_t { Fresh, Running, Suspended, Finished } state = Fresh;
  Value returned = Value::none();

 private:
  void start(Evaluator& ev) {
    stack = takeStack(ev);
    getcontext(&own);
    own.uc_stack.ss_sp = stack.base();
    own.uc_stack.ss_size = stackBytes;
    own.uc_link = &caller;
    makecontext(&own, &Generator::enter, 0);
    starting = {&ev, this};
  }

  static void enter() {
    const auto [ev, self] = starting;
    try {
      self->returned = runFrame(*ev, self->frame);
      if (self->lostYield.isBound()) self->returned = self->lostYield;
    } catch (...) {
      self->failure = std::current_exception();
    }
    self->state = Finished;
  }

  void switchIn(Evaluator& ev) {
    Session& session = ev.session;
    const ActiveCall active(ev, frame);
    const llvm::SaveAndRestore<const void*> limit(ev.stackLimit,
                                                  static_cast<char*>(stack.base()) + stackMargin);
    const llvm::SaveAndRestore guard(session.doubts.guard);
    // What its caller does between two turns is not in its `try`.
    const llvm::SaveAndRestore catching(session.doubts.catching);
    const unsigned outerHandlers = session.running.handlerDepth;
    const llvm::SaveAndRestore handlers(session.running.handlerDepth, outerHandlers + ownHandlers);
    constexpr int64_t switchingSteps = 20;
    ev.step(switchingSteps);
    floor = ev.journal.floor();
    state = Running;
    swapcontext(&caller, &own);
    ownHandlers = session.running.handlerDepth - outerHandlers;
  }

  // makecontext cannot pass pointers.
  static inline thread_local std::pair<Evaluator*, Generator*> starting;

  llvm::sys::OwningMemoryBlock stack;
  ucontext_t own{};
  ucontext_t caller{};
  Value sent, thrown, yielded, lostYield;
  std::exception_ptr failure;
  unsigned ownHandlers = 0;
  uint32_t floor = 0;
};

namespace {

Generator& generatorOf(Value value) { return *static_cast<Generator*>(value.as<Iterator>()); }

Value resumeOrStop(Evaluator& ev, Generator& generator, Value send, Value exception) {
  beforeAdvance(ev, &generator);
  const Value item = generator.resume(ev, send, exception);
  if (item.isBound()) return item;
  const Value result = std::exchange(generator.returned, Value::none());
  raiseException(ev, call(ev, ev.types.stopIteration, result.isNone() ? Values() : result));
}

Value yieldFrom(Evaluator& ev, Generator& self, Value iterable) {
  Iterator* inner = iterate(ev, known(iterable));
  if (!inner->isGenerator) {
    for (Value item; (item = advance(ev, inner)).isBound();) self.yield(ev, item);
    return Value::none();
  }
  Generator& generator = generatorOf(inner);
  beforeAdvance(ev, inner);
  Value sent = Value::none();
  Value thrown;
  for (Value item; (item = generator.resume(ev, sent, thrown)).isBound();)
    thrown = catching(ev, ev.types.baseException, [&] { sent = self.yield(ev, item); });
  return generator.returned;
}

constexpr NativeSpec methods[] = {
    {"send", "self, value",
     [](Evaluator& ev, const Args& args) {
       Generator& generator = generatorOf(args[0]);
       if (generator.state == Generator::Fresh && !args[1].isNone())
         raise(ev, ev.types.typeError, "can't send non-None value to a just-started generator");
       return resumeOrStop(ev, generator, args[1], {});
     },
     OnUnknown::Accept},
    {"throw", "self, exception, value=, traceback=",
     [](Evaluator& ev, const Args& args) {
       const Value exception = toException(ev, args[2].isGiven() ? args[2] : args[1]);
       return resumeOrStop(ev, generatorOf(args[0]), Value::none(), exception);
     }},
    {"close", "self",
     [](Evaluator& ev, const Args& args) {
       Value item;
       catching(ev, ev.types.generatorExit, [&] {
         item = generatorOf(args[0]).resume(ev, Value::none(), call(ev, ev.types.generatorExit));
       });
       if (item.isBound()) raise(ev, ev.types.runtimeError, "generator ignored GeneratorExit");
       return Value::none();
     }},
    {"__iter__", "self", [](Evaluator&, const Args& args) { return args[0]; }},
    {"__next__", "self",
     [](Evaluator& ev, const Args& args) {
       return resumeOrStop(ev, generatorOf(args[0]), Value::none(), {});
     }},
};

}  // namespace

Value makeGenerator(Evaluator& ev, Frame& frame) {
  ev.reserve(1, sizeof(Generator));
  frame.generator = ev.make<Generator>(frame);
  return frame.generator;
}

Value evaluateYield(Evaluator& ev, Frame& frame, const ast::Yield& node) {
  const Value value = node.value ? evaluate(ev, frame, node.value) : Value::none();
  at(ev, frame, node.span);
  if (!frame.generator) rejectUnsupported(ev, "`yield` here");
  return node.isFrom ? yieldFrom(ev, *frame.generator, value) : frame.generator->yield(ev, value);
}

void defineGenerators(Evaluator& ev) { defineMethods(ev, ev.types.generator, methods); }

}  // namespace cutec::sema
