#include "runtime/sim/decode/control_flow.h"

#include <algorithm>
#include <set>

namespace cutec::sim {
namespace {

// A block is named by its first instruction.
using BlockId = uint32_t;

// Sorts the loops and the blocks outside them topologically, then does so again inside each loop
// with its head taken out. Tarjan's algorithm finds the loops.
class Ranker {
 public:
  Ranker(Kernel& kernel, const std::vector<Jump>& jumps)
      : code_(kernel.code), blocks_(code_.size()) {
    std::vector<const Jump*> jumpAt(code_.size());
    code_.front().startsBlock = code_.back().startsBlock = true;
    for (const Jump& jump : jumps) {
      jumpAt[jump.pc] = &jump;
      if (jump.pc + 1 < code_.size()) code_[jump.pc + 1].startsBlock = true;
      for (uint32_t label : jump.labels) code_[kernel.labels[label]].startsBlock = true;
    }
    for (uint32_t pc = 0, block = 0; pc + 1 < code_.size(); ++pc) {
      if (code_[pc].startsBlock) block = pc;
      if (!code_[pc + 1].startsBlock) continue;
      std::vector<BlockId>& successors = blocks_[block].successors;
      if (jumpAt[pc])
        for (uint32_t label : jumpAt[pc]->labels) successors.push_back(kernel.labels[label]);
      if (!jumpAt[pc] || code_[pc].guard != Instruction::Always) successors.push_back(pc + 1);
    }
  }

  // Ranks all that the roots reach through blocks that have not been visited.
  void rankFrom(const std::vector<BlockId>& roots) {
    std::vector<std::vector<BlockId>> components;
    for (BlockId root : roots)
      if (blocks_[root].number == unvisited) visit(root, components);
    for (; !components.empty(); components.pop_back()) {
      std::vector<BlockId>& component = components.back();
      const BlockId head = component.back();
      component.pop_back();
      for (uint32_t pc = head; pc == head || !code_[pc].startsBlock; ++pc)
        code_[pc].rank = nextRank_++;
      for (BlockId block : component) blocks_[block].number = unvisited;
      if (!component.empty()) rankFrom(blocks_[head].successors);
    }
  }

 private:
  static constexpr uint32_t unvisited = 0;
  static constexpr uint32_t placed = ~uint32_t{0};

  struct Block {
    std::vector<BlockId> successors;
    uint32_t number = unvisited;
    uint32_t earliest = 0;  // The least number that it reaches.
    uint32_t nextSuccessor = 0;
  };

  // Adds the components in reverse order, each with its head last. Unrolled code has paths too
  // long for recursion.
  void visit(BlockId root, std::vector<std::vector<BlockId>>& components) {
    std::vector<BlockId> path;
    std::vector<BlockId> open;
    auto enter = [&](BlockId id) {
      blocks_[id].number = blocks_[id].earliest = ++visits_;
      blocks_[id].nextSuccessor = 0;
      path.push_back(id);
      open.push_back(id);
    };
    for (enter(root); !path.empty();) {
      const BlockId id = path.back();
      Block& block = blocks_[id];
      if (block.nextSuccessor < block.successors.size()) {
        const BlockId next = block.successors[block.nextSuccessor++];
        if (blocks_[next].number == unvisited) enter(next);
        block.earliest = std::min(block.earliest, blocks_[next].number);
        continue;
      }
      path.pop_back();
      if (block.earliest < block.number) {
        blocks_[path.back()].earliest = std::min(blocks_[path.back()].earliest, block.earliest);
        continue;
      }
      std::vector<BlockId>& component = components.emplace_back();
      while (component.empty() || component.back() != id) {
        component.push_back(open.back());
        blocks_[open.back()].number = placed;
        open.pop_back();
      }
    }
  }

  std::vector<Instruction>& code_;
  std::vector<Block> blocks_;
  uint32_t visits_ = 0;
  uint32_t nextRank_ = 0;
};

// Follows a branch's paths, the lowest rank first, until one instruction lies ahead of them all.
std::optional<Detour> detourFrom(const Kernel& kernel, const std::vector<Jump>& jumps,
                                 uint32_t branch) {
  Detour detour{};
  std::set<uint32_t> seen{branch};
  std::map<uint32_t, uint32_t> aheadByRank;
  auto reach = [&](uint32_t pc) {
    if (seen.insert(pc).second) aheadByRank[kernel.code[pc].rank] = pc;
  };
  for (uint32_t pc = branch;;) {
    const auto jump = std::ranges::lower_bound(jumps, pc, {}, &Jump::pc);
    const bool isJump = jump != jumps.end() && jump->pc == pc;
    if (isJump ? jump->labels.empty() : !kernel.code[pc].action->isPrivate(detour.written))
      return std::nullopt;
    if (isJump)
      for (uint32_t label : jump->labels) reach(kernel.labels[label]);
    if (!isJump || kernel.code[pc].guard != Instruction::Always) reach(pc + 1);
    if (aheadByRank.empty()) return std::nullopt;

    pc = aheadByRank.begin()->second;
    aheadByRank.erase(aheadByRank.begin());
    if (!aheadByRank.empty()) continue;
    detour.join = pc;
    return detour;
  }
}

}  // namespace

void findDetours(Kernel& kernel, const std::vector<Jump>& jumps) {
  for (const Jump& jump : jumps) {
    if (kernel.code[jump.pc].guard == Instruction::Always) continue;
    if (auto detour = detourFrom(kernel, jumps, jump.pc))
      kernel.detours.emplace(jump.pc, std::move(*detour));
  }
}

void rankInstructions(Kernel& kernel, const std::vector<Jump>& jumps) {
  Ranker(kernel, jumps).rankFrom({0});
}

}  // namespace cutec::sim
