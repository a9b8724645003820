#include "codegen/device/optimise.h"

#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/IndVarSimplify.h>
#include <llvm/Transforms/Scalar/LoopStrengthReduce.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "codegen/device/guarded_loads.h"
#include "codegen/device/overlap.h"

namespace cutec::codegen {
namespace {

// Whether the values take as many registers as a tile of accumulators.
bool fillTile(auto&& values) {
  constexpr uint64_t tileBits = uint64_t{32} * 32;
  uint64_t bits = 0;
  for (const llvm::PHINode& value : values)
    bits += value.getDataLayout().getTypeSizeInBits(value.getType());
  return bits >= tileBits;
}

// Whether it is an inner loop that carries no tile of accumulators.
bool isLight(const llvm::Loop& loop) {
  return loop.isInnermost() && !fillTile(loop.getHeader()->phis());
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
  builder.registerPipelineParsingCallback(
      [](llvm::StringRef name, llvm::FunctionPassManager& passes, auto /*inner*/) {
        if (name == "own-hide-fillers") passes.addPass(HideFillers());
        if (name == "own-show-fillers") passes.addPass(ShowFillers());
        return name.starts_with("own-");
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

// For `if empty: tile.fill(0)`, LLVM writes the constants before the branch, while the old tile is
// still needed. That takes twice the registers, so they get a block of their own.
void delayConstantTiles(llvm::Function& function) {
  llvm::SmallVector<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>> edges;
  const llvm::DominatorTree order(function);
  for (llvm::BasicBlock& from : function) {
    if (from.getUniqueSuccessor()) continue;
    const auto isLive = [&](const llvm::Value* value) {
      return llvm::isa<llvm::Instruction>(value) && order.dominates(value, from.getTerminator());
    };
    const auto isReplaced = [&](const llvm::PHINode& phi) {
      return llvm::isa<llvm::Constant>(phi.getIncomingValueForBlock(&from)) &&
             llvm::any_of(phi.incoming_values(), isLive);
    };
    for (llvm::BasicBlock* to : llvm::successors(&from))
      if (fillTile(llvm::make_filter_range(to->phis(), isReplaced))) edges.emplace_back(&from, to);
  }
  for (const auto& [from, to] : edges) {
    llvm::IRBuilder<> builder(llvm::SplitEdge(from, to)->getTerminator());
    // An empty block would be merged away again.
    builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false), "",
                                            "", /*hasSideEffects=*/true));
  }
}

// A descriptor plus a constant.
bool isConstantStep(const llvm::Value* value) {
  using namespace llvm::PatternMatch;
  return llvm::isa<llvm::Instruction>(value) && value->getType()->isIntegerTy(64) &&
         match(value, m_AddLike(m_Value(), m_ConstantInt()));
}

// MMAs in two blocks, such as a loop and its peeled first pass, share their steps: LLVM's backend
// merges equal sums, wherever they are put. A few stay in uniform registers for nothing. More
// would take the threads' own, so each MMA gets sums that cannot be merged.
void repeatSharedSteps(llvm::Function& function) {
  llvm::SmallVector<llvm::Use*> uses;
  llvm::SmallPtrSet<const llvm::Value*, 32> shared;
  for (llvm::Instruction& mma : llvm::instructions(function)) {
    if (!isOfMmas(mma)) continue;
    const auto isElsewhere = [&](const llvm::User* user) {
      return llvm::cast<llvm::Instruction>(user)->getParent() != mma.getParent();
    };
    for (llvm::Use& operand : mma.operands()) {
      if (!isConstantStep(operand) || llvm::none_of(operand->users(), isElsewhere)) continue;
      uses.push_back(&operand);
      shared.insert(operand);
    }
  }
  // These would fill half of the uniform registers.
  constexpr size_t tooMany = 16;
  if (shared.size() < tooMany) return;
  for (llvm::Use* use : uses) {
    auto* step = llvm::cast<llvm::Instruction>(use->get());
    llvm::Type* type = step->getType();
    auto* add = llvm::InlineAsm::get(llvm::FunctionType::get(type, {type, type}, false),
                                     "add.s64 $0, $1, $2;", "=l,l,n", /*hasSideEffects=*/true);
    use->set(llvm::IRBuilder<>(llvm::cast<llvm::Instruction>(use->getUser()))
                 .CreateCall(add, {step->getOperand(0), step->getOperand(1)}));
    if (step->use_empty()) step->eraseFromParent();
  }
}

// The operands of a main loop's MMAs are one descriptor plus constants. Hoisted, each sum would
// hold a register throughout the loop, where in place it is one cheap instruction.
void sinkConstantSteps(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (!call || !call->isInlineAsm()) continue;
    for (llvm::Use& operand : call->args()) {
      auto* step = llvm::dyn_cast<llvm::Instruction>(operand);
      if (!isConstantStep(operand) || step->getParent() == call->getParent()) continue;
      operand = llvm::IRBuilder<>(call).Insert(step->clone());
      if (step->use_empty()) step->eraseFromParent();
    }
  }
}

// LLVM keeps a vector's Float32s in 64-bit registers, two to each. Where no instruction adds such
// pairs, packing them only costs: ptxas takes it for a write to an accumulator that is in flight.
bool addsPairs(const llvm::Module& module, const llvm::TargetMachine& machine) {
  return !module.empty() && machine.getSubtargetImpl(*module.begin())
                                ->getTargetLowering()
                                ->isOperationLegal(llvm::ISD::FADD, llvm::MVT::v2f32);
}

}  // namespace

void inlineLibdevice(llvm::Module& module, llvm::TargetMachine& machine) {
  runPipeline("nvvm-reflect,function(simplifycfg),always-inline,globaldce", module, machine);
}

// Sema has inlined, folded and unrolled already, and ptxas optimises again. Passes are here if
// kernels run faster for them; GVN and reassociation made no difference. A loop that runs once is
// deleted before hoisting, or an epilogue's addresses would be held throughout the main loop.
void optimiseKernels(llvm::Module& module, llvm::TargetMachine& machine) {
  const std::string split = addsPairs(module, machine) ? "" : "scalarizer<min-bits=32>,";
  runPipeline(
      "function(nvvm-intr-range,sroa,simplifycfg,sccp,loop-mssa(loop-rotate,loop-deletion,licm),"
      "loop(light-indvars,loop-unroll-full),loop-unroll<O3>,sroa,"
      "separate-const-offset-from-gep,early-cse<memssa>,infer-alignment,"
      "own-hide-fillers,instcombine<no-verify-fixpoint>,own-show-fillers," +
          split +
          "adce,div-rem-pairs,simplifycfg,"
          "loop(canon-freeze,light-reduce))",
      module, machine);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    holdBackMmaWaits(function);
    holdBackSignChanges(function);
    keepSharedProductsRounded(function);
    repeatSharedSteps(function);
    sinkConstantSteps(function);
    delayConstantTiles(function);
  }
}

}  // namespace cutec::codegen
