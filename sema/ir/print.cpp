#include "sema/ir/print.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <cmath>

#include "sema/ir/builder.h"
#include "sema/ir/facts.h"

namespace cutec::ir {
namespace {

// clang-format off
constexpr const char* opcodeNames[] = {
    "add", "sub", "mul", "div", "floor_div", "mod", "ceil_div", "pow", "min", "max",
    "and", "or", "xor", "shl", "shr", "eq", "ne", "lt", "le", "neg", "not", "abs", "fma",
    "select", "cast", "bitcast", "assume", "concat", "splat", "extract", "shuffle",
    "stack_slot", "shared", "offset", "load", "store", "if", "for", "while",
    "print", "intrinsic", "asm", "check", "device_attribute", "tensor_map", "launch",
};
// clang-format on
static_assert(std::size(opcodeNames) == static_cast<size_t>(Opcode::Launch) + 1);

constexpr const char* spaceNames[] = {"", "generic", "gmem", "smem", "rmem", "dsmem"};

// Every fact and payload is printed, so equal text means equal functions.
class Printer {
 public:
  explicit Printer(llvm::raw_ostream& out) : out_(out) {}

  void function(const Function& function) {
    out_ << (function.isKernel ? "kernel " : "entry ");
    quoted(function.name);
    bound(" block=", function.requiredBlock);
    bound(" max_block=", function.maxBlock);
    unlessZero(" min_blocks=", function.minBlocksPerMultiprocessor);
    if (!function.ptxasOptions.empty()) payload(function.ptxasOptions);
    unlessZero(" dynamic_shared_at=", function.dynamicSharedOffset);
    unlessZero(" shared_bytes=", function.sharedBytes);
    unlessZero(" tensor_maps=", function.tensorMapCount);
    block(*function.body, 0);
    out_ << '\n';
  }

 private:
  void quoted(llvm::StringRef text) {
    out_ << '"';
    out_.write_escaped(text) << '"';
  }

  void unlessZero(const char* label, uint64_t number) {
    if (number) out_ << label << number;
  }

  void bound(const char* label, const std::optional<std::array<uint32_t, 3>>& extents) {
    if (extents) out_ << label << (*extents)[0] << 'x' << (*extents)[1] << 'x' << (*extents)[2];
  }

  void type(Type type) {
    if (type.isPointer()) {
      out_ << "ptr<" << spaceNames[static_cast<int>(type.space)] << '>';
      return;
    }
    out_ << info(type.element).shortName;
    unlessZero("x", type.lanes);
  }

  void use(const Value* value) {
    if (!value->isConstant()) {
      out_ << '%' << numbers_.try_emplace(value, numbers_.size()).first->second;
      return;
    }
    if (value->type == Type(DType::Bool)) {
      out_ << (value->bits ? "true" : "false");
      return;
    }
    if (!isFloat(value->type.element)) {
      out_ << fmt::to_string(Builder::integerOf(value));
    } else if (const double real = Builder::realOf(value); std::isnan(real)) {
      out_ << fmt::format("nan({:#x})", value->bits);
    } else {
      out_ << fmt::to_string(real);
    }
    out_ << ':';
    type(value->type);
  }

  void uses(llvm::ArrayRef<Value*> values) {
    llvm::interleaveComma(values, out_, [&](const Value* value) { use(value); });
  }

  void definitions(llvm::ArrayRef<Value*> values) {
    llvm::interleaveComma(values, out_, [&](const Value* value) {
      use(value);
      out_ << ": ";
      type(value->type);
      const Facts& facts = value->facts;
      if (hasRange(value->type) && Facts{facts.min, facts.max} != Facts::of(value->type)) {
        out_ << fmt::format(" [{}, {}]", facts.min, facts.max);
      }
      if (facts.divisor != 1)
        out_ << (value->type.isPointer() ? " align " : " div ") << facts.divisor;
    });
  }

  void effects(Effects all) {
    if (all == Effects::Opaque || all.isPure()) {
      out_ << (all.isPure() ? " pure" : " opaque");
      return;
    }
    llvm::ListSeparator comma;
    out_ << " <";
    for (const auto [bit, name] : llvm::enumerate(effectNames))
      if (all.any(1U << bit)) out_ << comma << name;
    out_ << '>';
  }

  void payload(std::monostate) {}
  void payload(int64_t number) { out_ << " #" << number; }
  void payload(const std::string& text) {
    out_ << ' ';
    quoted(text);
  }
  void payload(const Lanes& order) {
    out_ << " [";
    llvm::interleaveComma(order.lanes, out_);
    out_ << ']';
  }
  void payload(const Allocation& allocation) {
    constexpr const char* areas[] = {"", " dynamic", " dynamic_base"};
    out_ << areas[allocation.area] << " bytes=" << allocation.bytes;
    unlessZero(" at=", allocation.offset);
  }
  void payload(const LoopHints& unroll) {
    if (unroll.full) out_ << " unroll_full";
    unlessZero(" unroll=", unroll.count);
    unlessZero(" prefetch_stages=", unroll.prefetchStages);
  }
  void payload(const Intrinsic& intrinsic) {
    payload(intrinsic.name);
    for (const auto& [name, attribute] : intrinsic.attributes) {
      out_ << ' ' << name << '=';
      if (const auto* text = std::get_if<std::string>(&attribute)) quoted(*text);
      if (const auto* number = std::get_if<int64_t>(&attribute)) out_ << *number;
      if (const auto* flag = std::get_if<bool>(&attribute)) out_ << (*flag ? "true" : "false");
    }
    for (const Intrinsic::Group& group : intrinsic.groups)
      out_ << (group.isStruct ? " struct=" : " group=") << group.size;
    effects(intrinsic.effects);
  }
  void payload(const Asm& code) {
    payload(code.text);
    payload(code.constraints);
    effects(code.effects);
    unlessZero(" ptx=", code.ptxVersion);
  }
  void payload(const Launch& launch) {
    payload(launch.kernel->name);
    if (launch.cooperative) out_ << " cooperative";
    if (launch.dependent) out_ << " dependent";
  }

  void op(const Op& op, unsigned depth) {
    out_.indent(depth * 2);
    definitions(op.results);
    out_ << (op.results.empty() ? "" : " = ") << nameOf(op.opcode);
    if (op.overflow != Overflow::Wrap) {
      out_ << (op.overflow == Overflow::Never ? ".exact" : ".checked");
    }
    if (!op.operands.empty()) out_ << ' ';
    uses(op.operands);
    std::visit([&](const auto& data) { payload(data); }, op.payload);
    for (const Block* inner : op.blocks) block(*inner, depth);
    out_ << '\n';
  }

  void block(const Block& block, unsigned depth) {
    if (!block.arguments.empty()) {
      out_ << " (";
      definitions(block.arguments);
      out_ << ')';
    }
    out_ << " {\n";
    for (const Op* inner : block.ops) op(*inner, depth + 1);
    if (!block.yields.empty()) {
      out_.indent(depth * 2 + 2) << "yield ";
      uses(block.yields);
      out_ << '\n';
    }
    out_.indent(depth * 2) << '}';
  }

  llvm::raw_ostream& out_;
  llvm::DenseMap<const Value*, unsigned> numbers_;
};

}  // namespace

const char* nameOf(Opcode opcode) { return opcodeNames[static_cast<int>(opcode)]; }

void print(const Function& function, llvm::raw_ostream& out) { Printer(out).function(function); }

}  // namespace cutec::ir
