// Host code in the form that both the header printer and the interpreter read. Every way in which
// it can fail is an instruction of its own.
#pragma once

#include <cutec/dtype.h>

#include <span>
#include <string>
#include <vector>

#include "runtime/plan/parameter.h"

namespace cutec::plan {

// A constant, or a slot that one result or block argument of the entry defines.
struct Operand {
  DType type = DType::Bool;
  bool isPointer = false;  // A U64 that messages show as an address.
  bool isConstant = false;
  uint64_t bits = 0;  // A constant's, or the slot's number.

  bool operator==(const Operand&) const = default;
};

// Operands are in brackets, and followed by the meaning of `detail`.
enum class Opcode : uint8_t {
  Scalar,       // (one to three), ScalarOp
  ScalarFits,   // (a, b), ScalarOp: whether an integer Add, Sub or Mul does not wrap.
  Convert,      // (a)
  ConvertFits,  // (a), DType: whether that integer type holds it.
  Bitcast,      // (a)
  Select,       // (condition, a, b)
  Math,         // (one or two), a position in `hostFunctions`
  Allocate,     // (), an offset in the entry's scratch memory: its address.

  Load,             // (pointer)
  Store,            // (pointer, value)
  If,               // These three are as in the IR.
  For,              //
  While,            //
  Print,            // (arguments…), with `text`
  Check,            // (condition, arguments…), Status::Code, with `text`
  DeviceAttribute,  // (), CUdevice_attribute
  // As in the IR, with a position in `kernels` and rt::Launch's `flags`. The kernel's tensor maps
  // are not operands, but the instructions of a block.
  Launch,
  Dispatch,    // (): runs one of its blocks, which are in the order of `images`.
  TensorMap,   // As in the IR, with no result, and rt::TensorMap::Form. Only in a Launch's block.
  Expose,      // (address, bytes or -1), with a parameter's name as `text`: see rt::Scratch.
  BeginTrace,  // (stream): the address of a buffer for events.
  EndTrace,    // (stream, buffer), with the names of the kernel and its events as `text`.
  // (index) or (index, fallback): runs that block, which is a variant of a family. If that fails
  // before it has launched anything, it runs the fallback.
  Switch,
  Return,  // (leaves…): sets the entry's result.
};

constexpr bool isPure(Opcode opcode) {
  using enum Opcode;
  return opcode == Scalar || opcode == ScalarFits || opcode == Convert || opcode == ConvertFits ||
         opcode == Bitcast || opcode == Select || opcode == Math || opcode == Allocate;
}
constexpr bool usesScratch(Opcode opcode) {
  return opcode == Opcode::Allocate || opcode == Opcode::Load || opcode == Opcode::Store ||
         opcode == Opcode::Expose;
}
constexpr bool usesDevice(Opcode opcode) {
  using enum Opcode;
  return opcode == DeviceAttribute || opcode == Launch || opcode == Dispatch || opcode == TensorMap;
}

// Positions among a Launch's operands. Only one with the flag HasFallback has a fallback cluster.
struct LaunchOperands {
  static constexpr size_t grid = 0, block = 3, cluster = 6, sharedBytes = 9, stream = 10,
                          fallback = 11;
  static constexpr uint8_t HasFallback = 4;
  static constexpr size_t firstArgument(uint8_t flags) {
    return fallback + (flags & HasFallback ? 3 : 0);
  }
};

// Positions among a TensorMap's operands. Each dimension has an extent, a stride and a box's
// extent. Unless the form is Plain, as many operands again follow: rt::TensorMap::Options.
struct TensorMapOperands {
  static constexpr size_t address = 0, format = 1, swizzle = 2;
  static constexpr size_t dimension(size_t index) { return 3 + 3 * index; }
  static constexpr size_t rank(size_t operandCount) { return operandCount / 3 - 1; }
};

struct Instruction;

// An instruction in short, for the interpreter. Most of an entry tests its arguments' extents and
// strides, and in this form those steps fit in a few lines of the processor's cache.
struct Step {
  enum Kind : uint8_t { Other, Equal, Unequal, Less, AtMost, And, Or, ToInt32, Check };
  Kind kind = Other;
  uint32_t result = 0, left = 0, right = 0;  // Slots.

  bool operator==(const Step&) const = default;
};

struct Block {
  std::vector<Operand> arguments;
  std::vector<Instruction> instructions;
  std::vector<Operand> yields;
  std::vector<Step> steps;  // From `addSteps`, and not stored: one for each instruction.

  bool operator==(const Block&) const;
};

struct Place {
  uint32_t path = 0;  // A position in `paths`.
  uint32_t line = 0;
  uint32_t column = 0;

  bool operator==(const Place&) const = default;
};

struct Instruction {
  Opcode opcode = Opcode::Scalar;
  std::vector<Operand> operands;
  std::vector<Operand> results;
  uint64_t detail = 0;
  std::string text;
  Place place;
  uint8_t flags = 0;
  std::vector<Block> blocks;

  bool operator==(const Instruction&) const = default;
};

inline bool Block::operator==(const Block&) const = default;

// How many of a TensorMap's operands come before its options.
inline size_t plainOperandCount(const Instruction& map) {
  return map.operands.size() >> (map.detail != 0);
}

inline std::span<const Instruction> tensorMapsOf(const Instruction& launch) {
  if (launch.blocks.empty()) return {};
  return launch.blocks[0].instructions;
}

struct Entry {
  std::string name;
  Block body;  // Its arguments are the leaves of the parameters.
  Operand stream;
  uint64_t slotCount = 0;
  uint64_t scratchBytes = 0;
  uint64_t scratchAlignment = 1;
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;  // At most one, of Scalars and Structs.
  std::string documentation;
  std::vector<uint64_t> constants;  // Those of the steps, which take the slots from `slotCount`.
};

struct Image {
  uint32_t sm = 0;
  uint8_t suffix = 0;
  std::string cubin;
  std::string ptx;
};

// As rt::Part.
struct Part {
  uint32_t firstKernel = 0;
  uint32_t kernelCount = 0;
  std::string cubin;
  std::string ptx;
};

struct Plan {
  std::vector<Entry> entries;
  std::vector<Image> images;
  std::vector<std::string> kernels;
  std::vector<std::string> paths{""};
  std::vector<Part> parts;
};

}  // namespace cutec::plan
