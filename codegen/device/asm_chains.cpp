#include "codegen/device/asm_chains.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace cutec::codegen {
namespace {

using llvm::StringRef;

// Below this, joining saves nothing.
constexpr size_t leastResults = 8;

bool isCandidate(const ir::Op& op) {
  if (op.opcode != ir::Opcode::Asm || op.results.size() < leastResults) return false;
  const auto& code = op.get<ir::Asm>();
  const StringRef text = code.text;
  return !code.effects.isPure() && !text.contains("${") && !text.contains("$$") &&
         StringRef(code.constraints).count(',') + 1 == op.results.size() + op.operands.size();
}

llvm::SmallVector<StringRef> constraintsOf(const ir::Op& op) {
  return llvm::to_vector(llvm::split(op.get<ir::Asm>().constraints, ','));
}

// Whether `second` has the same results, and its last operands are tied to them in order.
bool continuesRegisters(const ir::Op& first, const ir::Op& second) {
  const size_t count = first.results.size();
  const auto before = constraintsOf(first), after = constraintsOf(second);
  for (size_t i = 0; i < count; ++i) {
    const StringRef tie = after[after.size() - count + i];
    if (before[i].ltrim("=&") != after[i].ltrim("=&") || tie != std::to_string(i)) return false;
  }
  return true;
}

// The text of `second`, when its untied operands come after those of `first`.
std::string renumbered(const ir::Op& first, const ir::Op& second) {
  const size_t results = second.results.size(), untied = second.operands.size() - results;
  std::string text;
  for (StringRef rest = second.get<ir::Asm>().text; !rest.empty();) {
    const size_t length = std::min(rest.find('$'), rest.size() - 1) + 1;
    text += rest.take_front(length);
    rest = rest.drop_front(length);
    size_t number = 0;
    if (rest.consumeInteger(10, number)) continue;
    if (number >= results + untied) {
      number -= results + untied;
    } else if (number >= results) {
      number += first.operands.size();
    }
    text += std::to_string(number);
  }
  return text;
}

ir::Op join(const ir::Op& first, const ir::Op& second) {
  const size_t count = first.results.size();
  ir::Op both = first;
  both.results = second.results;
  llvm::append_range(both.operands, llvm::ArrayRef(second.operands).drop_back(count));

  std::string constraints;
  for (const auto [index, constraint] : llvm::enumerate(constraintsOf(first))) {
    // The results are now written before the last operands are read.
    constraints += index < count ? "=&" + constraint.ltrim("=&").str() : constraint.str();
    constraints += ',';
  }
  const auto after = constraintsOf(second);
  for (const StringRef constraint : llvm::ArrayRef(after).drop_front(count).drop_back(count))
    constraints += constraint.str() + ',';
  constraints.pop_back();
  auto& code = std::get<ir::Asm>(both.payload);
  code.text += "\n\t" + renumbered(first, second);
  code.constraints = constraints;
  code.effects.bits |= second.get<ir::Asm>().effects.bits;
  return both;
}

}  // namespace

AsmChains::AsmChains(const ir::Function& kernel) {
  const auto count = [&](llvm::ArrayRef<ir::Value*> values) {
    for (const ir::Value* value : values)
      if (value->op && value->op->results.size() >= leastResults) ++uses_[value];
  };
  ir::walk(*kernel.body, [&](const ir::Op& op) {
    count(op.operands);
    for (const ir::Block* block : op.blocks) count(block->yields);
  });
  if (!uses_.empty()) joinIn(*kernel.body);
}

bool AsmChains::feedsOnly(const ir::Op& first, const ir::Op& second) const {
  return first.results.size() == second.results.size() &&
         llvm::ArrayRef(second.operands).take_back(first.results.size()).equals(first.results) &&
         llvm::all_of(first.results, [&](const ir::Value* each) { return uses_.at(each) == 1; });
}

// Only ops of one source position are joined, so that line information stays exact.
void AsmChains::joinIn(const ir::Block& block) {
  const ir::Op* last = nullptr;
  for (const ir::Op* op : block.ops) {
    for (const ir::Block* inner : op->blocks) joinIn(*inner);
    if (op->opcode == ir::Opcode::Check) continue;
    if (!isCandidate(*op)) {
      if (!op->blocks.empty() || !ir::effectsOf(*op).isPure()) last = nullptr;
      continue;
    }
    if (last && last->span == op->span && feedsOnly(*last, *op) && continuesRegisters(*last, *op)) {
      const ir::Op* both = &joined_.emplace_back(join(*replacement(last), *op));
      replacements_[last] = nullptr;
      replacements_[op] = both;
    }
    last = op;
  }
}

}  // namespace cutec::codegen
