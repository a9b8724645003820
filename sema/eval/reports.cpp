// Diagnostics and compile-time output.
#include "sema/eval/walk.h"

namespace cutec::sema {
namespace {

constexpr size_t maxCallNotes = 8;
constexpr size_t maxDiagnostics = 200;

// Follows operands back to the parameter, region or operation that made `value` dynamic.
std::optional<Label> dynamicOrigin(const Session& session, const ir::Value* value) {
  while (true) {
    if (const auto found = session.regions.origins.find(value);
        found != session.regions.origins.end())
      return found->second;
    const ir::Op* op = value->op;
    if (!op) return std::nullopt;
    const auto* operand = llvm::find_if(op->operands, [](auto* v) { return !v->isConstant(); });
    if (op->opcode == ir::Opcode::Load || operand == op->operands.end())
      return Label{op->span, "it depends on this, which is known only at run time"};
    value = *operand;
  }
}

}  // namespace

std::vector<Label> callChain(const Evaluator& ev) {
  std::vector<Label> chain;
  for (const CallRecord& call : llvm::reverse(ev.session.running.calls)) {
    if (!call.function->enclosing->isUser || !call.site) continue;
    if (call.site == call.function->code->nameSpan) continue;
    if (!chain.empty() && chain.back().span == call.site) continue;
    const char* verb = call.function->role == Function::Kernel ? "launched" : "called";
    chain.push_back({call.site, fmt::format("in `{}`, {} here", call.function->code->name, verb)});
    if (chain.size() == maxCallNotes) break;
  }
  return chain;
}

Value emit(Evaluator& ev, Diagnostic diagnostic) {
  ev.step(4 * unwindingSteps);
  Session& session = ev.session;
  const bool isError = diagnostic.severity == Severity::Error;
  if (session.doubts.guard.isBound()) {
    // It may not hold for every value of the guard.
    if (isError) {
      ++session.doubts.effects;
      reportSkipped(ev, session.doubts.guard, "this code");
    }
    return session.doubts.guard;
  }
  if (isError && session.reports.holdsErrors) return holdBack(ev, std::move(diagnostic));
  Diagnostics& all = diagnosticsOf(ev);
  const auto isRepeat = [&](const Diagnostic& earlier) {
    return earlier.span == diagnostic.span && earlier.code == diagnostic.code;
  };
  if (all.size() >= maxDiagnostics && isError)
    stopAtLimit(ev, fmt::format("stopped after {} diagnostics", maxDiagnostics), "");
  if (llvm::none_of(all, isRepeat) && all.size() < maxDiagnostics)
    all.push_back(std::move(diagnostic));
  return session.reports.errorUnknown;
}

void takeBackDiagnostics(Evaluator& ev, size_t count) {
  Diagnostics& all = diagnosticsOf(ev);
  for (Diagnostic& diagnostic : llvm::reverse(llvm::drop_begin(all, count)))
    if (diagnostic.severity == Severity::Error)
      ev.session.reports.undoneError = std::move(diagnostic);
  all.resize(count);
}

Value holdBack(Evaluator& ev, Diagnostic error) {
  const Value unknown = makeUnknown(ev, Unknown::Missing);
  unknown.as<Unknown>()->isForeign = false;
  unknown.as<Unknown>()->cause = &ev.session.reports.heldErrors.emplace_back(std::move(error));
  return unknown;
}

Value report(Evaluator& ev, Diagnostic diagnostic) {
  if (!diagnostic.span) diagnostic.span = ev.builder.span;
  llvm::append_range(diagnostic.notes, callChain(ev));
  return emit(ev, std::move(diagnostic));
}

void rejectUnsupported(Evaluator& ev, llvm::StringRef what) {
  reject(ev, {.code = "unsupported", .message = fmt::format("{} is not supported", what)});
}

std::optional<Label> whyDynamic(Evaluator& ev, Value dynamic) {
  const Value leaf = findDynamic(ev, dynamic, false);
  const auto origin = leaf.isBound() ? dynamicOrigin(ev.session, leaf.asDynamic()) : std::nullopt;
  return origin && origin->span ? origin : std::nullopt;
}

std::string suggestion(llvm::StringRef name, llvm::ArrayRef<Symbol> candidates) {
  llvm::StringRef best;
  unsigned bestDistance = name.size() < 3 ? 0 : (name.size() + 3) / 4;
  for (const Symbol symbol : candidates) {
    const llvm::StringRef candidate = symbol.str();
    if (candidate == name || (candidate.starts_with("_") && !name.starts_with("_"))) continue;
    unsigned distance = name.edit_distance_insensitive(candidate, true, bestDistance + 1);
    // Two swapped letters are one slip.
    if (distance == 2 && std::ranges::is_permutation(name, candidate)) distance = 1;
    if (distance < bestDistance || (distance == bestDistance && best.empty())) {
      best = candidate;
      bestDistance = distance;
    }
  }
  return best.empty() ? "" : fmt::format(" Did you mean `{}`?", best);
}

void printText(Evaluator& ev, llvm::StringRef text) {
  Session& session = ev.session;
  if (!session.options.output || session.uncalled.isChecking || hasFailed(ev)) return;
  ev.reserve(text.size(), 1);
  session.reports.pendingOutput += text;
  flushOutput(ev);
}

void flushOutput(Evaluator& ev) {
  Session& session = ev.session;
  if (session.reports.openTransactions || session.reports.pendingOutput.empty()) return;
  *session.options.output << session.reports.pendingOutput;
  session.reports.pendingOutput.clear();
}

}  // namespace cutec::sema
