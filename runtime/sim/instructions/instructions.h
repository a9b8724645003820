// The instruction set. Each file in this folder adds one family.
#pragma once

#include <unordered_map>

#include "runtime/sim/decode/decoder.h"

namespace cutec::sim {

// The longest opcode that starts an instruction's name decodes it: `cp.async.bulk` before
// `cp.async`.
class InstructionSet {
 public:
  using Decode = void (*)(Decoder&);

  void add(Decoder::Words opcodes, Decode decode);
  // For the forms that have a floating-point type, where `add` gave the others.
  void addFloat(Decoder::Words opcodes, Decode decode);

  struct Entry {
    Decode any = nullptr;
    Decode floating = nullptr;
  };
  std::unordered_map<std::string_view, Entry> entries;
};

void addAddressInstructions(InstructionSet& set);
void addAsyncCopyInstructions(InstructionSet& set);
void addAtomicInstructions(InstructionSet& set);
void addBarrierInstructions(InstructionSet& set);
void addBitInstructions(InstructionSet& set);
void addBulkStoreInstructions(InstructionSet& set);
void addCompareInstructions(InstructionSet& set);
void addConvertInstructions(InstructionSet& set);
void addFloatInstructions(InstructionSet& set);
void addIntegerInstructions(InstructionSet& set);
void addLaunchControlInstructions(InstructionSet& set);
void addLoadStoreInstructions(InstructionSet& set);
void addMatrixInstructions(InstructionSet& set);
void addMatrixMoveInstructions(InstructionSet& set);
void addMBarrierInstructions(InstructionSet& set);
void addSystemInstructions(InstructionSet& set);
void addTcgen05Instructions(InstructionSet& set);
void addTensorCopyInstructions(InstructionSet& set);
void addTensorMapInstructions(InstructionSet& set);
void addTensorMemoryInstructions(InstructionSet& set);
void addTensorMemoryMoveInstructions(InstructionSet& set);
void addWarpInstructions(InstructionSet& set);
void addWgmmaInstructions(InstructionSet& set);
void addWmmaInstructions(InstructionSet& set);

bool isInstruction(std::string_view opcode);
void decodeInstruction(KernelBuilder& builder, const ptx::Statement& statement);

// The bits of one lane's operand.
using U64 = uint64_t;

}  // namespace cutec::sim
