#include "codegen/host/written.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

namespace cutec::codegen {
namespace {

using ir::Opcode;
using Values = llvm::ArrayRef<ir::Value*>;
using ValueSet = llvm::DenseSet<const ir::Value*>;

class Flows {
 public:
  void add(const ir::Block& block) {
    ir::walk(block, [&](const ir::Op& op) { add(op); });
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

  void pairUp(Values receivers, Values sources) {
    for (const auto [receiver, source] : llvm::zip_equal(receivers, sources))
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
      case Opcode::If:
        for (const ir::Block* arm : op.blocks) pairUp(op.results, arm->yields);
        return;
      case Opcode::For: {
        const Values arguments = op.blocks[0]->arguments;
        join(arguments.take_front(), operands.take_front(3));
        pairUp(arguments.drop_front(), operands.drop_front(3));
        pairUp(arguments.drop_front(), op.blocks[0]->yields);
        return pairUp(op.results, arguments.drop_front());
      }
      case Opcode::While: {
        const ir::Block &test = *op.blocks[0], &body = *op.blocks[1];
        pairUp(test.arguments, operands);
        pairUp(test.arguments, body.yields);
        pairUp(body.arguments, Values(test.yields).drop_front());
        return pairUp(op.results, body.arguments);
      }
      case Opcode::Launch: {
        const ir::Block* kernel = op.get<ir::Launch>().kernel->body;
        if (!kernel) return llvm::append_range(escaping_, operands);
        pairUp(kernel->arguments, operands.drop_front(ir::Launch::firstArgument));
        return add(*kernel);
      }
      default: return join(op.results, operands);
    }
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
