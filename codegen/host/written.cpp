#include "codegen/host/written.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include "sema/ir/flows.h"

namespace cutec::codegen {
namespace {

using ir::Opcode;
using Values = llvm::ArrayRef<ir::Value*>;
using ValueSet = llvm::DenseSet<const ir::Value*>;

class Flows {
 public:
  void add(const ir::Block& block) {
    for (const ir::Op* op : block.ops) add(*op);
  }

  ValueSet behindWrites() {
    // A copy of a tensor map holds its tensor's address, and may be given to a store.
    for (const ir::Value* value : behind(loaded_))
      if (value->op && value->op->opcode == Opcode::TensorMap) escaping_.push_back(value);
    return behind(escaping_);
  }

 private:
  ValueSet behind(llvm::SmallVector<const ir::Value*> pending) {
    ValueSet found;
    while (!pending.empty()) {
      const ir::Value* value = pending.pop_back_val();
      // A comparison of addresses holds none.
      if (value->type.element != DType::Bool && found.insert(value).second)
        llvm::append_range(pending, sources_[value]);
    }
    return found;
  }

  void addInstruction(const ir::Op& op) {
    using ir::Effects;
    const Effects effects = ir::effectsOf(op);
    // One that reads global memory and writes only elsewhere is a copy of what it points to.
    if (effects.any(effects.any(Effects::ReadsGlobal) ? Effects::WritesGlobal : Effects::Writes))
      llvm::append_range(escaping_, op.operands);
    if (!effects.any(Effects::Reads) || effects.any(Effects::Undeclared)) {
      join(op.results, op.operands);
    } else if (!op.results.empty()) {
      llvm::append_range(loaded_, op.operands);
    }
  }

  void add(const ir::Flow& flow) {
    for (const auto [receiver, source] : llvm::zip_equal(flow.receivers, flow.sources))
      sources_[receiver].push_back(source);
  }

  void join(Values receivers, Values sources) {
    for (const ir::Value* receiver : receivers) llvm::append_range(sources_[receiver], sources);
  }

  void add(const ir::Op& op) {
    const Values operands = op.operands;
    switch (op.opcode) {
      case Opcode::Load: return llvm::append_range(loaded_, operands);
      case Opcode::Store: return llvm::append_range(escaping_, operands);
      case Opcode::Intrinsic:
      case Opcode::Asm: return addInstruction(op);
      case Opcode::For: join(op.blocks[0]->arguments[0], operands.take_front(3)); break;
      default: break;
    }
    const auto follow = [&](const auto& part) { add(part); };
    if (ir::followFlows(op, follow, follow)) return;
    if (op.opcode == Opcode::Launch) llvm::append_range(escaping_, operands);
    join(op.results, operands);
  }

  llvm::DenseMap<const ir::Value*, llvm::SmallVector<const ir::Value*, 2>> sources_;
  llvm::SmallVector<const ir::Value*> escaping_, loaded_;
};

}  // namespace

llvm::DenseSet<const ir::Value*> valuesBehindWrites(const ir::Function& entry) {
  Flows flows;
  flows.add(*entry.body);
  return flows.behindWrites();
}

}  // namespace cutec::codegen
