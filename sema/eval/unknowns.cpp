// Unknown values: how they spread, and when depending on one is an error.
#include "sema/eval/python_modules.h"
#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

Value reportStale(Evaluator& ev, const Unknown& unknown) {
  return report(
      ev, {.code = "object-mutation",
           .message = "this may have been written through another name, because an object was "
                      "chosen at run time",
           .notes = {{unknown.span, "this is decided at run time"}},
           .help = "the chosen object is a copy: write to the object itself in each branch, or "
                   "keep the values in a tensor"});
}

// `advice`, unless the unknown is something that cutec's library lacks.
std::string helpFor(const Session& session, const Unknown& unknown, const char* advice) {
  const llvm::StringRef root = unknown.name.split('.').first;
  const bool isGap = llvm::any_of(session.modules.byPlace, [&](const auto& each) {
    return each.second->isLibrary && llvm::StringRef(each.second->name).split('.').first == root;
  });
  if (isGap) return fmt::format("cutec's own `{}` does not provide this part", root);
  return isPythonsModule(root) ? fmt::format("cutec does not provide Python's `{}`", root) : advice;
}

Diagnostic describeMissing(Evaluator& ev, const Unknown& unknown) {
  if (unknown.cause) {
    Diagnostic diagnostic = *unknown.cause;
    diagnostic.notes.push_back({ev.builder.span, "compiled code depends on that here"});
    llvm::append_range(diagnostic.notes, callChain(ev));
    return diagnostic;
  }
  Diagnostic diagnostic{
      .code = "missing-module",
      .span = ev.builder.span,
      .message = fmt::format(
          "compiled code depends on `{}`, which is not available at compile time", unknown.name),
      .help = helpFor(ev.session, unknown,
                      "write the value in the file, pass it with -D, or add its module's folder "
                      "with -I")};
  if (unknown.isUnsupported) {
    diagnostic.code = "unsupported";
    diagnostic.message = fmt::format("`{}` is not provided yet", unknown.name);
    diagnostic.help = "";
  }
  if (unknown.span) diagnostic.notes.push_back({unknown.span, "it comes from here"});
  llvm::append_range(diagnostic.notes, callChain(ev));
  return diagnostic;
}

}  // namespace

void addLateError(Session& session, Diagnostic error) {
  const auto isRepeat = [&](const Diagnostic& earlier) {
    return earlier.span == error.span && earlier.code == error.code;
  };
  if (llvm::none_of(session.reports.late, isRepeat))
    session.reports.late.push_back(std::move(error));
}

Value makeUnknown(Evaluator& ev, Unknown::Origin origin, llvm::StringRef name) {
  auto* unknown = ev.make<Unknown>();
  unknown->origin = origin;
  unknown->isForeign = origin == Unknown::Missing;
  unknown->name = name.copy(ev.heap.arena());
  unknown->span = ev.builder.span;
  return unknown;
}

Value asDecider(Evaluator& ev, Value value) {
  if (value.as<Unknown>()->origin != Unknown::Missing) return withDynamic(ev, value, false);
  auto* copy = ev.make<Unknown>(*value.as<Unknown>());
  copy->surelyDynamic = copy->isForeign = false;
  copy->reaches = {};
  return copy;
}

Value spreadUnknown(Evaluator& ev, Value left, Value right) {
  if (!left.isUnknown() && !right.isUnknown()) return {};
  const auto isDynamic = [](Value value) {
    return value.isDynamic() || (value.isUnknown() && value.as<Unknown>()->surelyDynamic);
  };
  const Value unknown = left.isUnknown() ? left : right;
  const Value other = left.isUnknown() ? right : left;
  // Joining sequences passes on their items.
  const auto* list = other.as<List>();
  return reaching(ev, withDynamic(ev, unknown, isDynamic(left) || isDynamic(right)),
                  list                ? Values(list->items)
                  : other.as<Cells>() ? Values()
                                      : Values(other));
}

Value noteUnknown(Evaluator& ev, Value value) {
  Session& session = ev.session;
  const Unknown& unknown = *value.as<Unknown>();
  if (unknown.origin == Unknown::Stale) return reportStale(ev, unknown);
  if (unknown.origin == Unknown::Missing && session.doubts.catching == Doubts::Catching::Anything &&
      !session.doubts.mayHaveRaised.isBound())
    session.doubts.mayHaveRaised = asDecider(ev, value);
  return value;
}

void dependOn(Evaluator& ev, Value value) {
  Session& session = ev.session;
  const Unknown& unknown = *value.as<Unknown>();
  if (unknown.origin == Unknown::Stale) reportStale(ev, unknown);
  if (session.uncalled.isChecking) return;
  if (unknown.origin == Unknown::Missing) {
    if (session.staging.entry && !session.staging.entry->dependsOnMissing)
      session.staging.entry->dependsOnMissing = describeMissing(ev, unknown);
    if (!session.staging.entry && session.options.runner) reportMissing(ev, value);
  } else if (session.reports.undoneError && !hasFailed(ev)) {
    // The error was taken back, but its unknown lives on in a cache or a module.
    diagnosticsOf(ev).push_back(*session.reports.undoneError);
  }
}

void reportMissing(Evaluator& ev, Value value) {
  const Unknown& unknown = *value.as<Unknown>();
  if (unknown.origin != Unknown::Missing || ev.session.uncalled.isChecking) return;
  addLateError(ev.session, describeMissing(ev, unknown));
}

bool reportSkipped(Evaluator& ev, Value value, llvm::StringRef what) {
  Session& session = ev.session;
  const Unknown& unknown = *value.as<Unknown>();
  const bool isProgram =
      session.modules.importDepth <= 1 && session.running.frame && session.running.frame->isUser;
  if (!session.options.runner || !isProgram || session.uncalled.isChecking ||
      unknown.origin != Unknown::Missing)
    return false;
  Diagnostic diagnostic = describeMissing(ev, unknown);
  if (diagnostic.code == "missing-module") {
    diagnostic.message = fmt::format("{} cannot run, as `{}` is not available", what, unknown.name);
    diagnostic.help =
        helpFor(session, unknown, "write it in plain Python, or add its module's folder with -I");
  }
  addLateError(session, std::move(diagnostic));
  return true;
}

ir::Value* standIn(Evaluator& ev, Value unknown, ir::Type type) {
  dependOn(ev, unknown);
  return ev.builder.add(ir::Opcode::Intrinsic, {}, type, ir::Intrinsic{"unknown"})[0];
}

}  // namespace cutec::sema
