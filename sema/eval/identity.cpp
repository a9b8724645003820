// Which values are one object, where a region may have left that to run time.
#include <llvm/ADT/SmallPtrSet.h>

#include "sema/eval/parts.h"

namespace cutec::sema {
namespace {

using IdentityKey = std::pair<unsigned, uint64_t>;

IdentityKey keyOf(Value value) { return {static_cast<unsigned>(value.kind()), value.identity()}; }

[[noreturn]] void rejectIdentity(Evaluator& ev, Span region) {
  Diagnostic diagnostic{
      .code = "not-constexpr",
      .message = "whether these are the same object is known only at run time",
      .help = "compare their values, or keep the condition that chose between them"};
  if (region) diagnostic.notes.push_back({region, "this is decided at run time"});
  reject(ev, std::move(diagnostic));
}

// Whether a region may have chosen `other` when it made `chosen`, which is immutable.
bool mayHaveBeen(Value chosen, Value other) {
  if (chosen.chosen() == Value::Chosen::No) return false;
  if (!chosen.isDynamic()) return chosen.kind() == other.kind();
  if (other.isDynamic()) return chosen.asDynamic()->type == other.asDynamic()->type;
  return chosen.chosen() == Value::Chosen::MaybePythonNumber && unwrap(other).isPythonNumber();
}

// The kernel library asks only in order to take a short cut.
bool canAnswerNo(const Evaluator& ev) {
  return ev.session.running.frame && ev.session.running.frame->module->isKernelLibrary;
}

void age(Evaluator& ev, Value value, llvm::SmallPtrSetImpl<const Object*>& seen) {
  const auto parts = partsOf(ev, value, value, {});
  if (!parts || !seen.insert(value.asObject()).second) return;
  ev.checkStack();
  if (value.asObject()->birth < ev.journal.floor()) return;
  if (value.asObject()->birth != Journal::untracked) value.asObject()->birth = 0;
  for (const Value part : *parts) age(ev, part, seen);
}

}  // namespace

bool isSameObject(Evaluator& ev, Value left, Value right) {
  if (left.same(right)) return true;
  if (canAnswerNo(ev)) return false;
  if (mayHaveBeen(left, right) || mayHaveBeen(right, left)) rejectIdentity(ev, {});
  if (const auto* cells = left.as<Cells>())
    for (const Alias* alias = cells->aliases; alias; alias = alias->next)
      if (right.same(alias->other)) rejectIdentity(ev, alias->stale->span);
  return false;
}

// Numbers objects in the order that they are asked about, so that builds are reproducible.
int64_t addressOf(Evaluator& ev, Value value) {
  auto& identities = ev.session.identities;
  return identities.try_emplace(keyOf(value), 16 * (identities.size() + 1)).first->second;
}

int64_t identityOf(Evaluator& ev, Value value) {
  auto& identities = ev.session.identities;
  // Python's modules number objects only for a memo.
  if (value.isObject() && value.chosen() != Value::Chosen::No && ev.session.running.frame->isUser)
    rejectIdentity(ev, {});
  if (const auto* cells = value.as<Cells>(); cells && ev.session.running.frame->isUser)
    for (const Alias* alias = cells->aliases; alias; alias = alias->next)
      if (identities.contains(keyOf(alias->other))) rejectIdentity(ev, alias->stale->span);
  return addressOf(ev, value);
}

void outliveTransactions(Evaluator& ev, Value value) {
  llvm::SmallPtrSet<const Object*, 8> seen;
  if (ev.journal.floor()) age(ev, value, seen);
}

}  // namespace cutec::sema
