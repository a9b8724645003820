#include "kernel.h"

#include "sema/ir/traits.h"
namespace cutec::test {

bool applies(Opcode opcode, DType type) {
  switch (opcode) {
    case Opcode::Div:
    case Opcode::Pow:
    case Opcode::Fma: return isFloat(type);
    case Opcode::FloorDiv:
    case Opcode::CeilDiv:
    case Opcode::Shl:
    case Opcode::Shr: return isInteger(type);
    case Opcode::And:
    case Opcode::Or:
    case Opcode::Xor:
    case Opcode::Not: return !isFloat(type);
    case Opcode::Eq:
    case Opcode::Ne: return true;
    default: return type != DType::Bool;
  }
}

Kernel::Kernel(std::string path) {
  std::string statements;
  for (int i = 0; i < 20; ++i) statements += "pass\n";
  sources.add(std::move(path), statements);
  options.ptxasPath = CUTEC_TOOLCHAIN "/bin/ptxas";
  options.libdevicePath = CUTEC_TOOLCHAIN "/nvvm/libdevice/libdevice.10.bc";
  next("kernel");
}

void Kernel::next(std::string name) {
  if (function) build.endFunction();
  function = build.beginFunction(/*isKernel=*/true);
  function->name = std::move(name);
  kernels_.push_back(function);
  build.span = function->span = line(kernels_.size());
  memory_ = nullptr;
}

Value* Kernel::parameter(Type type) {
  return build.addArgument(function->body, type, ir::Facts::of(type));
}

Value* Kernel::parameter(DType type, ir::Wide min, ir::Wide max) {
  return build.addArgument(function->body, type, {min, max, 1});
}

Value* Kernel::pointer(uint64_t alignment, Space space) {
  ir::Facts facts = ir::Facts::of(Type::pointer(space));
  facts.divisor = alignment;
  return build.addArgument(function->body, Type::pointer(space), facts);
}

Value* Kernel::freshAddress() {
  if (!memory_) memory_ = pointer(16);
  return build.offset(memory_, i32(accesses_++), 64);
}

Value* Kernel::input(Type type) { return build.load(freshAddress(), type); }

void Kernel::keep(Value* value) { build.store(freshAddress(), value); }

Value* Kernel::arithmetic(Opcode opcode, const Values& operands) {
  if (opcode == Opcode::Fma) return build.fma(operands[0], operands[1], operands[2]);
  if (ir::isUnary(opcode)) return build.unary(opcode, operands[0]);
  return build.binary(opcode, operands[0], operands[1]);
}

Values Kernel::op(std::string name, const Values& operands, const std::vector<Type>& results,
                  std::vector<std::pair<std::string, ir::Attribute>> attributes) {
  return build.add(Opcode::Intrinsic, operands, results,
                   ir::Intrinsic{std::move(name), std::move(attributes)});
}

Values Kernel::op(ir::Intrinsic intrinsic, const Values& operands,
                  const std::vector<Type>& results) {
  return build.add(Opcode::Intrinsic, operands, results, std::move(intrinsic));
}

Values Kernel::inlinePtx(std::string text, std::string constraints, const Values& operands,
                         const std::vector<Type>& results, ir::Effects effects) {
  return build.add(Opcode::Asm, operands, results,
                   ir::Asm{std::move(text), std::move(constraints), effects});
}

void Kernel::loop(Value* start, Value* stop, Value* step, ir::LoopHints unroll,
                  const std::function<void(Value*)>& body) {
  ir::Block* block = build.beginBlock();
  body(build.addArgument(block, start->type, ir::Builder::indexFacts(start, stop, step)));
  std::ignore = build.forOp(start, stop, step, {}, unroll, build.endBlock());
}

codegen::DeviceCode Kernel::compile(DeviceStage stage) {
  options.lastStage = stage;
  options.verifies = true;
  return codegen::compileKernels(kernels_, sources, options);
}

std::string Kernel::text(DeviceStage stage) {
  const codegen::DeviceCode code = compile(stage);
  for (const Diagnostic& diagnostic : code.diagnostics) FAIL(diagnostic.message);
  REQUIRE(code.cubin.starts_with("\177ELF") == (stage == DeviceStage::Cubin));
  return code.mlir + code.llvm + code.ptx;
}

Diagnostic Kernel::diagnostic() {
  const codegen::DeviceCode code = compile();
  for (const Diagnostic& diagnostic : code.diagnostics) UNSCOPED_INFO(diagnostic.message);
  REQUIRE(code.diagnostics.size() == 1);
  CHECK(code.cubin.empty() == hasErrors(code.diagnostics));
  return code.diagnostics.front();
}

}  // namespace cutec::test
