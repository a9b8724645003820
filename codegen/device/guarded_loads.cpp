#include "codegen/device/guarded_loads.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/NVPTXAddrSpace.h>

namespace cutec::codegen {
namespace {

constexpr llvm::StringLiteral disguise = "cutec.filler";

bool loadsFromAfar(const llvm::Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return load->getPointerAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL ||
           load->getPointerAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_GENERIC;
  }
  // Loads with cache hints are inline PTX.
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call && call->isInlineAsm() && call->mayReadFromMemory() &&
         llvm::any_of(call->args(),
                      [](const llvm::Value* address) {
                        return address->getType()->isPointerTy() ||
                               address->getType()->isIntegerTy(64);
                      }) &&
         !call->isConvergent();
}

bool onlyMoves(const llvm::User* user) {
  return llvm::isa<llvm::PHINode, llvm::BitCastInst, llvm::ExtractElementInst,
                   llvm::InsertElementInst, llvm::ShuffleVectorInst, llvm::ExtractValueInst>(user);
}

// Loads, and what holds their bits unchanged.
llvm::SetVector<llvm::Value*> loadedValues(llvm::Function& function) {
  llvm::SetVector<llvm::Value*> loaded;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (loadsFromAfar(instruction)) loaded.insert(&instruction);
  for (size_t i = 0; i < loaded.size(); ++i)
    for (llvm::User* user : loaded[i]->users())
      if (onlyMoves(user)) loaded.insert(user);
  return loaded;
}

}  // namespace

llvm::PreservedAnalyses HideFillers::run(llvm::Function& function, llvm::FunctionAnalysisManager&) {
  for (llvm::Value* value : loadedValues(function)) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(value);
    if (!phi) continue;
    for (llvm::BasicBlock* from : phi->blocks()) {
      llvm::Value* filler = phi->getIncomingValueForBlock(from);
      if (!llvm::isa<llvm::Constant>(filler)) continue;
      auto* type = llvm::FunctionType::get(phi->getType(), phi->getType(), false);
      llvm::CallInst* hidden =
          llvm::IRBuilder<>(from->getTerminator())
              .CreateCall(llvm::InlineAsm::get(type, disguise, "=r,r", false), filler);
      hidden->setDoesNotAccessMemory();
      hidden->setDoesNotThrow();
      hidden->addFnAttr(llvm::Attribute::WillReturn);
      phi->setIncomingValueForBlock(from, hidden);
    }
  }
  return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
}

llvm::PreservedAnalyses ShowFillers::run(llvm::Function& function, llvm::FunctionAnalysisManager&) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const auto* code = call ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
    if (!code || code->getAsmString() != disguise) continue;
    call->replaceAllUsesWith(call->getArgOperand(0));
    call->eraseFromParent();
  }
  return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
}

}  // namespace cutec::codegen
