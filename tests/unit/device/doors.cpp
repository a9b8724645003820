#include "kernel.h"

namespace cutec::test {
namespace {

// Builds on line 9, and expects one error there.
void checkError(cutec::DiagnosticCode code, const char* text,
                const std::function<void(Kernel&)>& build) {
  Kernel k;
  k.options.target = *Target::parse("sm_80");
  k.next("second");
  k.build.span = k.line(9);
  build(k);
  const Diagnostic diagnostic = k.diagnostic();
  CAPTURE(text, diagnostic.message);
  CHECK(diagnostic.severity == Severity::Error);
  CHECK(diagnostic.code == code);
  CHECK(diagnostic.span == k.line(9));
  CHECK(has(diagnostic.message, text));
}

void checkRejected(const char* text, const std::function<void(Kernel&)>& build) {
  checkError("invalid-argument", text, build);
}

void checkWarning(Kernel& k, cutec::DiagnosticCode code) {
  const Diagnostic diagnostic = k.diagnostic();
  CAPTURE(diagnostic.message);
  CHECK(diagnostic.severity == Severity::Warning);
  CHECK(diagnostic.code == code);
  CHECK(diagnostic.span == k.function->span);
}

Values wgmma(Kernel& k, Values operands) {
  operands.insert(operands.end(), 2, k.input(DType::I64));
  return k.op({.name = "nvvm.wgmma.mma_async",
               .attributes = {{"shape", "#nvvm.shape<m = 64, n = 8, k = 16>"},
                              {"typeA", "#nvvm.wgmma_type<f16>"},
                              {"typeB", "#nvvm.wgmma_type<f16>"},
                              {"typeD", "#nvvm.wgmma_type<f32>"},
                              {"scaleD", "#nvvm.wgmma_scale_out<one>"},
                              {"scaleA", "#nvvm.wgmma_scale_in<one>"},
                              {"scaleB", "#nvvm.wgmma_scale_in<one>"},
                              {"layoutA", "#nvvm.mma_layout<row>"},
                              {"layoutB", "#nvvm.mma_layout<col>"}},
               .groups = {{4, true}, {1}, {1}}},
              operands, std::vector<Type>(4, DType::F32));
}

}  // namespace

TEST_CASE("NVVM operations take attributes, and groups of operands") {
  Kernel k;
  k.function->requiredBlock = {384, 1, 1};
  Value* shared = k.build.shared({.bytes = 1024, .alignment = 1024});
  k.op({"nvvm.setmaxregister",
        {{"regCount", int64_t{40}}, {"action", "#nvvm<action decrease>"}},
        ir::Effects::SetsRegisters});
  k.op({.name = "nvvm.barrier", .groups = {{1}, {1}}}, {k.i32(1), k.i32(128)});
  k.op("nvvm.cp.async.bulk.wait_group", {}, {}, {{"group", int64_t{2}}, {"read", true}});
  k.op("nvvm.cp.async.bulk.wait_group", {}, {}, {{"group", int64_t{3}}, {"read", false}});
  k.op({.name = "nvvm.cp.async.bulk.tensor.shared.cluster.global",
        .groups = {{1}, {1}, {2}, {1}, {0}, {1}, {0}, {0}}},
       {shared, k.pointer(64, Space::Generic), k.i32(0), k.i32(1), shared, k.input(DType::I16)});

  const Type pair(DType::F16, 2);
  Values operands;
  for (int i = 0; i < 10; ++i) operands.push_back(k.input(i < 6 ? pair : DType::F32));
  for (Value* result : k.op({.name = "nvvm.mma.sync",
                             .attributes = {{"shape", "#nvvm.shape<m = 16, n = 8, k = 16>"},
                                            {"layoutA", "#nvvm.mma_layout<row>"},
                                            {"layoutB", "#nvvm.mma_layout<col>"},
                                            {"multiplicandAPtxType", "#nvvm.mma_type<f16>"},
                                            {"multiplicandBPtxType", "#nvvm.mma_type<f16>"}},
                             .groups = {{4}, {2}, {4}}},
                            operands, std::vector<Type>(4, DType::F32)))
    k.keep(result);

  const std::string ptx = k.ptx();
  CHECK(has(ptx, "setmaxnreg.dec"));
  CHECK(has(ptx, ".minnctapersm 1"));
  CHECK(has(ptx, "1, 128;"));
  CHECK(has(ptx, "wait_group.read \t2"));
  CHECK(has(ptx, "wait_group \t3"));
  CHECK(has(ptx, "cp.async.bulk.tensor.2d"));
  CHECK(has(ptx, "multicast::cluster"));
  CHECK(has(ptx, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"));
}

TEST_CASE("a special register's known range reaches LLVM") {
  Kernel k;
  k.keep(k.build.assume(k.op("nvvm.read.ptx.sreg.ctaid.x", {}, {DType::I32})[0], {0, 6, 1}));
  CHECK(has(k.text(DeviceStage::Llvm), "range(i32 0, 7)"));
}

TEST_CASE("LLVM intrinsics may be overloaded, or give several results") {
  Kernel k;
  k.keep(k.op("llvm.ctpop", {k.input(DType::U64)}, {DType::U64})[0]);
  for (Value* result : k.op("llvm.nvvm.elect.sync", {k.i32(-1)}, {DType::I32, DType::Bool}))
    k.keep(result);
  const std::string ptx = k.ptx();
  CHECK(has(ptx, "popc.b64"));
  CHECK(has(ptx, "elect.sync"));
}

TEST_CASE("libdevice is read only when it is used") {
  Kernel k;
  k.keep(k.input(DType::F32));
  const std::string path = std::exchange(k.options.libdevicePath, "/missing/libdevice.bc");
  CHECK(has(k.ptx(), ".entry"));
  k.keep(k.op("__nv_expf", {k.input(DType::F32)}, {DType::F32})[0]);
  CHECK(k.diagnostic().code.name() == "toolchain");
  k.options.libdevicePath = path;
  CHECK(!has(k.ptx(), ".func"));
}

TEST_CASE("inline PTX takes every kind of value") {
  Kernel k;
  const Type pair(DType::BF16, 2);
  Value* shared = k.build.shared({.bytes = 4, .alignment = 4});
  for (Value* result :
       k.inlinePtx("{ not.pred $0, $4; add.bf16x2 $1, $5, $5; @$4 ld.shared.b16 $2, [$6+${7}]; "
                   "add.s16 $3, $3, $9; }",
                   "=b,=r,=h,=h,b,r,r,n,3,h",
                   {k.input(DType::Bool), k.input(pair), shared, k.i32(-2), k.input(DType::I16),
                    k.input(DType::I8)},
                   {DType::Bool, pair, DType::F16, DType::I16}))
    k.keep(result);
  const std::string ptx = k.ptx();
  CHECK(has(ptx, "not.pred %p"));
  CHECK(has(ptx, "+-2]"));
}

TEST_CASE("only pure inline PTX may be dropped or moved") {
  Kernel k;
  k.inlinePtx("mov.u32 $0, %smid;", "=r", {}, {DType::I32}, ir::Effects());
  k.inlinePtx("mov.u32 $0, %clock;", "=r", {}, {DType::I32});
  const std::string code = k.text(DeviceStage::Llvm);
  CHECK(!has(code, "smid"));
  CHECK(has(code, "sideeffect \"mov.u32 $0, %clock;\", \"=r,~{memory}\""));
  CHECK(has(code, "{ convergent nounwind }"));
}

TEST_CASE("LLVM moves memory accesses past inline PTX only as its effects allow") {
  const auto countOf = [](ir::Effects effects, const char* access) {
    Kernel k;
    Value* place = k.pointer(4);
    k.build.store(place, k.input(DType::I32));
    k.inlinePtx("pmevent 1;", "", {}, {}, effects);
    k.build.store(place, k.build.binary(Opcode::Add, k.build.load(place, DType::I32), k.i32(1)));
    return count(k.ptx(), access);
  };
  CHECK(countOf(ir::Effects::Changes, "ld.global") == 1);
  CHECK(countOf(ir::Effects::Changes | ir::Effects::ReadsGlobal, "st.global") == 2);
  CHECK(countOf(ir::Effects::WritesGlobal, "ld.global") == 2);
  CHECK(countOf(ir::Effects::Awaits, "ld.global") == 2);
  CHECK(countOf(ir::Effects::Orders, "ld.global") == 2);
}

TEST_CASE("a bad intrinsic is an error at its op") {
  checkRejected("must start with", [](Kernel& k) { k.op("arith.addi"); });
  checkRejected("not an NVVM operation", [](Kernel& k) { k.op("nvvm.barier"); });
  checkRejected("not an LLVM intrinsic", [](Kernel& k) { k.op("llvm.nvvm.nothing"); });
  checkRejected("not a libdevice function", [](Kernel& k) { k.op("__nv_nothing"); });
  checkRejected("it is (Float32) -> Float32",
                [](Kernel& k) { k.op("__nv_expf", {k.i32(1)}, {DType::F32}); });
  checkRejected("it is (Float32) -> Float32",
                [](Kernel& k) { k.op("llvm.nvvm.ex2.approx.f", {}, {DType::F32}); });
  checkRejected("no such form", [](Kernel& k) { k.op("llvm.fabs", {k.i32(1)}, {DType::I32}); });
  checkRejected("needs a constant",
                [](Kernel& k) { k.op("llvm.nvvm.cp.async.wait.group", {k.input(DType::I32)}); });
  checkRejected("(Float32) -> ()", [](Kernel& k) {
    k.op({.name = "nvvm.barrier", .groups = {{1}, {0}}}, {k.input(DType::F32)});
  });
  checkRejected("it is () -> Int32",
                [](Kernel& k) { k.op("nvvm.read.ptx.sreg.tid.x", {}, {DType::I64}); });
  checkRejected("needs a declaration", [](Kernel& k) { k.op("nvvm.mma.sync"); });
  checkRejected("requires attribute 'n'", [](Kernel& k) { k.op("nvvm.cp.async.wait.group"); });
  const auto wait = [](std::string name, ir::Attribute value) {
    return [=](Kernel& k) { k.op("nvvm.cp.async.wait.group", {}, {}, {{name, value}}); };
  };
  checkRejected("no attribute `m`; it has `n`", wait("m", int64_t{1}));
  checkRejected("bad value for `n`", wait("n", true));
  checkRejected("bad value for `n`", wait("n", "#nvvm<"));
  checkRejected("32-bit integer", wait("n", int64_t{1} << 40));
}

TEST_CASE("bad inline PTX is an error at its op") {
  const auto withFloat = [](const char* text, const char* constraints) {
    return [=](Kernel& k) { k.inlinePtx(text, constraints, {k.input(DType::F32)}); };
  };
  checkRejected("0 for the results", withFloat("", "f,f"));
  checkRejected("`z` is not a constraint", withFloat("", "z"));
  checkRejected("`=f` is not a constraint", withFloat("", "=f"));
  checkRejected("`$0` is Float32", withFloat("", "h"));
  checkRejected("must be a constant integer", withFloat("", "n"));
  checkRejected("must name a result", withFloat("", "0"));
  checkRejected("`$1` is out of range", withFloat("mov.f32 $1, $0;", "f"));
  checkRejected("`$x` names no operand", withFloat("mov.f32 $x, $0;", "f"));
}

TEST_CASE("failures of LLVM and ptxas are placed at the op that caused them") {
  checkError("codegen", "sm_80", [](Kernel& k) { k.op("nvvm.cluster.wait"); });
  checkError("codegen", "no such instruction", [](Kernel& k) {
    k.op("llvm.nvvm.elect.sync", {k.i32(-1)}, {DType::I32, DType::Bool});
  });
  checkError("codegen", "memory space", [](Kernel& k) {
    k.op("nvvm.cp.async.mbarrier.arrive", {k.pointer(8, Space::Shared)});
  });
  checkError("codegen", "frobnicate", [](Kernel& k) { k.inlinePtx("\n\nfrobnicate.b32 1;", ""); });
  checkError("codegen", "sm_90", [](Kernel& k) { k.inlinePtx("fence.proxy.async;", ""); });
}

TEST_CASE("a missing or failing ptxas is a fault of the toolchain") {
  for (const char* path : {"/missing/ptxas", "/bin/false", "/bin/true"}) {
    Kernel k;
    k.options.ptxasPath = path;
    const Diagnostic diagnostic = k.diagnostic();
    CHECK(diagnostic.code.name() == "toolchain");
    CHECK(has(diagnostic.message, path));
  }
}

TEST_CASE("a register tensor in local memory is a warning") {
  Kernel k;
  k.next("second");
  Value* slot = k.build.stackSlot({.bytes = 256, .alignment = 16});
  k.build.store(slot, k.input(Type(DType::F32, 64)));
  k.keep(k.build.load(k.build.offset(slot, k.input(DType::I32), 4), DType::F32));
  checkWarning(k, "local-memory");
}

TEST_CASE("a spill is a warning") {
  Kernel k;
  k.function->requiredBlock = {1024, 1, 1};
  k.function->minBlocksPerMultiprocessor = 2;
  Value* many = k.input(Type(DType::F32, 64));
  k.loop(k.i32(0), k.input(DType::I32), k.i32(1), {.count = 1},
         [&](Value*) { k.keep(k.build.binary(Opcode::Mul, many, k.input(many->type))); });
  checkWarning(k, "spill");
}

TEST_CASE("a serialised wgmma is a warning") {
  Kernel k;
  Values sums(4, k.input(DType::F32));
  k.op("nvvm.wgmma.fence.aligned");
  sums = wgmma(k, sums);
  sums[0] = k.build.binary(Opcode::Mul, sums[0], sums[1]);
  sums = wgmma(k, sums);
  k.op("nvvm.wgmma.commit.group.sync.aligned");
  k.op("nvvm.wgmma.wait.group.sync.aligned", {}, {}, {{"group", "0 : i64"}});
  for (Value* sum : sums) k.keep(sum);
  checkWarning(k, "serialised-wgmma");
}

}  // namespace cutec::test
