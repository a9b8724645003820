#include "codegen/host/lower.h"

#include <cutec/host_math.h>
#include <cutec/launch.h>
#include <cutec/scalar_bits.h>
#include <fmt/format.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/MathExtras.h>
#include "sema/ir/host_tensors.h"
#include "sema/ir/traits.h"

namespace cutec::codegen {
namespace {

using plan::Instruction;
using plan::Opcode;
using plan::Operand;

static_assert(static_cast<int>(ir::Opcode::Fma) == static_cast<int>(ScalarOp::Fma));
static_assert(ir::Launch::firstArgument ==
              plan::LaunchOperands::firstArgument(plan::LaunchOperands::HasFallback));
static_assert(ir::TensorMapOperands::dimension(1) == plan::TensorMapOperands::dimension(1));

Operand constant(DType type, uint64_t bits) { return {type, false, true, bits}; }

uint32_t intern(std::vector<std::string>& table, const std::string& text) {
  const auto position = static_cast<uint32_t>(std::ranges::find(table, text) - table.begin());
  if (position == table.size()) table.push_back(text);
  return position;
}

// Lowers one target's body of an entry. Slots count up from 0 in order of definition, so that
// bodies which begin alike give equal instructions.
class BodyLowering {
 public:
  BodyLowering(plan::Plan& plan, plan::Entry& entry, const Sources& sources)
      : plan_(plan), entry_(entry), sources_(sources) {}

  plan::Block lower(const ir::Function& function, llvm::ArrayRef<VariantBuild> variants) {
    plan::Block body = lower(*function.body, define(function.body->arguments));
    findStream(function.parameters);
    if (function.variantCount == 0) return body;
    const auto choice = std::ranges::find(body.instructions, Opcode::Return, &Instruction::opcode);
    choice->opcode = Opcode::Switch;
    for (const VariantBuild& variant : variants.slice(function.firstVariant, function.variantCount))
      choice->blocks.push_back(lowerVariant(variant, body.arguments));
    return body;
  }

 private:
  plan::Block lowerVariant(const VariantBuild& variant, llvm::ArrayRef<Operand> leaves) {
    BodyLowering inner(plan_, entry_, *variant.sources);
    inner.slotCount_ = slotCount_;
    inner.scratchBytes_ = scratchBytes_;
    const auto first = static_cast<uint32_t>(plan_.kernels.size());
    for (const ir::Function* kernel : ir::kernelsOf(variant.entry)) {
      inner.ownKernels_[kernel] = plan_.kernels.size();
      plan_.kernels.push_back(kernel->name);
    }
    if (!inner.ownKernels_.empty())
      plan_.parts.push_back({first, inner.ownKernels_.size(), variant.cubin, variant.ptx});
    for (const auto [argument, leaf] : llvm::zip_equal(variant.entry->body->arguments, leaves))
      inner.operands_[argument] = leaf;
    return inner.lower(*variant.entry->body, {});
  }

  // The images of all targets share a name's position, but a part's kernels have their own.
  uint64_t positionOf(const ir::Function& kernel) {
    if (const auto own = ownKernels_.find(&kernel); own != ownKernels_.end()) return own->second;
    for (const auto [position, name] : llvm::enumerate(plan_.kernels)) {
      const auto holdsIt = [&](const plan::Part& part) {
        return position - part.firstKernel < part.kernelCount;
      };
      if (name == kernel.name && llvm::none_of(plan_.parts, holdsIt)) return position;
    }
    plan_.kernels.push_back(kernel.name);
    return plan_.kernels.size() - 1;
  }

  void findStream(llvm::ArrayRef<ir::Parameter> parameters) {
    for (const ir::Parameter& parameter : parameters) {
      if (parameter.form == ir::Parameter::Stream) entry_.stream = use(parameter.leaves[0]);
      findStream(parameter.fields);
    }
  }

  Operand newSlot(DType type) { return {type, false, false, slotCount_++}; }

  std::vector<Operand> define(llvm::ArrayRef<ir::Value*> values) {
    std::vector<Operand> slots;
    for (const ir::Value* value : values)
      slots.push_back(operands_[value] = newSlot(value->type.element));
    return slots;
  }

  Operand use(const ir::Value* value) const {
    Operand operand =
        value->isConstant() ? constant(value->type.element, value->bits) : operands_.at(value);
    operand.isPointer = value->type.isPointer();
    return operand;
  }

  std::vector<Operand> use(llvm::ArrayRef<ir::Value*> values) const {
    std::vector<Operand> operands;
    for (const ir::Value* value : values) operands.push_back(use(value));
    return operands;
  }

  plan::Block lower(const ir::Block& source, std::vector<Operand> arguments) {
    plan::Block block{.arguments = std::move(arguments)};
    plan::Block* outer = std::exchange(block_, &block);
    for (const ir::Op* op : source.ops) lower(*op);
    block.yields = use(source.yields);
    block_ = outer;
    return block;
  }

  plan::Place place(Span span) {
    if (!span) return {};
    const SourceFile& file = sources_[span.file];
    const LineColumn position = file.position(span.begin);
    return {intern(plan_.paths, file.path()), position.line, position.column};
  }

  Operand compute(Opcode opcode, DType type, std::vector<Operand> operands, uint64_t detail = 0) {
    const Operand result = newSlot(type);
    block_->instructions.push_back({opcode, std::move(operands), {result}, detail});
    return result;
  }

  Operand scalar(ScalarOp op, DType type, std::vector<Operand> operands) {
    return compute(Opcode::Scalar, type, std::move(operands), static_cast<uint64_t>(op));
  }

  Operand convert(Operand operand, DType type) {
    if (operand.type == type) return operand;
    if (operand.isConstant) return constant(type, convertScalar(operand.type, type, operand.bits));
    return compute(Opcode::Convert, type, {operand});
  }

  void check(const ir::Op& op, Status::Code code, std::vector<Operand> operands, std::string text) {
    block_->instructions.push_back(
        {Opcode::Check, std::move(operands), {}, code, std::move(text), place(op.span)});
  }

  // The instruction with the op's own operands and results.
  Instruction& mirror(const ir::Op& op, Opcode opcode, uint64_t detail = 0) {
    Instruction instruction{opcode, use(op.operands), define(op.results), detail};
    for (const ir::Block* block : op.blocks)
      instruction.blocks.push_back(lower(*block, define(block->arguments)));
    if (!plan::isPure(opcode) && op.blocks.empty()) instruction.place = place(op.span);
    return block_->instructions.emplace_back(std::move(instruction));
  }

  void lower(const ir::Op& op) {
    switch (op.opcode) {
      case ir::Opcode::Select: mirror(op, Opcode::Select); break;
      case ir::Opcode::Cast: lowerCast(op); break;
      case ir::Opcode::Bitcast: mirror(op, Opcode::Bitcast); break;
      case ir::Opcode::Assume: alias(op, use(op.operands[0])); break;
      case ir::Opcode::StackSlot: lowerStackSlot(op); break;
      case ir::Opcode::Offset: lowerOffset(op); break;
      case ir::Opcode::Load: mirror(op, Opcode::Load); break;
      case ir::Opcode::Store: mirror(op, Opcode::Store); break;
      case ir::Opcode::If: mirror(op, Opcode::If); break;
      case ir::Opcode::For: mirror(op, Opcode::For); break;
      case ir::Opcode::While: mirror(op, Opcode::While); break;
      case ir::Opcode::Print: mirror(op, Opcode::Print).text = op.get<std::string>(); break;
      case ir::Opcode::Intrinsic: lowerIntrinsic(op); break;
      case ir::Opcode::Check:
        check(op, Status::InvalidArgument, use(op.operands), op.get<std::string>());
        break;
      case ir::Opcode::DeviceAttribute:
        mirror(op, Opcode::DeviceAttribute, op.get<int64_t>());
        break;
      case ir::Opcode::TensorMap: break;  // Each launch that passes it describes it.
      case ir::Opcode::Launch: lowerLaunch(op); break;
      default: ir::isScalarOp(op.opcode) ? lowerArithmetic(op) : refuse(op);
    }
  }

  void alias(const ir::Op& op, Operand operand) { operands_[op.results[0]] = operand; }

  // Sema keeps these out of entries.
  void refuse(const ir::Op& op) {
    check(op, Status::InvalidAccess, {constant(DType::Bool, 0)}, "only a kernel can do this");
    for (const ir::Value* result : op.results)
      operands_[result] = constant(result->type.element, 0);
  }

  void lowerArithmetic(const ir::Op& op) {
    const ScalarOp scalarOp = ir::scalarOpOf(op.opcode);
    const std::vector<Operand> operands = use(op.operands);
    const DType type = operands[0].type;
    const bool divides = scalarOp == ScalarOp::FloorDiv || scalarOp == ScalarOp::Mod ||
                         scalarOp == ScalarOp::CeilDiv;
    if (divides && isInteger(type) && op.operands[1]->facts.min <= 0 &&
        op.operands[1]->facts.max >= 0) {
      const Operand nonzero = scalar(ScalarOp::Ne, DType::Bool, {operands[1], constant(type, 0)});
      check(op, Status::ArithmeticError, {nonzero}, "integer division by zero");
    }
    if (op.overflow == ir::Overflow::Checked && isInteger(type) && ir::mayOverflow(op.opcode)) {
      const auto detail = static_cast<uint64_t>(scalarOp);
      const Operand fits = compute(Opcode::ScalarFits, DType::Bool, operands, detail);
      check(op, Status::ArithmeticError, {fits, operands[0], operands[1]},
            fmt::format("{{}} {} {{}} does not fit in {}", "+-*"[detail], info(type).name));
    }
    mirror(op, Opcode::Scalar, static_cast<uint64_t>(scalarOp));
  }

  void lowerCast(const ir::Op& op) {
    const Operand operand = use(op.operands[0]);
    const DType to = op.results[0]->type.element;
    if (op.overflow == ir::Overflow::Checked && isInteger(operand.type) && isInteger(to)) {
      const Operand fits =
          compute(Opcode::ConvertFits, DType::Bool, {operand}, static_cast<uint64_t>(to));
      check(op, Status::ArithmeticError, {fits, operand},
            fmt::format("{{}} does not fit in {}", info(to).name));
    }
    alias(op, convert(operand, to));
  }

  void lowerStackSlot(const ir::Op& op) {
    const auto& allocation = op.get<ir::Allocation>();
    const uint64_t offset = llvm::alignTo(scratchBytes_, allocation.alignment);
    scratchBytes_ = offset + allocation.bytes;
    entry_.scratchBytes = std::max(entry_.scratchBytes, scratchBytes_);
    entry_.scratchAlignment = std::max(entry_.scratchAlignment, allocation.alignment);
    mirror(op, Opcode::Allocate, offset);
  }

  void lowerOffset(const ir::Op& op) {
    constexpr DType address = DType::U64;
    const Operand bytes =
        scalar(ScalarOp::Mul, address,
               {convert(use(op.operands[1]), address), constant(address, op.get<int64_t>())});
    alias(op, scalar(ScalarOp::Add, address, {use(op.operands[0]), bytes}));
  }

  void lowerIntrinsic(const ir::Op& op) {
    const auto& intrinsic = op.get<ir::Intrinsic>();
    for (const auto& [name, opcode] : {std::pair{+ir::exposeName, Opcode::Expose},
                                       {ir::beginTraceName, Opcode::BeginTrace},
                                       {ir::endTraceName, Opcode::EndTrace},
                                       {ir::resultIntrinsic.data(), Opcode::Return}}) {
      if (intrinsic.name != name) continue;
      Instruction& instruction = mirror(op, opcode);
      if (!intrinsic.attributes.empty())
        instruction.text = std::get<std::string>(intrinsic.attributes[0].second);
      return;
    }
    const HostFunction* function = findHostFunction(intrinsic.name);
    if (!function || op.operands.size() != function->arity() || op.results.size() != 1)
      return refuse(op);
    mirror(op, Opcode::Math, function - hostFunctions);
  }

  void lowerLaunch(const ir::Op& op) {
    const auto& launch = op.get<ir::Launch>();
    const llvm::ArrayRef<ir::Value*> operands = op.operands;
    const auto arguments = operands.drop_front(ir::Launch::firstArgument);
    const size_t mapCount = launch.kernel->tensorMapCount;
    const bool hasFallback = llvm::any_of(
        operands.slice(ir::Launch::fallback, 3),
        [](const ir::Value* extent) { return !extent->isConstant() || extent->bits != 0; });
    const uint8_t flags = hasFallback ? plan::LaunchOperands::HasFallback : 0;
    Instruction& instruction = block_->instructions.emplace_back(Instruction{
        .opcode = Opcode::Launch,
        .operands = use(operands.take_front(plan::LaunchOperands::firstArgument(flags))),
        .detail = positionOf(*launch.kernel),
        .place = place(op.span),
        .flags = flags});
    llvm::append_range(instruction.operands, use(arguments.drop_front(mapCount)));
    if (mapCount != 0) instruction.blocks.emplace_back();
    for (const ir::Value* map : arguments.take_front(mapCount))
      instruction.blocks[0].instructions.push_back(
          {.opcode = Opcode::TensorMap,
           .operands = use(map->op->operands),
           .detail = static_cast<uint64_t>(map->op->get<int64_t>()),
           .place = place(map->op->span)});
    if (launch.cooperative) instruction.flags |= rt::Launch::Cooperative;
    if (launch.dependent) instruction.flags |= rt::Launch::Dependent;
  }

  plan::Plan& plan_;
  plan::Entry& entry_;
  const Sources& sources_;
  llvm::DenseMap<const ir::Value*, Operand> operands_;
  llvm::DenseMap<const ir::Function*, uint64_t> ownKernels_;  // A variant's.
  plan::Block* block_ = nullptr;
  uint64_t slotCount_ = 0;
  uint64_t scratchBytes_ = 0;
};

}  // namespace

plan::Block lowerBody(plan::Plan& plan, plan::Entry& entry, const ir::Function& function,
                      llvm::ArrayRef<VariantBuild> variants, const Sources& sources) {
  return BodyLowering(plan, entry, sources).lower(function, variants);
}

}  // namespace cutec::codegen
