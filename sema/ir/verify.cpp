#include "sema/ir/verify.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/ir/print.h"
#include "sema/ir/traits.h"
#include "sema/ir/value_table.h"

namespace cutec::ir {
namespace {

using List = llvm::ArrayRef<Value*>;

bool sameTypes(List a, List b) { return std::ranges::equal(a, b, {}, &Value::type, &Value::type); }

unsigned totalBits(Type type) { return bitWidth(type.element) * std::max(type.lanes, 1U); }

class Verifier {
 public:
  explicit Verifier(bool isFinished) : isFinished_(isFinished) {}

  void visit(const Function& function) {
    const llvm::SaveAndRestore inside(function_, &function);
    visit(*function.body);
  }

 private:
  void require(bool holds, const char* rule) const {
    if (holds) return;
    throw FinishError{
        op_ ? op_->span : function_->span,
        fmt::format("cutec made faulty IR for `{}`, {} finishing it: in `{}`, {}", function_->name,
                    isFinished_ ? "by" : "before", op_ ? nameOf(op_->opcode) : "its body", rule)};
  }

  void define(List values, const Block& block, const Op* op) {
    for (const Value* value : values) {
      require(value->block == &block && value->op == op, "a value must know where it is defined");
      require(!std::exchange(inScope_[value], true), "a value must be defined once");
      require(!isFinished_ || function_->isKernel || !value->type.isVector(),
              "a finished entry has no vectors");
    }
  }

  void use(List values) const {
    for (const Value* value : values) {
      if (value->isConstant()) continue;
      require(inScope_.lookup(value), "a value must be defined before its use, and in scope");
      require(!isFinished_ || value->block->function == function_,
              "a finished function uses only its own values");
    }
  }

  void visit(const Block& block) {
    require(block.function == function_, "a block must know its function");
    define(block.arguments, block, nullptr);
    for (const Op* op : block.ops) {
      const llvm::SaveAndRestore current(op_, op);
      use(op->operands);
      check(*op);
      for (const Block* inner : op->blocks) visit(*inner);
      if (op->opcode == Opcode::Launch) visit(*op->get<Launch>().kernel);
      define(op->results, block, op);
    }
    use(block.yields);
    for (const Value* argument : block.arguments) inScope_[argument] = false;
    for (const Op* op : block.ops)
      for (const Value* result : op->results) inScope_[result] = false;
  }

  void counts(size_t operands, size_t results, size_t blocks = 0) const {
    require(op_->operands.size() == operands && op_->results.size() == results &&
                op_->blocks.size() == blocks,
            "the numbers of operands, results and blocks must suit the op");
  }

  template <class T>
  const T& payload() const {
    require(std::holds_alternative<T>(op_->payload), "the payload must suit the op");
    return op_->get<T>();
  }

  Type in(size_t index) const { return op_->operands[index]->type; }
  Type out() const { return op_->results[0]->type; }
  void typed(bool holds) const { require(holds, "the types must suit the op"); }

  void checkScalarOp(const Op& op) const {
    counts(isUnary(op.opcode) ? 1 : isBinary(op.opcode) ? 2 : 3, 1);
    for (const Value* operand : op.operands) typed(operand->type == in(0));
    typed(out() == (isComparison(op.opcode) ? in(0).withElement(DType::Bool) : in(0)));
    if (isBitwise(op.opcode) || op.opcode == Opcode::CeilDiv) typed(!isFloat(in(0).element));
    if (op.opcode == Opcode::Div || op.opcode == Opcode::Fma) typed(isFloat(in(0).element));
  }

  void checkConcat(const Op& op) const {
    counts(op.operands.size(), 1);
    uint32_t lanes = 0;
    for (const Value* part : op.operands) {
      typed(part->type.element == out().element);
      lanes += std::max(part->type.lanes, 1U);
    }
    typed(lanes == out().lanes);
  }

  void checkFor(const Op& op) const {
    payload<LoopHints>();
    counts(3 + op.results.size(), op.results.size(), 1);
    const Block& body = *op.blocks[0];
    typed(in(0).isScalarInteger() && in(1) == in(0) && in(2) == in(0));
    typed(sameTypes(List(op.operands).drop_front(2), body.arguments));
    typed(sameTypes(List(op.operands).drop_front(3), op.results));
    typed(sameTypes(body.yields, op.results));
  }

  void checkWhile(const Op& op) const {
    counts(op.operands.size(), op.results.size(), 2);
    const Block& test = *op.blocks[0];
    const Block& body = *op.blocks[1];
    typed(!test.yields.empty() && test.yields[0]->type == DType::Bool);
    typed(sameTypes(op.operands, test.arguments) && sameTypes(op.operands, body.yields));
    typed(sameTypes(List(test.yields).drop_front(), op.results));
    typed(sameTypes(body.arguments, op.results));
  }

  void checkLaunch(const Op& op) const {
    const Function& kernel = *payload<Launch>().kernel;
    counts(Launch::firstArgument + kernel.body->arguments.size(), 0);
    for (unsigned i = 0; i < Launch::firstArgument; ++i)
      typed(i == Launch::stream || in(i) == DType::I64);
    typed(sameTypes(List(op.operands).drop_front(Launch::firstArgument), kernel.body->arguments));
  }

  void checkPlace(const Op& op) const {
    if (!function_->isKernel) {
      require(op.opcode != Opcode::Asm && op.opcode != Opcode::Shared, "it needs a kernel");
    } else if (op.opcode != Opcode::Check && (isFinished_ || op.opcode != Opcode::TensorMap)) {
      require(!isHostOnly(op.opcode), "it needs the host");
    }
    require(op.overflow == Overflow::Wrap || mayOverflow(op.opcode) || op.opcode == Opcode::Cast,
            "it has no overflow rule");
    require(op.overflow != Overflow::Checked || !isFinished_ || !function_->isKernel,
            "a finished kernel checks no overflow");
  }

  void check(const Op& op) const {
    checkPlace(op);
    if (isScalarOp(op.opcode)) return checkScalarOp(op);
    switch (op.opcode) {
      case Opcode::Select:
        counts(3, 1);
        typed(in(0) == DType::Bool || in(0) == Type(DType::Bool, out().lanes));
        return typed(in(1) == out() && in(2) == out());
      case Opcode::Cast: counts(1, 1); return typed(in(0).lanes == out().lanes);
      case Opcode::Bitcast: counts(1, 1); return typed(totalBits(in(0)) == totalBits(out()));
      case Opcode::Assume: counts(1, 1); return typed(in(0) == out());
      case Opcode::Concat: return checkConcat(op);
      case Opcode::Splat: counts(1, 1); return typed(out().isVector() && in(0) == out().element);
      case Opcode::Extract:
        counts(2, 1);
        return typed(in(0).isVector() && in(1).isScalarInteger() && out() == in(0).element);
      case Opcode::Shuffle:
        counts(1, 1);
        for (const uint32_t lane : payload<Lanes>().lanes) typed(lane < in(0).lanes);
        return typed(out() == Type(in(0).element, payload<Lanes>().lanes.size()));
      case Opcode::StackSlot:
      case Opcode::Shared:
        payload<Allocation>();
        counts(0, 1);
        return typed(out().space ==
                     (op.opcode == Opcode::Shared ? Space::Shared : Space::Register));
      case Opcode::Offset:
        payload<int64_t>();
        counts(2, 1);
        return typed(in(0).isPointer() && in(1).isScalarInteger() && out() == in(0));
      case Opcode::Load: counts(1, 1); return typed(in(0).isPointer());
      case Opcode::Store: counts(2, 0); return typed(in(0).isPointer());
      case Opcode::If:
        counts(1, op.results.size(), 2);
        for (const Block* arm : op.blocks)
          typed(arm->arguments.empty() && sameTypes(arm->yields, op.results));
        return typed(in(0) == DType::Bool);
      case Opcode::For: return checkFor(op);
      case Opcode::While: return checkWhile(op);
      case Opcode::Check:
        payload<std::string>();
        return typed(!op.operands.empty() && in(0) == DType::Bool);
      case Opcode::Print: payload<std::string>(); return counts(op.operands.size(), 0);
      case Opcode::Intrinsic: payload<Intrinsic>(); return;
      case Opcode::Asm: payload<Asm>(); return;
      case Opcode::DeviceAttribute: payload<int64_t>(); return counts(0, 1);
      case Opcode::TensorMap: payload<int64_t>(); return counts(op.operands.size(), 1);
      case Opcode::Launch: return checkLaunch(op);
      default: require(false, "the verifier must know the op");
    }
  }

  bool isFinished_;
  const Function* function_ = nullptr;
  const Op* op_ = nullptr;
  ValueTable<bool> inScope_;
};

}  // namespace

std::optional<FinishError> verify(const Function& entry, bool isFinished) {
  try {
    Verifier(isFinished).visit(entry);
    return std::nullopt;
  } catch (FinishError& error) {
    return std::move(error);
  }
}

}  // namespace cutec::ir
