#include "sema/ir/host_tensors.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include "sema/ir/dead_code.h"
#include "sema/ir/dependencies.h"

namespace cutec::ir {
namespace {

bool isExposure(const Op* op) {
  return op->opcode == Opcode::Intrinsic && op->get<Intrinsic>().name == exposeName;
}

bool reachesArgument(const Op& op) {
  return (op.opcode == Opcode::Load || op.opcode == Opcode::Store) &&
         op.operands[0]->type.space != Space::Register;
}

// A number that was loaded from a tensor is not that tensor.
bool keepsAddress(const Op& op) { return op.opcode != Opcode::Load; }

FinishError refuseAccess(const Op& op) {
  return {op.span,
          fmt::format("host code cannot {} a tensor that is on the device; do it in a kernel, or "
                      "take a host tensor",
                      op.opcode == Opcode::Load ? "read" : "write"),
          "invalid-argument"};
}

}  // namespace

llvm::DenseSet<const Value*> hostAddresses(const Function& entry) {
  llvm::DenseSet<const Value*> addresses;
  for (const Op* op : entry.body->ops)
    if (isExposure(op)) addresses.insert(op->operands[0]);
  return addresses;
}

std::optional<FinishError> settleHostTensors(Function& entry) {
  const llvm::DenseSet<const Value*> exposed = hostAddresses(entry);
  std::vector<const Op*> accesses, launches;
  walk(*entry.body, [&](const Op& op) {
    if (reachesArgument(op)) accesses.push_back(&op);
    if (op.opcode == Opcode::Launch) launches.push_back(&op);
  });
  if (exposed.empty())
    return accesses.empty() ? std::nullopt : std::optional(refuseAccess(*accesses[0]));

  Dependencies reached(entry, keepsAddress);
  const auto isReachedOnDevice = [&](const Value* leaf) {
    return leaf->type.isPointer() && reached.contains(leaf) && !exposed.contains(leaf);
  };
  for (const Op* access : accesses) {
    reached.add(access->operands[0]);
    if (llvm::any_of(entry.body->arguments, isReachedOnDevice)) return refuseAccess(*access);
  }
  std::erase_if(entry.body->ops, [&](const Op* op) {
    return isExposure(op) && !reached.contains(op->operands[0]) &&
           !std::get<bool>(op->get<Intrinsic>().attributes[1].second);
  });

  Dependencies passed(entry, keepsAddress);
  for (const Op* launch : launches) {
    passed.add(llvm::ArrayRef(launch->operands).drop_front(Launch::firstArgument));
    for (const Op* op : entry.body->ops) {
      if (!isExposure(op) || !passed.contains(op->operands[0])) continue;
      return FinishError{
          launch->span,
          fmt::format("this kernel uses `{}`, which is in host memory, where only host code can "
                      "reach it",
                      std::get<std::string>(op->get<Intrinsic>().attributes[0].second)),
          "invalid-argument"};
    }
  }
  removeDeadCode(entry);
  return std::nullopt;
}

}  // namespace cutec::ir
