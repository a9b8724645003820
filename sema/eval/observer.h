// Watches the user's code run, for an editor.
#pragma once

#include "sema/eval/session.h"

namespace cutec::sema {

class Observer {
 public:
  virtual ~Observer() = default;

  // The statement is about to run.
  virtual void reached(Evaluator&, Frame&, const ast::Stmt&) {}
  // The expression gave the value, or the name was bound to it.
  virtual void saw(Evaluator&, const ast::Expr&, Value) {}
  // Many steps have passed, perhaps all in the library.
  virtual void stepped() {}
  // The file has run, and its values are still there.
  virtual void finished(Evaluator&) {}

  // If not, the file's exports and uncalled functions are left out.
  virtual bool needsFunctions() const { return true; }

  // What was seen since a mark is forgotten when that evaluation is discarded, as a loop's first
  // ones are.
  virtual size_t mark() const { return 0; }
  virtual void forgetSince(size_t) {}
};

inline Observer* observerOf(const Evaluator& ev, const Frame& frame) {
  return frame.isUser ? ev.session.options.observer : nullptr;
}

}  // namespace cutec::sema
