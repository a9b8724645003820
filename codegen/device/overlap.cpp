#include "codegen/device/overlap.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace cutec::codegen {
namespace {

using llvm::Instruction;
using llvm::StringRef;

// Its inline PTX, or the name of its intrinsic.
StringRef codeOf(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (!call) return "";
  const auto* code = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand());
  return code ? code->getAsmString() : call->getCalledOperand()->getName();
}

// The shuffle of a reduction.
bool isButterfly(const Instruction& instruction) {
  return codeOf(instruction).contains("shfl.sync.bfly");
}

// Such as an exponential. A warp can start one every 8 cycles.
bool isSlow(const Instruction& instruction) { return codeOf(instruction).contains(".approx"); }

// An MMA of any type takes half a cycle for each of its columns.
int cyclesOfMmas(StringRef code) {
  int cycles = 0;
  for (StringRef shape : llvm::drop_begin(llvm::split(code, ".m64n")))
    if (int columns = 0; !shape.consumeInteger(10, columns)) cycles += columns / 2;
  return cycles;
}

// How many groups of MMAs may still be in flight after the instruction.
size_t groupsLeftBy(const Instruction& instruction) {
  const StringRef after = codeOf(instruction).split("wait_group").second;
  size_t count = SIZE_MAX;
  if (after.empty()) return count;
  if (const auto* operand = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(0)))
    return operand->getZExtValue();
  after.drop_until(llvm::isDigit).consumeInteger(10, count);
  return count;
}

// How many slow instructions go before the wait. They all come after the other work that they need.
int slowOnesToCover(int cycles, llvm::ArrayRef<Instruction*> work, int slowCount) {
  constexpr int slowCycles = 8, otherCycles = 2;
  // A few always fit among that other work, but they should fill no more than half of a short MMA.
  const int fewest = std::min(slowCount * 3 / 16, cycles / 2 / slowCycles);
  llvm::SmallPtrSet<const llvm::Value*, 32> needed;
  for (const Instruction* instruction : llvm::reverse(work)) {
    if (!isSlow(*instruction) && !needed.contains(instruction)) continue;
    needed.insert_range(instruction->operand_values());
    // A product is fused into a sum.
    const bool isFree = llvm::isa<llvm::ExtractValueInst, llvm::ExtractElementInst>(instruction) ||
                        instruction->getOpcode() == Instruction::FMul;
    if (!isSlow(*instruction) && !isFree) cycles -= otherCycles;
  }
  // Half are kept to mix with what follows the wait.
  return std::clamp(cycles / slowCycles, fewest, slowCount / 2);
}

void holdBack(Instruction& wait, llvm::ArrayRef<Instruction*> work, int cycles) {
  constexpr int fewestSlow = 16;
  const auto slowCount = static_cast<int>(llvm::count_if(llvm::make_pointee_range(work), isSlow));
  if (slowCount < fewestSlow || llvm::none_of(llvm::make_pointee_range(work), isButterfly)) return;

  llvm::IRBuilder<> builder(&wait);
  builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false),
                                          schedulingBarrier, "", /*hasSideEffects=*/true));
  int slowLeft = slowOnesToCover(cycles, work, slowCount);
  llvm::SmallPtrSet<const llvm::Value*, 32> late;
  bool hasLateEffect = false;
  for (Instruction* instruction : work) {
    // A shuffle touches no memory, and all threads still meet the shuffles in one order.
    const bool isShuffle = llvm::isa<llvm::IntrinsicInst>(instruction) && isButterfly(*instruction);
    const bool hasEffect =
        !isShuffle && (instruction->mayHaveSideEffects() || instruction->mayReadFromMemory());
    const bool isLate = (isSlow(*instruction) && slowLeft-- <= 0) || (hasEffect && hasLateEffect) ||
                        llvm::any_of(instruction->operand_values(),
                                     [&](const llvm::Value* used) { return late.contains(used); });
    if (!isLate) continue;
    late.insert(instruction);
    hasLateEffect |= hasEffect;
    instruction->moveBefore(wait.getIterator());
  }
}

}  // namespace

bool isOfMmas(const Instruction& instruction) { return codeOf(instruction).contains("wgmma."); }

void holdBackMmaWaits(llvm::Function& function) {
  // The cycles of the groups that are in flight, and last those of the MMAs since.
  llvm::SmallVector<int> groups = {0};
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    llvm::SmallVector<Instruction*> work;
    for (Instruction& instruction : llvm::make_range(block->getFirstNonPHIIt(), block->end())) {
      if (!isOfMmas(instruction)) {
        work.push_back(&instruction);
        continue;
      }
      const StringRef code = codeOf(instruction);
      groups.back() += cyclesOfMmas(code);
      if (code.contains("commit_group")) groups.push_back(0);
      if (const size_t left = groupsLeftBy(instruction); left < groups.size() - 1) {
        auto* const firstLeft = groups.end() - 1 - left;
        holdBack(instruction, work, *std::prev(firstLeft));
        groups.erase(groups.begin(), firstLeft);
      }
      work.clear();
    }
  }
}

void holdBackSignChanges(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (Instruction& change : llvm::instructions(function)) {
    Instruction* mma = nullptr;
    const auto sum = m_ExtractValue(m_Instruction(mma));
    if (!match(&change, m_CombineOr(m_FNeg(sum), m_FAbs(sum))) || !isOfMmas(*mma)) continue;
    llvm::Use& operand = change.getOperandUse(llvm::isa<llvm::BinaryOperator>(change) ? 1 : 0);
    operand = llvm::IRBuilder<>(&change).CreateArithmeticFence(operand, change.getType());
  }
}

NoSinkingAmongMmas::NoSinkingAmongMmas(const llvm::Module& module) {
  for (const llvm::Function& function : module)
    if (llvm::any_of(llvm::instructions(function), isOfMmas))
      kernels_.insert("function (" + function.getName().str() + ")");
}

bool NoSinkingAmongMmas::shouldRunPass(StringRef pass, StringRef unit) const {
  return pass != "Machine code sinking" || !kernels_.contains(unit);
}

}  // namespace cutec::codegen
