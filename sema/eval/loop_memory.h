// What a loop learned while the loop around it was last evaluated. Starting from that, it settles
// at once, so nested loops take time polynomial in their depth.
#pragma once

#include <map>

#include "sema/eval/carry.h"

namespace cutec::sema {

// The way from a frame to an object. It still leads there when an outer loop has made them anew.
using Route = llvm::SmallVector<uint32_t, 2>;

// The routes to those of the owners that are near the frame.
llvm::SmallDenseMap<Cells*, Route> findRoutes(Frame& frame, llvm::ArrayRef<Cells*> owners);
// Null if the route leads nowhere.
Cells* followRoute(Frame& frame, const Route& route);

struct LoopMemory {
  // A place that the loop carried. It is only a guess, so a wrong one costs time and no result.
  struct Slot {
    // Null if `route` leads to it.
    Cells* owner;
    Route route;
    uint32_t index;
    bool isLoopTarget;
    Shape shape;
  };

  // The memory of a loop that is about to run inside the current one, or null if there is none.
  static LoopMemory* ofInner(Evaluator& ev, const ast::Node* loop);
  void beginEvaluation(uint32_t newFloor) {
    visits_.clear();
    floor = newFloor;
    hasUnsettledInner = false;
  }

  std::vector<Slot> slots;
  // For a `while`: its condition turned dynamic.
  bool isRegion = false;
  // Objects that were made below this floor outlast every evaluation of the nest. 0 at its top.
  uint32_t nestFloor = 0;

  // Of the current evaluation: the journal's floor,
  uint32_t floor = 0;
  // the function being built, if the loop began with nothing carried, so that it runs again as soon
  // as it finds something to carry,
  const ir::Function* exploring = nullptr;
  // and whether an inner loop has counted on that.
  bool hasUnsettledInner = false;

 private:
  // A statement, and a digest of the calls that led to it.
  using Site = std::pair<const ast::Node*, uint64_t>;
  // By site, and by how often that has run in this evaluation.
  std::map<std::pair<Site, unsigned>, std::unique_ptr<LoopMemory>> inner_;
  llvm::SmallDenseMap<Site, unsigned> visits_;
};

}  // namespace cutec::sema
