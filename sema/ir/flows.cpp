#include "sema/ir/flows.h"

namespace cutec::ir {

bool followFlows(const Op& op, llvm::function_ref<void(const Flow&)> pass,
                 llvm::function_ref<void(const Block&)> enter) {
  using Values = llvm::ArrayRef<Value*>;
  const Values operands = op.operands;
  switch (op.opcode) {
    case Opcode::If:
      for (const Block* arm : op.blocks) {
        enter(*arm);
        pass({op.results, arm->yields, arm != op.blocks[0]});
      }
      return true;
    case Opcode::For: {
      const Block& body = *op.blocks[0];
      const Values carried = Values(body.arguments).drop_front();
      pass({carried, operands.drop_front(3)});
      enter(body);
      pass({carried, body.yields, true});
      pass({op.results, carried});
      return true;
    }
    case Opcode::While: {
      const Block &test = *op.blocks[0], &body = *op.blocks[1];
      pass({test.arguments, operands});
      enter(test);
      pass({body.arguments, Values(test.yields).drop_front()});
      enter(body);
      pass({test.arguments, body.yields, true});
      pass({op.results, body.arguments});
      return true;
    }
    case Opcode::Launch: {
      const Block* kernel = op.get<Launch>().kernel->body;
      if (!kernel) return false;
      pass({kernel->arguments, operands.drop_front(Launch::firstArgument)});
      enter(*kernel);
      return true;
    }
    default: return false;
  }
}

}  // namespace cutec::ir
