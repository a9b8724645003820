#include "codegen/device/optimise.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/IndVarSimplify.h>
#include <llvm/Transforms/Scalar/LoopStrengthReduce.h>

namespace cutec::codegen {
namespace {

// Whether it is an inner loop that carries no tile of accumulators.
bool isLight(const llvm::Loop& loop) {
  constexpr uint64_t tileBits = uint64_t{32} * 32;
  uint64_t bits = 0;
  for (const llvm::PHINode& carried : loop.getHeader()->phis())
    bits += carried.getDataLayout().getTypeSizeInBits(carried.getType());
  return loop.isInnermost() && bits < tileBits;
}

// Strength reduction gives each row that a loop reads its own 64-bit pointer. That speeds up a
// scalar loop by a third, but makes the main loop of an attention kernel spill.
template <class Pass>
struct OnLightLoops : llvm::PassInfoMixin<OnLightLoops<Pass>> {
  llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& analyses,
                              llvm::LoopStandardAnalysisResults& results,
                              llvm::LPMUpdater& updater) {
    return isLight(loop) ? Pass().run(loop, analyses, results, updater)
                         : llvm::PreservedAnalyses::all();
  }
};

void runPipeline(llvm::StringRef pipeline, llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerPipelineParsingCallback(
      [](llvm::StringRef name, llvm::LoopPassManager& passes, auto /*inner*/) {
        if (name == "light-indvars") passes.addPass(OnLightLoops<llvm::IndVarSimplifyPass>());
        if (name == "light-reduce") passes.addPass(OnLightLoops<llvm::LoopStrengthReducePass>());
        return name.starts_with("light-");
      });
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

// CuTe DSL fuses a product that has several uses only if all are additions, where LLVM would fuse a
// copy into each. That shows in the last bit of a user's result, and of libdevice's `pow`.
void keepSharedProductsRounded(llvm::Function& function) {
  const auto is = [](const llvm::User* user, unsigned opcode) {
    return llvm::cast<llvm::Instruction>(user)->getOpcode() == opcode;
  };
  const auto isAddition = [&](const llvm::User* user) { return is(user, llvm::Instruction::FAdd); };
  llvm::SmallVector<llvm::Use*> products;
  for (llvm::Instruction& product : llvm::instructions(function)) {
    if (!is(&product, llvm::Instruction::FMul) || product.hasOneUser() ||
        llvm::all_of(product.users(), isAddition))
      continue;
    for (llvm::Use& use : product.uses())
      if (isAddition(use.getUser()) || is(use.getUser(), llvm::Instruction::FSub))
        products.push_back(&use);
  }
  for (llvm::Use* product : products) {
    llvm::IRBuilder<> builder(llvm::cast<llvm::Instruction>(product->getUser()));
    product->set(builder.CreateArithmeticFence(product->get(), product->get()->getType()));
  }
}

}  // namespace

void inlineLibdevice(llvm::Module& module, llvm::TargetMachine& machine) {
  runPipeline("nvvm-reflect,function(simplifycfg),always-inline,globaldce", module, machine);
}

// Sema has inlined, folded and unrolled already, and ptxas optimises again. Passes are here if
// kernels run faster for them; GVN and reassociation made no difference.
void optimiseKernels(llvm::Module& module, llvm::TargetMachine& machine) {
  runPipeline(
      "function(nvvm-intr-range,sroa,simplifycfg,sccp,loop-mssa(loop-rotate,licm),"
      "loop(light-indvars,loop-unroll-full),loop-unroll<O3>,sroa,"
      "separate-const-offset-from-gep,early-cse<memssa>,infer-alignment,"
      "instcombine<no-verify-fixpoint>,adce,div-rem-pairs,simplifycfg,"
      "loop(canon-freeze,light-reduce))",
      module, machine);
  llvm::for_each(module, keepSharedProductsRounded);
}

}  // namespace cutec::codegen
