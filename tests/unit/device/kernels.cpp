#include <catch2/generators/catch_generators.hpp>
#include <thread>

#include "kernel.h"

namespace cutec::test {
namespace {

std::string copyPtx(Type type, uint64_t alignment) {
  Kernel k;
  Value* loaded = k.build.load(k.pointer(alignment), type);
  k.build.store(k.pointer(alignment), loaded);
  return k.ptx();
}

std::string loopText(DeviceStage stage, ir::LoopHints unroll,
                     const std::function<Values(Kernel&)>& makeBounds) {
  Kernel k;
  Value* out = k.pointer(4);
  const Values bounds = makeBounds(k);
  k.loop(bounds[0], bounds[1], bounds[2], unroll,
         [&](Value* index) { k.build.store(k.build.offset(out, index, 4), index); });
  return k.text(stage);
}

}  // namespace

TEST_CASE("every target has its own PTX header and cubin") {
  Kernel k;
  k.keep(k.input(DType::BF16));
  for (const Target target : Target::all()) {
    k.options.target = target;
    // The toolchain's ptxas is that of CUDA 13.0.
    const bool assembles = target.sm != 101 && target.leastPtxVersion() <= 90;
    CHECK(has(assembles ? k.ptx() : k.text(DeviceStage::Ptx), ".target " + target.name() + "\n"));
    if (!assembles) CHECK(k.diagnostic().code.name() == "toolchain");
  }
}

TEST_CASE("accesses are as wide as their alignment, and no wider than their type") {
  CHECK(count(copyPtx(Type(DType::F32, 8), 16), "ld.global") == 2);
  CHECK(count(copyPtx(Type(DType::F32, 8), 16), "st.global") == 2);
  CHECK(count(copyPtx(Type(DType::F32, 8), 8), "ld.global") == 4);
  CHECK(count(copyPtx(Type(DType::F32, 8), 4), "ld.global") == 8);
  CHECK(count(copyPtx(Type(DType::F16, 8), 16), "ld.global") == 1);
  CHECK(count(copyPtx(Type(DType::F16, 8), 4), "ld.global") == 4);
  CHECK(count(copyPtx(Type(DType::I8, 32), 16), "ld.global") == 2);
  CHECK(count(copyPtx(Type(DType::F32, 3), 16), "ld.global") == 2);
  CHECK(has(copyPtx(DType::Bool, 1), "st.global.b8"));
}

TEST_CASE("pointer parameters may alias") {
  Kernel k;
  Value* a = k.pointer(4);
  Value* b = k.pointer(4);
  k.build.store(a, k.i32(1));
  k.build.store(b, k.i32(2));
  k.keep(k.build.load(a, DType::I32));
  const std::string ptx = k.ptx();
  CHECK(has(ptx, "ld.global"));
  CHECK(!has(ptx, ".nc"));
}

TEST_CASE("parameters keep their order, size and facts") {
  Kernel k;
  const Values parameters = {k.parameter(DType::Bool), k.parameter(DType::I32, 0, 99),
                             k.parameter(DType::F64), k.pointer(16, Space::Shared)};
  for (Value* parameter : parameters) k.keep(parameter);
  const std::string ptx = k.ptx();
  CHECK(has(ptx, ".param .u8 kernel_param_0"));
  CHECK(has(ptx, ".param .u32 kernel_param_1"));
  CHECK(has(ptx, ".param .f64 kernel_param_2"));
  CHECK(has(ptx, ".param .u64 kernel_param_3"));
  CHECK(has(k.text(DeviceStage::Llvm), "range(i32 0, 100)"));
}

TEST_CASE("launch bounds reach the PTX") {
  Kernel k;
  k.function->maxBlock = {256, 1, 1};
  CHECK(has(k.ptx(), ".maxntid 256, 1, 1"));
  k.function->requiredBlock = {32, 4, 1};
  k.function->minBlocksPerMultiprocessor = 2;
  const std::string ptx = k.ptx();
  CHECK(has(ptx, ".reqntid 32, 4, 1"));
  CHECK(has(ptx, ".minnctapersm 2"));
  CHECK(!has(ptx, ".maxntid"));
}

TEST_CASE("shared memory is one dynamic array, with 32-bit addresses") {
  Kernel k;
  k.build.store(k.build.shared({.bytes = 4, .alignment = 4, .offset = 2048}), k.i32(1));
  k.op("nvvm.barrier0");
  Value* base = k.build.shared({.bytes = 1024, .alignment = 1024});
  k.keep(k.build.load(k.build.offset(base, k.parameter(DType::I64), 4), DType::F32));
  for (const Space space : {Space::Generic, Space::ClusterShared})
    k.build.store(k.build.cast(base, Type::pointer(space)), k.input(DType::I32));
  const std::string ptx = k.ptx();
  CHECK(count(ptx, ".extern .shared .align 1024") == 1);
  CHECK(count(ptx, "cutec$shared;") == 1);
  CHECK(has(ptx, "+2048]"));
  CHECK(has(ptx, "st.shared::cluster"));
}

TEST_CASE("stack slots and vector lanes stay in registers") {
  Kernel k;
  const Type halves(DType::F16, 16);
  k.loop(k.i32(0), k.parameter(DType::I32), k.i32(1), {.count = 1}, [&](Value* index) {
    Value* slot = k.build.stackSlot({.bytes = 32, .alignment = 16});
    k.build.store(slot, k.input(halves));
    k.build.store(k.build.offset(slot, k.i32(3), 2), k.input(DType::F16));
    Value* lanes = k.build.shuffle(k.build.load(slot, halves), {3, 2, 9});
    Value* joined = k.build.concat({lanes, k.build.splat(k.input(DType::F16), 5)});
    k.keep(k.build.bitcast(joined, Type(DType::I32, 4)));
    k.keep(k.build.extract(joined, index));
  });
  CHECK(has(k.text(DeviceStage::Mlir), "llvm.alloca"));
  CHECK(!has(k.ptx(), ".local"));
}

TEST_CASE("a loop is plain when its facts allow") {
  const auto mlirOf = [](const std::function<Values(Kernel&)>& makeBounds) {
    CHECK(has(loopText(DeviceStage::Cubin, {}, makeBounds), "st.global"));
    return loopText(DeviceStage::Mlir, {}, makeBounds);
  };
  const auto any = [](Kernel& k) { return k.parameter(DType::I32); };
  const std::string up = mlirOf([&](Kernel& k) { return Values{any(k), any(k), k.i32(1)}; });
  CHECK((has(up, "cmpi slt") && has(up, "overflow<nsw>")));
  const std::string down = mlirOf([&](Kernel& k) { return Values{any(k), any(k), k.i32(-1)}; });
  CHECK((has(down, "cmpi sgt") && has(down, "overflow<nsw>")));
  const std::string far = mlirOf([&](Kernel& k) { return Values{k.i32(0), any(k), k.i32(256)}; });
  CHECK((has(far, "cmpi ult") && has(far, "overflow<nuw>")));
  const std::string unknown = mlirOf([&](Kernel& k) { return Values{any(k), any(k), any(k)}; });
  CHECK((has(unknown, "usub.sat") && !has(unknown, "overflow")));
}

TEST_CASE("a loop is unrolled as asked") {
  const auto stores = [](ir::LoopHints unroll) {
    const auto bounds = [](Kernel& k) { return Values{k.i32(0), k.i32(600), k.i32(3)}; };
    return count(loopText(DeviceStage::Ptx, unroll, bounds), "st.global");
  };
  CHECK(stores({.count = 1}) == 1);
  CHECK(stores({.count = 5}) == 5);
  CHECK(stores({.full = true}) == 200);
}

TEST_CASE("branches and while loops carry values") {
  Kernel k;
  ir::Builder& b = k.build;
  Value* start = k.input(DType::F32);
  ir::Block* test = b.beginBlock();
  Value* carried = b.addArgument(test, DType::F32, {});
  test->yields = {b.binary(Opcode::Lt, carried, b.real(DType::F32, 100)), carried};
  b.endBlock();
  ir::Block* body = b.beginBlock();
  Value* state = b.addArgument(body, DType::F32, {});
  Value* condition = k.input(DType::Bool);
  ir::Block* then = b.beginBlock();
  k.keep(state);
  then->yields = {b.binary(Opcode::Mul, state, state)};
  b.endBlock();
  b.beginBlock()->yields = {state};
  ir::Block* otherwise = b.endBlock();
  body->yields = {b.ifOp(condition, then, otherwise)[0]};
  k.keep(b.whileOp({start}, test, b.endBlock())[0]);
  CHECK(has(k.text(DeviceStage::Mlir), "scf.if"));
  const std::string ptx = k.ptx();
  CHECK(has(ptx, "mul.f32"));
  CHECK(count(ptx, "st.global") == 2);
}

TEST_CASE("printf's format stays text, and its arguments are aligned") {
  Kernel k;
  std::ignore = k.build.add(Opcode::Print, {k.input(DType::I32), k.input(DType::F64)}, {},
                            std::string("\"};$0\\ %d%% %f\n"));
  const std::string ptx = k.ptx();
  CHECK(has(ptx, "{34, 125, 59, 36, 48, 92, 32, 37, 100, 37, 37, 32, 37, 102, 10"));
  CHECK(has(ptx, "+8], %"));
}

TEST_CASE("printf takes more arguments than vprintf does") {
  Kernel k;
  std::string format;
  for (int i = 0; i < 33; ++i) format += "%%%d ";
  std::ignore = k.build.add(Opcode::Print, Values(33, k.input(DType::I32)), {}, format);
  CHECK(count(k.ptx(), "call.uni") == 2);
}

TEST_CASE("line information is added only on request, and changes no instruction") {
  Kernel k("a \"quoted\" \\ é.cute");
  k.sources.add("helper.cute", "\n\n  pass\n");
  k.build.span = k.line(7);
  Value* value = k.input(DType::F32);
  k.build.span = {2, 4, 8};
  k.keep(k.op("__nv_expf", {value}, {DType::F32})[0]);
  const std::string plain = k.ptx();
  CHECK((!has(plain, ".loc") && !has(plain, ".file")));

  k.options.lineInfo = true;
  const std::string located = k.ptx();
  CHECK(has(located, ".loc\t1 7 1"));
  CHECK(has(located, ".loc\t2 3 3"));
  CHECK(has(located, "\"helper.cute\""));
  CHECK(!has(located, ", debug"));
  CHECK(count(located, ";") == count(plain, ";"));
}

TEST_CASE("large kernels are compiled apart, and make one cubin") {
  Kernel k;
  for (const char* name : {"second", "third", ""}) {
    // Each has a format, a table of libdevice's and a function that is not inlined.
    Value* x = k.op("__nv_sin", {k.input(DType::F64)}, {DType::F64})[0];
    std::ignore = k.build.add(Opcode::Print, x, {}, std::string("%f"));
    for (int i = 0; i < 300; ++i) k.build.store(k.build.shared({4, 4}), k.input(DType::I32));
    if (*name) k.next(name);
  }
  const codegen::DeviceCode code = k.compile();
  REQUIRE(code.diagnostics.empty());
  CHECK(count(code.ptx, ".version") == 1);
  CHECK(count(code.ptx, ".entry") == 3);
  CHECK(has(code.ptx, "format0$2"));
  for (const codegen::KernelResources& used : code.resources) CHECK(used.registers > 0);
}

TEST_CASE("each batch of kernels can store 256 bits") {
  Kernel k;
  k.options.target = {100, 'a'};
  for (const char* name : {"second", ""}) {
    Values lanes;
    for (int i = 0; i < 8; ++i) lanes.push_back(k.arithmetic(Opcode::Neg, {k.input(DType::F32)}));
    k.build.store(k.pointer(32), k.build.concat(lanes));
    for (int i = 0; i < 300; ++i) k.build.store(k.build.shared({4, 4}), k.input(DType::I32));
    if (*name) k.next(name);
  }
  CHECK(count(k.ptx(), ".v8.b32") == 2);
}

TEST_CASE("a scalar loop steps its addresses") {
  Kernel k;
  Value* out = k.pointer(4);
  Value* stride = k.parameter(DType::I64, 0, INT32_MAX);
  k.loop(k.i32(0), k.parameter(DType::I32), k.i32(1), {.count = 1}, [&](Value* index) {
    Value* row = k.build.binary(Opcode::Mul, k.build.cast(index, DType::I64), stride);
    k.build.store(k.build.offset(out, row, 4), index);
  });
  const std::string ptx = k.ptx();
  CHECK(!has(ptx, "mul."));
  CHECK(!has(ptx, "mad."));
}

TEST_CASE("inline PTX that updates the same registers becomes one statement") {
  Kernel k;
  const bool isObserved = GENERATE(false, true);
  const std::vector<Type> types(8, DType::I32);
  Values sums;
  for (const Type type : types) sums.push_back(k.input(type));
  for (int step = 0; step < 3; ++step) {
    Values operands = {k.i32(100 + step)};
    llvm::append_range(operands, sums);
    if (isObserved && step == 2) operands[0] = sums[1];
    const char* constraints = operands[0]->isConstant()
                                  ? "=r,=r,=r,=r,=r,=r,=r,=r,n,0,1,2,3,4,5,6,7"
                                  : "=r,=r,=r,=r,=r,=r,=r,=r,r,0,1,2,3,4,5,6,7";
    sums = k.inlinePtx("xor.b32 $0, $9, $8;", constraints, operands, types);
  }
  for (Value* sum : sums) k.keep(sum);
  const std::string ptx = k.ptx();
  CHECK(count(ptx, "begin inline asm") == (isObserved ? 2 : 1));
  CHECK(count(ptx, "xor.b32") == 3);
  CHECK(ptx.find(", 100;") < ptx.find(", 101;"));
}

TEST_CASE("output is the same on every run and thread") {
  Kernel k;
  k.options.lineInfo = GENERATE(false, true);
  k.keep(k.op("__nv_sinf", {k.input(DType::F32)}, {DType::F32})[0]);
  const codegen::DeviceCode first = k.compile();
  REQUIRE(first.diagnostics.empty());
  const ir::Function* kernel = k.function;
  codegen::DeviceCode others[2];
  {
    std::vector<std::jthread> threads;
    for (codegen::DeviceCode& other : others)
      threads.emplace_back([&] { other = codegen::compileKernels(kernel, k.sources, k.options); });
  }
  for (const codegen::DeviceCode& other : others)
    CHECK((other.ptx == first.ptx && other.cubin == first.cubin));
}

}  // namespace cutec::test
