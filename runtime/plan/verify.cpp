#include "runtime/plan/verify.h"

#include <cutec/host_math.h>
#include <cutec/scalar_bits.h>
#include <cutec/status.h>
#include <cutec/tensor_map.h>

#include <algorithm>

namespace cutec::plan {
namespace {

bool isType(uint64_t type) { return type < std::size(dtypeInfos); }

bool hasShape(const Block& block, size_t arguments, size_t yields) {
  return block.arguments.size() == arguments && block.yields.size() == yields;
}

bool canHaveDefault(const Parameter& parameter) {
  if (parameter.form == Parameter::Struct)
    return std::ranges::all_of(parameter.fields, canHaveDefault);
  return parameter.form == Parameter::Scalar || parameter.form == Parameter::Stream ||
         parameter.traits.optional;
}

bool isValidParameter(const Parameter& parameter) {
  const auto isElement = [](DType type) { return isType(static_cast<uint64_t>(type)); };
  const auto fitsRank = [&](const auto& modes) {
    return modes.empty() || modes.size() == parameter.rank;
  };
  const ParameterTraits& traits = parameter.traits;
  if (!parameter.defaults.empty() &&
      (!canHaveDefault(parameter) || leafCount({&parameter, 1}) != parameter.defaults.size()))
    return false;
  if (parameter.form != Parameter::Tensor && (parameter.rank != 0 || !traits.elements.empty()))
    return false;
  if (parameter.form == Parameter::Struct ? traits.optional : !parameter.fields.empty())
    return false;
  return parameter.form <= Parameter::Struct && isElement(parameter.element) &&
         std::ranges::all_of(traits.elements, isElement) && fitsRank(traits.shape) &&
         fitsRank(traits.strides) && fitsRank(parameter.strideOrder) &&
         std::ranges::all_of(parameter.strideOrder,
                             [&](uint32_t mode) { return mode < parameter.rank; }) &&
         std::ranges::all_of(parameter.fields, isValidParameter);
}

class Verifier {
 public:
  Verifier(const Plan& plan, const Entry& entry) : plan_(plan), entry_(entry) {}

  bool verify() {
    constexpr uint64_t maxScratch = uint64_t{1} << 62;
    return isValid(entry_.body) && isValid(entry_.stream) && entry_.slotCount <= definitions_ &&
           entry_.scratchBytes < maxScratch && entry_.scratchAlignment - 1 < maxScratch &&
           std::ranges::all_of(entry_.parameters, isValidParameter) &&
           std::ranges::all_of(entry_.results, isValidParameter);
  }

 private:
  bool isValid(const Operand& operand) const {
    return isType(static_cast<uint64_t>(operand.type)) &&
           (operand.isConstant || operand.bits < entry_.slotCount);
  }

  bool areValid(const std::vector<Operand>& operands) const {
    return std::ranges::all_of(operands, [&](const Operand& x) { return isValid(x); });
  }

  bool areSlots(const std::vector<Operand>& operands) {
    definitions_ += operands.size();
    return areValid(operands) && std::ranges::none_of(operands, &Operand::isConstant);
  }

  bool isValid(const Block& block, bool holdsMaps = false) {
    return areSlots(block.arguments) && areValid(block.yields) &&
           std::ranges::all_of(block.instructions, [&](const Instruction& x) {
             return (x.opcode == Opcode::TensorMap) == holdsMaps && isValid(x);
           });
  }

  bool isValid(const Instruction& instruction) {
    return areValid(instruction.operands) && areSlots(instruction.results) &&
           instruction.place.path < plan_.paths.size() && fitsOpcode(instruction) &&
           std::ranges::all_of(
               instruction.blocks,
               [&](const Block& x) { return isValid(x, instruction.opcode == Opcode::Launch); });
  }

  bool fitsOpcode(const Instruction& instruction) const {
    const size_t operands = instruction.operands.size();
    const size_t results = instruction.results.size();
    const uint64_t detail = instruction.detail;
    const std::vector<Block>& blocks = instruction.blocks;
    if (isPure(instruction.opcode) && results != 1) return false;
    switch (instruction.opcode) {
      case Opcode::Scalar:
        return operands >= 1 && operands <= 3 && detail <= static_cast<uint64_t>(ScalarOp::Fma);
      case Opcode::ScalarFits:
        return operands == 2 && detail <= static_cast<uint64_t>(ScalarOp::Mul);
      case Opcode::Convert:
      case Opcode::Bitcast: return operands == 1;
      case Opcode::ConvertFits: return operands == 1 && isType(detail);
      case Opcode::Select: return operands == 3;
      case Opcode::Math:
        return detail < std::size(hostFunctions) && operands == hostFunctions[detail].arity();
      case Opcode::Allocate:
      case Opcode::Print: return true;
      case Opcode::BeginTrace:
      case Opcode::Load: return operands == 1 && results == 1;
      case Opcode::Expose:
      case Opcode::EndTrace:
      case Opcode::Store: return operands == 2;
      case Opcode::If:
        return operands == 1 && blocks.size() == 2 && hasShape(blocks[0], 0, results) &&
               hasShape(blocks[1], 0, results);
      case Opcode::For:
        return operands == 3 + results && blocks.size() == 1 &&
               hasShape(blocks[0], 1 + results, results);
      case Opcode::While:
        return blocks.size() == 2 && hasShape(blocks[0], operands, 1 + results) &&
               hasShape(blocks[1], results, operands);
      case Opcode::Check:
        return operands >= 1 && detail != Status::Ok && detail <= Status::InvalidAccess;
      case Opcode::DeviceAttribute: return results == 1;
      case Opcode::Launch:
        return operands >= LaunchOperands::firstArgument(instruction.flags) &&
               detail < plan_.kernels.size() &&
               tensorMapsOf(instruction).size() <= rt::TensorMap::maxCount;
      case Opcode::Dispatch: return blocks.size() == plan_.images.size();
      case Opcode::Switch: return operands == 1 || operands == 2;
      case Opcode::Return: return operands == leafCount(entry_.results);
      case Opcode::TensorMap:
        return detail <= rt::TensorMap::Wide128 &&
               plainOperandCount(instruction) >= TensorMapOperands::dimension(1) &&
               plainOperandCount(instruction) <=
                   TensorMapOperands::dimension(rt::TensorMap::maxRank);
    }
    return false;
  }

  const Plan& plan_;
  const Entry& entry_;
  uint64_t definitions_ = 0;
};

}  // namespace

bool isWellFormed(const Plan& plan) {
  return !plan.images.empty() && std::ranges::all_of(plan.entries, [&](const Entry& entry) {
    return Verifier(plan, entry).verify();
  });
}

}  // namespace cutec::plan
