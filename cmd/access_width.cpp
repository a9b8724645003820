// Says which fact the compiler lacked, for accesses that a run has shown could be one.
#include <llvm/Support/Path.h>

#include "cmd/profile.h"
#include "sema/ir/alignment.h"

namespace cutec::cmd {
namespace {

constexpr uint64_t widestAccess = 16;

uint64_t bytesOf(const ir::Op& access) {
  const ir::Type type = (access.results.empty() ? access.operands[1] : access.results[0])->type;
  return uint64_t{std::max(type.lanes, 1U)} * byteWidth(type.element);
}

// An address as another and a constant distance from it.
std::pair<const ir::Value*, uint64_t> split(const ir::Value* address) {
  const ir::Op* op = address->op;
  if (!op || op->opcode != ir::Opcode::Offset || !op->operands[1]->isConstant())
    return {address, 0};
  return {op->operands[0], op->operands[1]->bits * op->get<int64_t>()};
}

std::string explainAlignment(const ir::Function& kernel, const Sources& sources,
                             const ir::Value* address) {
  const std::string known = fmt::format("the address is known to be aligned only to {} bytes",
                                        ir::alignmentUpTo(address, widestAccess));
  const ir::Value* first = ir::firstShortAddress(address, widestAccess);
  if (const ir::Op* op = first->op; op && op->span) {
    const SourceFile& file = sources[op->span.file];
    return fmt::format(
        "{} ({}:{}: {}); give sizes and strides a divisibility, or use `cute.assume(n, divby=…)`",
        known, llvm::sys::path::filename(file.path()), file.position(op->span.begin).line,
        ir::describeLoss(address, widestAccess));
  }
  const auto name = kernel.argumentNames.find(first);
  return fmt::format("{}; state an alignment of {} for {}, and a divisibility for its strides",
                     known, widestAccess,
                     name == kernel.argumentNames.end() ? "the tensor" : "`" + name->second + "`");
}

}  // namespace

std::string explainWidth(const ir::Function& kernel, const Sources& sources, llvm::StringRef path,
                         uint32_t line) {
  std::vector<const ir::Op*> all;
  ir::walk(*kernel.body, [&](const ir::Op& op) {
    const bool isAccess = op.opcode == ir::Opcode::Load || op.opcode == ir::Opcode::Store;
    if (isAccess && op.span && op.operands[0]->type.space != ir::Space::Register)
      all.push_back(&op);
  });

  bool hasAccess = false, hasNeighbours = false, isRepeated = false;
  for (const auto [index, access] : llvm::enumerate(all)) {
    const SourceFile& file = sources[access->span.file];
    if (file.path() != path || file.position(access->span.begin).line != line) continue;
    hasAccess = true;
    const ir::Value* address = access->operands[0];
    const auto [base, distance] = split(address);
    bool isFollowed = false;
    const size_t first = index - std::min(index, widestAccess);
    for (const ir::Op* other : llvm::ArrayRef(all).drop_front(first).take_front(2 * widestAccess)) {
      if (other == access || other->opcode != access->opcode) continue;
      isRepeated |= other->span == access->span;
      isFollowed |= other->span == access->span &&
                    split(other->operands[0]) == std::pair(base, distance + bytesOf(*access));
      hasNeighbours |= split(other->operands[0]) == std::pair(base, distance ^ bytesOf(*access));
    }
    hasNeighbours |= isFollowed;
    const uint64_t wanted = std::min(bytesOf(*access) << isFollowed, widestAccess);
    if (distance % wanted == 0 && ir::alignmentUpTo(address, wanted) < wanted)
      return explainAlignment(kernel, sources, address);
  }
  if (!hasAccess) return "the copy's atom or the instruction sets the width; choose a wider one";
  if (hasNeighbours)
    return "each element is accessed by itself; use `load`, `store` or a copy on the whole slice";
  if (isRepeated)
    return "the elements are not known to be neighbours; give the layout a static stride of 1";
  return "the elements are in different statements, or iterations of a run-time loop; take several "
         "at once, with `load`, `store` or a copy";
}

}  // namespace cutec::cmd
