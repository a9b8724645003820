// Checks what an instruction needs of the threads that reach it. It warns only when it is sure.
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

using ir::Spread;

// For a kernel that nobody launches, or whose block is chosen at run time.
constexpr std::array<uint32_t, 3> typicalBlock{128, 1, 1};

// Null outside a kernel.
ir::ThreadAnalysis* threadAnalysis(Evaluator& ev) {
  Session& session = ev.session;
  if (!isStaging(ev) || isOnHost(ev)) return nullptr;
  const ir::Function* kernel = ev.builder.function();
  auto& analysis = session.staging.threadAnalyses[kernel];
  if (!analysis)
    analysis = std::make_unique<ir::ThreadAnalysis>(
        *kernel, kernel->requiredBlock.value_or(typicalBlock), session.staging.threadRoles);
  return analysis.get();
}

// The threads that may reach the running code.
struct Reach {
  std::vector<bool> threads;
  // A condition that parts a warp's lanes at run time.
  const Region* partsLanes = nullptr;
  // The last condition that is known to leave threads out.
  const Region* excludes = nullptr;
  bool hasOpaque = false;
};

Reach reachOf(const Evaluator& ev, ir::ThreadAnalysis& analysis) {
  Reach reach{std::vector(analysis.threads(), true)};
  for (const Region& region : ev.session.regions.open) {
    for (const ir::Value* control : region.controls) {
      const Spread& spread = analysis.of(control);
      const bool isBranch = control->type == DType::Bool;
      if (spread.form == Spread::Known && isBranch) {
        for (const auto [thread, bits] : llvm::enumerate(spread.bits))
          if ((bits != 0) != region.taken) reach.threads[thread] = false;
        if (spread.variesByLane()) reach.excludes = &region;
      } else if (spread.form == Spread::ByLane && isBranch) {
        reach.partsLanes = &region;
      } else {
        reach.hasOpaque |= spread.form == Spread::Opaque || spread.variesByLane();
      }
    }
  }
  return reach;
}

// Calls `test` with how many lanes of each warp are active, and how many it has.
bool anyWarp(const Reach& reach, llvm::function_ref<bool(size_t, size_t)> test) {
  for (size_t first = 0; first < reach.threads.size(); first += ir::warpSize) {
    const size_t lanes = std::min<size_t>(ir::warpSize, reach.threads.size() - first);
    const auto begin = reach.threads.begin() + static_cast<ptrdiff_t>(first);
    if (test(std::count(begin, begin + static_cast<ptrdiff_t>(lanes), true), lanes)) return true;
  }
  return false;
}

Value hasWholeWarps(Evaluator& ev, const Args&) {
  ir::ThreadAnalysis* analysis = threadAnalysis(ev);
  if (!analysis) return Value::boolean(true);
  const bool knowsBlock = ev.builder.function()->requiredBlock.has_value();
  const auto keepsLanes = [&](const ir::Value* control) {
    const Spread& spread = analysis->of(control);
    return knowsBlock && spread.form != Spread::Opaque && !spread.variesByLane();
  };
  return Value::boolean(llvm::all_of(ev.session.regions.open, [&](const Region& region) {
    // A `while` loop's test has no controls, and lanes may have left before it runs again.
    return !region.controls.empty() && llvm::all_of(region.controls, keepsLanes);
  }));
}

Value markThreadIndex(Evaluator& ev, const Args& args) {
  const int64_t axis = toIndex(ev, args[1]);
  if (axis < 0 || axis > ir::ThreadRole::Lane)
    raise(ev, ev.types.valueError, "there is no axis {}", axis);
  ev.session.staging.threadRoles[integerArgument(ev, args[0])] = {
      static_cast<ir::ThreadRole::Form>(axis)};
  return args[0];
}

Value markCopy(Evaluator& ev, const Args& args) {
  const ir::Value* copy = integerArgument(ev, args[0]);
  const ir::Value* source = integerArgument(ev, args[1]);
  // Values are numbered in order, so this keeps the roles free of cycles.
  if (source->id < copy->id)
    ev.session.staging.threadRoles[copy] = {ir::ThreadRole::CopyOf, source};
  return args[0];
}

Value isUnder(Evaluator& ev, const Args& args) {
  const llvm::StringRef name = toText(ev, args[0]);
  return Value::boolean(llvm::any_of(ev.session.regions.open, [&](const Region& region) {
    const ir::Op* op =
        region.taken && region.controls.size() == 1 ? region.controls[0]->op : nullptr;
    return op && op->opcode == ir::Opcode::Intrinsic && op->get<ir::Intrinsic>().name == name;
  }));
}

constexpr NativeSpec specs[] = {
    {"has_whole_warps", "", hasWholeWarps},
    {"is_under", "operation", isUnder},
    {"needs_whole_warp", "name",
     [](Evaluator& ev, const Args& args) {
       checkWholeWarp(ev, [&] { return toText(ev, args[0]).str(); });
       return Value::none();
     }},
    {"thread_index", "value, axis", markThreadIndex},
    {"warp_copy", "value, source", markCopy},
};

}  // namespace

void checkWholeWarp(Evaluator& ev, llvm::function_ref<std::string()> name) {
  ir::ThreadAnalysis* analysis = threadAnalysis(ev);
  if (!analysis || ev.session.regions.open.empty()) return;
  const Reach reach = reachOf(ev, *analysis);
  if (!reach.excludes && !reach.partsLanes) return;
  const bool isParted =
      anyWarp(reach, [](size_t active, size_t lanes) { return active && active < lanes; });
  const bool isReached =
      anyWarp(reach, [](size_t active, size_t lanes) { return active && lanes > 1; });
  if (const Region* cause = isParted ? reach.excludes : isReached ? reach.partsLanes : nullptr)
    report(ev,
           {.severity = Severity::Warning,
            .code = "divergent-barrier",
            .message = fmt::format(
                "`{}` needs every lane of a warp, and only some reach it, so it can hang", name()),
            .notes = {{cause->span, "this differs between the lanes of a warp"}},
            .help = "move it out of the branch"});
}

void checkOneThread(Evaluator& ev, llvm::function_ref<std::string()> name,
                    const ir::Value* address) {
  ir::ThreadAnalysis* analysis = threadAnalysis(ev);
  // A jit function's callers may already have chosen a thread.
  const auto& calls = ev.session.running.calls;
  const bool isInKernel =
      llvm::any_of(calls, [](auto& call) { return call.function->role == Function::Kernel; });
  if (!analysis || !isInKernel) return;
  // Most are under an election, which settles it at once.
  for (const Region& region : llvm::reverse(ev.session.regions.open))
    for (const ir::Value* control : region.controls)
      if (analysis->of(control).form == Spread::Opaque) return;
  const Reach reach = reachOf(ev, *analysis);
  if (reach.hasOpaque || reach.partsLanes ||
      !anyWarp(reach, [](size_t active, size_t) { return active > 1; }))
    return;
  const Spread& target = analysis->of(address);
  if (target.form == Spread::Opaque || target.variesByLane()) return;
  report(ev,
         {.severity = Severity::Warning,
          .code = "single-thread",
          .message = fmt::format("`{}` is meant for one thread, and several run it here", name()),
          .help = "put it under `with cute.arch.elect_one():`"});
}

llvm::ArrayRef<NativeSpec> hazardPrimitives() { return specs; }

}  // namespace cutec::sema
