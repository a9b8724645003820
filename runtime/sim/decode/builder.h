// Turns a kernel's syntax into code: it resolves names, gives out registers and memory, inlines
// calls and follows branches. Every other instruction goes to a Decoder.
#pragma once

#include <unordered_map>

#include "runtime/sim/decode/control_flow.h"
#include "runtime/sim/decode/program.h"

namespace cutec::sim {

// Thrown while decoding. The instruction then reports `unsupported` if a thread reaches it.
struct Unsupported {
  std::string reason;
};

// Null unless the operand is a number.
std::optional<uint64_t> literalBits(const ptx::Operand& operand, Type type);

struct Symbol {
  enum Kind : uint8_t { Register, Registers, Variable, Label, Labels };

  Kind kind = Register;
  // A 128-bit register is this one and the next. For a shared variable, it holds the address.
  Operand operand;
  Space space = Space::Reg;
  // A variable's address, a label's number, or how many registers from `operand` a vector has.
  uint64_t value = 0;
  const ptx::Statement* statement = nullptr;
};

class KernelBuilder {
 public:
  KernelBuilder(const Program& program, Kernel& kernel) : kernel(kernel), program_(program) {}

  void build();

  // Null if nothing declares it.
  const Symbol* find(std::string_view name);
  Operand constant(uint64_t value);
  // It holds its value until the end of the current PTX instruction.
  Operand temporary(unsigned bits);
  Operand carryFlag();
  Operand preset(uint64_t (*value)(const Warp&, unsigned));
  // A variable's address in its own state space, plus `offset`.
  Operand addressOf(const Symbol& variable, uint64_t offset);
  // Under the current instruction's guard.
  void emit(std::unique_ptr<Action> action);

  Kernel& kernel;

 private:
  struct Scope {
    std::unordered_map<std::string_view, Symbol> symbols;
    std::vector<const ptx::Variable*> ranges;
  };

  // A function that is being inlined, or the kernel itself.
  struct Frame {
    const ptx::Function* function;
    size_t firstScope;
    uint32_t returnLabel;
  };

  Operand newRegister(unsigned bits);
  uint32_t newLabel();
  uint32_t labelOf(const ptx::Operand& operand);
  const Symbol* findElement(std::string_view name);
  const Symbol* findInRanges(Scope& scope, std::string_view name);
  Symbol allocate(const ptx::Variable& variable);
  void finishSharedMemory();

  void buildScope(const ptx::Statement& scope);
  void buildInstruction(const ptx::Statement& statement);
  void setGuard(const ptx::Statement& statement);
  void buildBranch(uint32_t label);
  void buildIndexedBranch(const ptx::Statement& statement);
  void buildExit();
  void buildCall(const ptx::Statement& statement);
  void inlineCall(const ptx::Function& callee, const std::vector<ptx::Operand>& arguments);

  const Program& program_;
  Scope moduleScope_;
  std::deque<Scope> scopes_;
  std::vector<Frame> frames_;
  std::vector<Jump> jumps_;

  std::unordered_map<uint64_t, Operand> constants_;
  std::vector<Operand> temporaries_;
  size_t temporariesInUse_ = 0;
  std::optional<Operand> carryFlag_;
  uint32_t localTop_ = 0;
  uint32_t dynamicSharedAlignment_ = 1;
  std::vector<size_t> dynamicSharedPresets_;

  // Of the current instruction.
  ptx::Loc loc_;
  ptx::Arrays arrays_ = {};
  Instruction::Guard guard_ = Instruction::Always;
  Operand predicate_;
  bool started_ = false;
};

}  // namespace cutec::sim
