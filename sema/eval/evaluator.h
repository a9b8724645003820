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

struct Evaluator {
  explicit Evaluator(Session& session, ir::Module& irModule)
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
  void reserve(uint64_t count, uint64_t size = sizeof(Value));
  // Ends the analysis if the stack is nearly used up. Call it in every recursion over values.
  void checkStack() {
    if (__builtin_frame_address(0) < stackLimit) stackOverflow();
  }

  Heap heap;
  // `builder.span` is the innermost place in the user's code that is running.
  ir::Builder builder;
  Journal journal;
  Types types{};
  Table* builtins = nullptr;
  // Frames, modules, regions and results; private to eval/ and primitives/.
  Session& session;
  // Made with the module `_cutec_layout`; private to layout/.
  std::shared_ptr<Layouts> layouts;

  // Text is being made only for a reader, so an unknown in it reads `<unknown>`.
  bool showsUnknowns = false;

  int64_t stepsUntilCheck = 0;
  const void* stackLimit = nullptr;

 private:
  void checkBudget();
  [[noreturn]] void stackOverflow();
};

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

// Reports a broken language rule, by default at the running user code, and adds the chain of
// calls. Returns the unknown that stands for the result.
Value report(Evaluator& ev, Diagnostic diagnostic);
// Reports, then throws that unknown. A program cannot catch it.
[[noreturn]] void reject(Evaluator& ev, Diagnostic diagnostic);
// Rejects a dynamic value with `code`, and notes where it became dynamic.
[[noreturn]] void rejectDynamic(Evaluator& ev, Value dynamic, llvm::StringRef code,
                                std::string message, std::string help);
// " Did you mean `x`?" for the candidate nearest to a misspelt name, or "".
std::string suggestion(llvm::StringRef name, llvm::ArrayRef<Symbol> candidates);

inline Value known(Value value) {
  if (const Value unknown = unknownIn(value); unknown.isBound()) throw UnknownOperand{unknown};
  return value;
}
// Call it when a change to `container` is lost because it depends on `unknown`.
void poison(Evaluator& ev, Cells* container, Value unknown);
// The same unknown, which may also be, hold or call these values.
Value reaching(Evaluator& ev, Value unknown, Values values);
// Python's `is`, for values that are not unknown. It is refused if only run time can tell.
bool isSameObject(Evaluator& ev, Value left, Value right);
// Call it ahead of a change to the size or order of a list, dict or set.
void beforeResize(Evaluator& ev, Cells* container);
// Call it ahead of resuming an iterator that a program holds: nothing can undo that.
void beforeAdvance(Evaluator& ev, Iterator* iterator);
inline Value advance(Evaluator& ev, Iterator* iterator) {
  beforeAdvance(ev, iterator);
  return iterator->next(ev);
}
// Compile-time output. It is undone with the journal.
void printText(Evaluator& ev, llvm::StringRef text);

Class* typeOf(Evaluator& ev, Value value);
inline llvm::StringRef typeName(Evaluator& ev, Value value) {
  return typeOf(ev, value)->name.str();
}
// `type` may be a class, a tuple or a union; `__instancecheck__` is honoured.
bool isInstance(Evaluator& ev, Value value, Value type);
Value getAttribute(Evaluator& ev, Value object, Symbol name);
// Unbound in place of an AttributeError.
Value findAttribute(Evaluator& ev, Value object, Symbol name);
void setAttribute(Evaluator& ev, Value object, Symbol name, Value value);

// A copy of `keywords` would go on the stack, in a way that stalls the processor.
Value call(Evaluator& ev, Value callee, Values positional = {}, const Keywords& keywords = {});
// Calls a method found on the type of `self`, as an operator does. Unbound if it has none.
Value callSpecial(Evaluator& ev, Value self, Symbol name, Values arguments = {});
// Runs `body`, and returns the exception that it raised if that is a `type`; otherwise Unbound.
Value catching(Evaluator& ev, Class* type, llvm::function_ref<void()> body);
// An attribute of a stdlib module, which is loaded if need be.
Value libraryValue(Evaluator& ev, llvm::StringRef module, Symbol name);

}  // namespace cutec::sema
