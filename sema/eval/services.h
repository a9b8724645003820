// What the tree walker does for every other part of sema.
#pragma once

#include "sema/python/evaluator.h"

namespace cutec::sema {

// A copy of `keywords` would go on the stack, in a way that stalls the processor.
Value call(Evaluator& ev, Value callee, Values positional = {}, const Keywords& keywords = {});
// Calls a method found on the type of `self`, as an operator does. Unbound if it has none.
Value callSpecial(Evaluator& ev, Value self, Symbol name, Values arguments = {});
Value getAttribute(Evaluator& ev, Value object, Symbol name);
// Unbound in place of an AttributeError.
Value findAttribute(Evaluator& ev, Value object, Symbol name);
void setAttribute(Evaluator& ev, Value object, Symbol name, Value value);
// `type` may be a class, a tuple or a union; `__instancecheck__` is honoured.
bool isInstance(Evaluator& ev, Value value, Value type);
// An attribute of a stdlib module, which is loaded if need be.
Value libraryValue(Evaluator& ev, llvm::StringRef module, Symbol name);

// Python's `is`, for values that are not unknown. It is refused if only run time can tell.
bool isSameObject(Evaluator& ev, Value left, Value right);
// Call it ahead of a change to the size or order of a list, dict or set.
void beforeResize(Evaluator& ev, Cells* container);
// Call it ahead of resuming an iterator that a program holds: nothing can undo that.
void beforeAdvance(Evaluator& ev, Iterator* iterator);
// Compile-time output. It is undone with the journal.
void printText(Evaluator& ev, llvm::StringRef text);

// Runs `body`, and returns the exception that it raised if that is a `type`; otherwise Unbound.
Value catching(Evaluator& ev, Class* type, llvm::function_ref<void()> body);
Raised prepare(Evaluator& ev, Value exception);
// Reports a broken language rule, by default at the running user code, and adds the chain of
// calls. Returns the unknown that stands for the result.
Value report(Evaluator& ev, Diagnostic diagnostic);
std::optional<Label> whyDynamic(Evaluator& ev, Value dynamic);
// " Did you mean `x`?" for the candidate nearest to a misspelt name, or "".
std::string suggestion(llvm::StringRef name, llvm::ArrayRef<Symbol> candidates);

// Hands those services to the layers below.
struct TreeWalker final : Evaluator {
  using Evaluator::Evaluator;

  void reserve(uint64_t count, uint64_t size) override;
  Value call(Value callee, Values positional, const Keywords& keywords) override {
    return sema::call(*this, callee, positional, keywords);
  }
  Value callSpecial(Value self, Symbol name, Values arguments) override {
    return sema::callSpecial(*this, self, name, arguments);
  }
  Value getAttribute(Value object, Symbol name) override {
    return sema::getAttribute(*this, object, name);
  }
  Value findAttribute(Value object, Symbol name) override {
    return sema::findAttribute(*this, object, name);
  }
  void setAttribute(Value object, Symbol name, Value value) override {
    sema::setAttribute(*this, object, name, value);
  }
  Value libraryValue(llvm::StringRef module, Symbol name) override {
    return sema::libraryValue(*this, module, name);
  }
  bool isSameObject(Value left, Value right) override {
    return sema::isSameObject(*this, left, right);
  }
  void beforeResize(Cells* container) override { sema::beforeResize(*this, container); }
  void beforeAdvance(Iterator* iterator) override { sema::beforeAdvance(*this, iterator); }
  void printText(llvm::StringRef text) override { sema::printText(*this, text); }
  Value catching(Class* type, llvm::function_ref<void()> body) override {
    return sema::catching(*this, type, body);
  }
  Value report(Diagnostic diagnostic) override {
    return sema::report(*this, std::move(diagnostic));
  }
  std::optional<Label> whyDynamic(Value dynamic) override {
    return sema::whyDynamic(*this, dynamic);
  }
  Raised prepare(Value exception) override { return sema::prepare(*this, exception); }

 private:
  void checkBudget() override;
  void stackOverflow() override;
};

}  // namespace cutec::sema
