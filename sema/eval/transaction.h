// A stretch of evaluation whose writes, prints and diagnostics can be undone.
#pragma once

#include <llvm/ADT/SetVector.h>

#include "sema/eval/observer.h"
#include "sema/eval/walk.h"

namespace cutec::sema {

// What a transaction did to the objects that were there before it.
struct Writes {
  using Place = std::pair<Cells*, uint32_t>;
  struct Write {
    Value value;
    Value old;
    Span span;
    // Its first write bound a loop's target, which is a fresh binding.
    bool isLoopTarget = false;
  };

  // What the slot held when the transaction ended.
  Value read(Cells* owner, uint32_t index) const {
    const auto* found = slots.find({owner, index});
    return found == slots.end() ? owner->slot(index) : found->second.value;
  }

  llvm::SmallMapVector<Place, Write, 4> slots;
  llvm::SmallSetVector<Cells*, 1> resized;
  // What it made was born at this floor or above.
  uint32_t floor = 0;
};

// Unless it is committed, its writes are undone. Its reports stay unless `undoReports` is called.
class Transaction {
 public:
  explicit Transaction(Evaluator& ev)
      : ev_(ev),
        mark_(ev.journal.begin()),
        diagnostics_(diagnosticsOf(ev).size()),
        output_(ev.session.reports.pendingOutput.size()),
        pythonCalls_(ev.session.fromPython.calls.size()),
        observed_(ev.session.options.observer ? ev.session.options.observer->mark() : 0) {
    ++ev.session.reports.openTransactions;
  }
  Transaction(const Transaction&) = delete;
  ~Transaction() {
    if (open_) ev_.journal.rollBack(mark_);
    --ev_.session.reports.openTransactions;
    flushOutput(ev_);
  }

  void commit() {
    ev_.journal.commit(mark_);
    open_ = false;
  }

  llvm::ArrayRef<Journal::Entry> entries() const { return ev_.journal.since(mark_); }

  Writes writes() const {
    Writes writes;
    writes.floor = ev_.journal.floor();
    for (const Journal::Entry& entry : entries())
      if (entry.change == Journal::Entry::Resize) writes.resized.insert(entry.owner);
    for (const Journal::Entry& entry : entries()) {
      if (entry.change != Journal::Entry::Write) continue;
      if (entry.index != Cells::whole && writes.resized.contains(entry.owner)) continue;
      const Writes::Write first{entry.owner->slot(entry.index), entry.old, {}, entry.isLoopTarget};
      writes.slots.try_emplace({entry.owner, entry.index}, first).first->second.span = entry.span;
    }
    return writes;
  }

  // Undoes the writes, and returns them.
  Writes rollBack() {
    Writes undone = writes();
    ev_.journal.rollBack(mark_);
    open_ = false;
    return undone;
  }

  bool hasPrinted() const { return ev_.session.reports.pendingOutput.size() > output_; }

  void undoReports() {
    takeBackDiagnostics(ev_, diagnostics_);
    ev_.session.reports.pendingOutput.resize(output_);
    ev_.session.fromPython.calls.resize(pythonCalls_);
    if (Observer* observer = ev_.session.options.observer) observer->forgetSince(observed_);
  }

 private:
  Evaluator& ev_;
  Journal::Mark mark_;
  size_t diagnostics_;
  size_t output_;
  size_t pythonCalls_;
  size_t observed_;
  bool open_ = true;
};

}  // namespace cutec::sema
