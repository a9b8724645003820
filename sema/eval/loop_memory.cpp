#include "sema/eval/loop_memory.h"

#include <llvm/ADT/Hashing.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace cutec::sema {
namespace {

// The search for an object gives up after this many others.
constexpr size_t maxSearched = 200;

// A frame's last step leads to the frame around it.
size_t stepCount(Value value) {
  if (const auto* tuple = value.as<Tuple>()) return tuple->items.size();
  if (const auto* frame = value.as<Frame>()) return frame->items.size() + 1;
  const bool isData = value.is(Kind::List) || value.is(Kind::Dict) || value.is(Kind::Instance);
  return isData ? value.as<Cells>()->items.size() : 0;
}

Value takeStep(Value value, uint32_t step) {
  if (step >= stepCount(value)) return {};
  if (const auto* tuple = value.as<Tuple>()) return tuple->items[step];
  if (step < value.as<Cells>()->items.size()) return value.as<Cells>()->items[step];
  Frame* parent = value.as<Frame>()->parent;
  return parent ? Value(parent) : Value();
}

}  // namespace

llvm::SmallDenseMap<Cells*, Route> findRoutes(Frame& frame, llvm::ArrayRef<Cells*> owners) {
  llvm::SmallPtrSet<const Object*, 4> wanted(owners.begin(), owners.end());
  llvm::SmallPtrSet<const Object*, 32> seen;
  llvm::SmallVector<std::pair<Value, Route>, 32> queue{{&frame, {}}};
  llvm::SmallDenseMap<Cells*, Route> routes;
  for (size_t next = 0; next < queue.size(); ++next) {
    const auto [value, route] = queue[next];
    if (wanted.erase(value.asObject())) routes[value.as<Cells>()] = route;
    if (wanted.empty()) break;
    for (uint32_t step = 0; step < stepCount(value) && queue.size() < maxSearched; ++step) {
      const Value part = takeStep(value, step);
      if (!stepCount(part) || !seen.insert(part.asObject()).second) continue;
      queue.emplace_back(part, route).second.push_back(step);
    }
  }
  return routes;
}

Cells* followRoute(Frame& frame, const Route& route) {
  Value value = &frame;
  for (const uint32_t step : route) value = takeStep(value, step);
  return stepCount(value) ? value.as<Cells>() : nullptr;
}

LoopMemory* LoopMemory::ofInner(Evaluator& ev, const ast::Node* loop) {
  LoopMemory* outer = ev.session.regions.loop;
  if (!outer || !loop) return nullptr;
  llvm::hash_code calls = 0;
  for (const CallRecord& call : ev.session.running.calls)
    calls = llvm::hash_combine(calls, call.site.begin);
  const Site site(loop, calls);
  auto& remembered = outer->inner_[{site, outer->visits_[site]++}];
  if (!remembered) remembered = std::make_unique<LoopMemory>();
  remembered->nestFloor = outer->nestFloor ? outer->nestFloor : outer->floor;
  return remembered.get();
}

}  // namespace cutec::sema
