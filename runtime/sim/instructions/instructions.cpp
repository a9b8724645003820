#include "runtime/sim/instructions/instructions.h"

#include "runtime/sim/decode/builder.h"

namespace cutec::sim {
namespace {

const InstructionSet& instructionSet() {
  static const InstructionSet all = [] {
    InstructionSet set;
    addAddressInstructions(set);
    addAsyncCopyInstructions(set);
    addAtomicInstructions(set);
    addBarrierInstructions(set);
    addBitInstructions(set);
    addBulkStoreInstructions(set);
    addCompareInstructions(set);
    addConvertInstructions(set);
    addFloatInstructions(set);
    addIntegerInstructions(set);
    addLaunchControlInstructions(set);
    addLoadStoreInstructions(set);
    addMatrixInstructions(set);
    addMatrixMoveInstructions(set);
    addMBarrierInstructions(set);
    addSystemInstructions(set);
    addTcgen05Instructions(set);
    addTensorCopyInstructions(set);
    addTensorMapInstructions(set);
    addTensorMemoryInstructions(set);
    addTensorMemoryMoveInstructions(set);
    addWarpInstructions(set);
    addWgmmaInstructions(set);
    addWmmaInstructions(set);
    return set;
  }();
  return all;
}

}  // namespace

void InstructionSet::add(Decoder::Words opcodes, Decode decode) {
  for (std::string_view opcode : opcodes) entries[opcode].any = decode;
}

void InstructionSet::addFloat(Decoder::Words opcodes, Decode decode) {
  for (std::string_view opcode : opcodes) entries[opcode].floating = decode;
}

bool isInstruction(std::string_view opcode) { return instructionSet().entries.contains(opcode); }

void decodeInstruction(KernelBuilder& builder, const ptx::Statement& statement) {
  std::string_view opcode = statement.name;
  while (!isInstruction(opcode)) {
    const size_t dot = opcode.rfind('.');
    if (dot == opcode.npos) Decoder::unsupported("it has no such instruction");
    opcode = opcode.substr(0, dot);
  }
  const auto [any, floating] = instructionSet().entries.at(opcode);
  Decoder decoder(builder, statement, opcode);
  const InstructionSet::Decode decode = floating && decoder.hasFloatType() ? floating : any;
  if (!decode) Decoder::unsupported("it lacks that type");

  // A form that turns out to be unknown must not run as one that is known.
  std::vector<Instruction>& code = builder.kernel.code;
  const size_t first = code.size();
  try {
    decode(decoder);
    decoder.requireAllRead();
  } catch (const Unsupported&) {
    code.resize(first);
    throw;
  }
}

}  // namespace cutec::sim
