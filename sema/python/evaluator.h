// The state of one analysis, and the services that every part of sema uses.
#pragma once

#include <fmt/format.h>

#include <memory>

#include "frontend/diagnostic.h"
#include "sema/ir/builder.h"
#include "sema/python/heap.h"
#include "sema/python/journal.h"
#include "sema/python/native.h"
#include "sema/python/types.h"

namespace cutec::sema {

class Layouts;
struct Session;

// Thrown for a Python exception.
struct Raised {
  Value exception;
  Span span;
  std::vector<Label> callers;
  // It came from the cutlass library or a primitive, so uncaught it is `invalid-argument`.
  bool fromLibrary = false;
  // For a `raise` statement in the user's code: its frame.
  const Object* frame = nullptr;
};

// Python's types and the layouts must sometimes run a program's code, which only the layer above
// them can do. They ask for that through the virtual functions, which eval/services.h describes.
struct Evaluator {
  Evaluator(Session& session, ir::Module& irModule)
      : builder(irModule), journal(builder.span), session(session) {}

  template <class T, class... Arguments>
  T* make(Arguments&&... arguments) {
    return heap.make<T>(journal.floor(), std::forward<Arguments>(arguments)...);
  }

  // Counts work against the step budget. Call it in every loop that a program can make long.
  void step(int64_t count = 1) {
    if ((stepsUntilCheck -= count) < 0) checkBudget();
  }
  // Ends the analysis if `count` more items of `size` bytes would break the memory budget. Call it
  // before an allocation whose size a program chooses.
  virtual void reserve(uint64_t count, uint64_t size = sizeof(Value)) = 0;
  // Ends the analysis if the stack is nearly used up. Call it in every recursion over values.
  void checkStack() {
    if (__builtin_frame_address(0) < stackLimit) stackOverflow();
  }

  virtual Value call(Value callee, Values positional = {}, const Keywords& keywords = {}) = 0;
  virtual Value callSpecial(Value self, Symbol name, Values arguments = {}) = 0;
  virtual Value getAttribute(Value object, Symbol name) = 0;
  virtual Value findAttribute(Value object, Symbol name) = 0;
  virtual void setAttribute(Value object, Symbol name, Value value) = 0;
  virtual Value libraryValue(llvm::StringRef module, Symbol name) = 0;
  virtual bool isSameObject(Value left, Value right) = 0;
  virtual void beforeResize(Cells* container) = 0;
  virtual void beforeAdvance(Iterator* iterator) = 0;
  virtual void printText(llvm::StringRef text) = 0;
  virtual Value catching(Class* type, llvm::function_ref<void()> body) = 0;
  virtual Value report(Diagnostic diagnostic) = 0;
  // Where the value, or a part of it, became dynamic.
  virtual std::optional<Label> whyDynamic(Value dynamic) = 0;
  // What to throw for this exception, raised by the running code.
  virtual Raised prepare(Value exception) = 0;

  Heap heap;
  // `builder.span` is the innermost place in the user's code that is running.
  ir::Builder builder;
  Journal journal;
  Types types{};
  Table* builtins = nullptr;
  // By DType; null until the library defines it.
  std::array<Class*, std::size(dtypeInfos)> scalarClasses{};
  // Frames, modules, regions and results; private to eval/ and the layers above it.
  Session& session;
  // Made with the module `_cutec_layout`; private to layout/.
  std::shared_ptr<Layouts> layouts;

  // Text is being made only for a reader, so an unknown in it reads `<unknown>`.
  bool showsUnknowns = false;

  int64_t stepsUntilCheck = 0;
  const void* stackLimit = nullptr;

 protected:
  ~Evaluator() = default;

 private:
  virtual void checkBudget() = 0;
  virtual void stackOverflow() = 0;
};

// Thrown where work cannot go on without an unknown's value. The enclosing expression is then that
// unknown.
struct UnknownOperand {
  Value unknown;
};

[[noreturn]] void raiseException(Evaluator& ev, Value exception);
[[noreturn]] void raiseMessage(Evaluator& ev, Class* type, llvm::StringRef message);
template <class... Parts>
[[noreturn]] void raise(Evaluator& ev, Class* type, fmt::format_string<Parts...> format,
                        Parts&&... parts) {
  raiseMessage(ev, type, fmt::format(format, std::forward<Parts>(parts)...));
}

// Reports, then throws the unknown that stands for the result. A program cannot catch it.
[[noreturn]] void reject(Evaluator& ev, Diagnostic diagnostic);
// Rejects a dynamic value with `code`, and notes where it became dynamic.
[[noreturn]] void rejectDynamic(Evaluator& ev, Value dynamic, DiagnosticCode code,
                                std::string message, std::string help);

inline Value known(Value value) {
  if (const Value unknown = unknownIn(value); unknown.isBound()) throw UnknownOperand{unknown};
  return value;
}
// The same unknown, known or not known to be a run-time value.
Value withDynamic(Evaluator& ev, Value unknown, bool surelyDynamic);
// The same unknown, which may also be, hold or call these values.
Value reaching(Evaluator& ev, Value unknown, Values values);
// Call it when a change to `container` is lost because it depends on `unknown`.
void poison(Evaluator& ev, Cells* container, Value unknown);

inline Value advance(Evaluator& ev, Iterator* iterator) {
  ev.beforeAdvance(iterator);
  return iterator->next(ev);
}

Class* typeOf(Evaluator& ev, Value value);
inline llvm::StringRef typeName(Evaluator& ev, Value value) {
  return typeOf(ev, value)->name.str();
}

}  // namespace cutec::sema
