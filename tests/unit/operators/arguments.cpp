#include <algorithm>

#include "runtime/operators/options.h"
#include "support.h"

namespace cutec::ops::test {
namespace {

using Shape = std::vector<int64_t>;

TEST_CASE("options follow the environment, strictly") {
  const Variable own("CUTLASS_OPERATORS_USE_TVM_FFI", nullptr);
  const Variable dsl("CUTE_DSL_ENABLE_TVM_FFI", nullptr);
  for (const bool installed : {false, true}) {
    GlobalOptions options;
    succeeds(options.initialize(installed));
    CHECK(options.useTvmFfi() == installed);
    CHECK(options.warning().empty() == installed);
  }
  GlobalOptions options;
  for (const char* word : {"1", "TRUE", "Yes", "on"}) {
    own.set(word);
    fails(options.initialize(false), "pip install apache-tvm-ffi", MissingPackage);
    succeeds(options.initialize(true));
    CHECK(options.useTvmFfi());
  }
  for (const char* word : {"0", "False", "NO", "off"}) {
    own.set(word);
    succeeds(options.initialize(false));
    CHECK((!options.useTvmFfi() && options.warning().empty()));
  }
  dsl.set("1");
  fails(options.initialize(true), "conflicts with CUTE_DSL_ENABLE_TVM_FFI");
  dsl.set("");
  fails(options.initialize(true), "CUTE_DSL_ENABLE_TVM_FFI=''");
  own.set("ture");
  fails(options.initialize(true), "CUTLASS_OPERATORS_USE_TVM_FFI='ture'");
}

TEST_CASE("options are read once, and setters win") {
  const Variable own("CUTLASS_OPERATORS_USE_TVM_FFI", "bad");
  const Variable dsl("CUTE_DSL_ENABLE_TVM_FFI", nullptr);
  GlobalOptions *first = nullptr, *second = nullptr;
  fails(GlobalOptions::instance(true, first), "'bad'");
  own.set("0");
  succeeds(GlobalOptions::instance(true, first));
  const GlobalOptions::Snapshot saved = first->save();
  succeeds(first->setUseTvmFfi(true));
  succeeds(GlobalOptions::instance(true, second));
  CHECK((first == second && second->useTvmFfi()));
  succeeds(first->restore(saved));
  CHECK(!second->useTvmFfi());
  fails(GlobalOptions().setUseTvmFfi(true), "not installed", MissingPackage);
}

TEST_CASE("targets") {
  CHECK(toString(target("sm_90a")) == "90a");
  TargetSm parsed;
  for (const char* text : {"", "a", "90x", "-1", "80a", "90f"})
    fails(TargetSm::parse(text, parsed), "nvalid");
  CHECK(target("80").isPortableTo(target("90a")));
  CHECK(target("100a").isPortableTo(target("100")));
  CHECK(target("100f").isPortableTo(target("103")));
  CHECK(!target("100f").isPortableTo(target("120")));
  CHECK(!target("90a").isPortableTo(target("100a")));
}

TEST_CASE("numeric types have our names, PyTorch's and NumPy's") {
  DType type{};
  for (const char* name : {"BFloat16", "torch.bfloat16", "bfloat16"}) {
    type = DType::Bool;
    succeeds(parseNumeric(name, type));
    CHECK(type == DType::BF16);
  }
  fails(parseNumeric("torch.complex64", type), "'torch.complex64'");
}

TEST_CASE("DLPack tensors") {
  int64_t shape[] = {8, 16}, strides[] = {1, 8};
  DLTensor source{shape, {kDLCUDA, 0}, 2, {kDLFloat4_e2m1fn, 4, 2}, shape, nullptr, 32};
  TensorWrapper tensor;
  succeeds(TensorWrapper::fromDLPack(source, tensor));
  CHECK(toString(tensor) == "(8, 32)");
  CHECK((tensor.strides[0] == 32 && tensor.strides[1] == 1 && tensor.dtype == DType::F4E2M1FN));
  CHECK(tensor.address == reinterpret_cast<uint64_t>(shape) + 32);
  source.strides = strides;
  source.data = nullptr;
  succeeds(TensorWrapper::fromDLPack(source, tensor));
  CHECK(toString(tensor) == "(16, 16)");
  CHECK((tensor.strides[0] == 1 && tensor.strides[1] == 16 && !tensor.hasData));
  strides[0] = 2;
  fails(TensorWrapper::fromDLPack(source, tensor), "stride 1");
  source.dtype = {kDLComplex, 64, 1};
  fails(TensorWrapper::fromDLPack(source, tensor), "complex64");
  fails(TensorWrapper::make(0, DType::F16, Shape{-1}, {}, tensor), "negative");
  fails(TensorWrapper::make(0, DType::F16, Shape(7, 1), {}, tensor), "rank 7");
  fails(TensorWrapper::make(0, DType::F16, Shape(3, 1L << 30), {}, tensor), "too large");
}

TEST_CASE("scale counts") {
  using enum ScaleSwizzleMode;
  int64_t count = 0;
  succeeds(numelScale(Shape{2, 130, 70}, Blockwise1x32, SwizzleNone, count));
  CHECK(count == 2 * 130 * 3);
  succeeds(numelScale(Shape{130, 70}, Blockwise1x16, Swizzle32x4x4, count));
  CHECK(count == 256 * 8);
  fails(numelScale(Shape{70}, Blockwise1x16, SwizzleNone, count), "rank 2 or 3");
  fails(numelScale(Shape{1, 70}, Blockwise1x16, ScaleSwizzleMode{7}, count), "swizzle");
  ScaleMode mode;
  for (const Shape& same : {Shape{16}, Shape{1, 16}, Shape{1, 1, 1, 16}}) {
    succeeds(ScaleMode::make(same, mode));
    CHECK((mode == Blockwise1x16 && mode.numel() == 16));
  }
  fails(ScaleMode::make(Shape{1, 0}, mode), "positive");
}

TEST_CASE("a GEMM's shapes must agree") {
  const auto gemm = [](const Shape& a, const Shape& b, const Shape& out) {
    return GemmArguments(fake(a), fake(b), fake(out));
  };
  CHECK(gemm({2, 3}, {3, 5}, {2, 5}).problemSize() == GemmProblemSize{2, 5, 3, 1});
  CHECK(gemm({7, 2, 3}, {7, 3, 5}, {7, 2, 5}).problemSize() == GemmProblemSize{2, 5, 3, 7});
  fails(gemm({3}, {3, 5}, {1, 5}).validate(),
        "rank 2 or 3, but A is (3,), B is (3, 5) and out is (1, 5)");
  fails(gemm({2, 3}, {4, 5}, {2, 5}).validate(), "K dimension");
  fails(gemm({2, 3}, {3, 5}, {1, 5}).validate(), "M dimension");
  fails(gemm({2, 3}, {3, 5}, {2, 6}).validate(), "N dimension");
  fails(gemm({1, 2, 3}, {3, 5}, {1, 2, 5}).validate(), "same rank");
  fails(gemm({2, 2, 3}, {2, 3, 5}, {3, 2, 5}).validate(), "batch");
}

// Why the first built-in operator of this kind refuses.
Status verdict(const RuntimeArguments& args, std::string_view prefix = "sm90_gemm") {
  for (const auto& each : allOperators())
    if (each->metadata().name.starts_with(prefix)) return each->supports(args);
  return refuse("no such operator");
}

TEST_CASE("operators say why they refuse operands") {
  const auto with = [](Operand GemmArguments::* which, const Operand& operand) {
    GemmArguments args = fakeGemm();
    args.*which = operand;
    return verdict(args);
  };
  succeeds(verdict(fakeGemm()));
  fails(verdict(RuntimeArguments()), "takes GemmArguments");
  fails(verdict(fakeGemm(128, 64, 33)), "16 bytes");
  fails(verdict(fakeGemm(1L << 31, 64, 32)), "2^31");
  fails(with(&GemmArguments::A, fake({128, 32}, DType::F16, {64, 2})), "stride 1");
  fails(with(&GemmArguments::A, fake({128, 32}, DType::F16, {-32, 1})), "negative");
  fails(with(&GemmArguments::out, fake({128, 64}, DType::F16, {32, 1})), "overlap");
  TensorWrapper frozen = fake({128, 64});
  frozen.readOnly = true;
  fails(with(&GemmArguments::out, frozen), "read-only");
}

TEST_CASE("scales are contiguous, and as many as their mode needs") {
  const auto scaled = [](const Shape& shape, const TensorWrapper& factors) {
    return ScaledOperand(fake(shape, DType::F8E4M3FN), factors, Blockwise1x32,
                         ScaleSwizzleMode::Swizzle32x4x4);
  };
  const TensorWrapper right = fake({128, 4}, DType::F8E8M0FNU, {1, 128});
  GemmArguments args = fakeGemm();
  args.A = scaled({128, 32}, right);
  args.B = fake({32, 64}, DType::F8E4M3FN);
  fails(verdict(args), "both be scaled");
  args.B = scaled({32, 64}, fake({500}, DType::F8E8M0FNU));
  fails(verdict(args), "must have 512 elements, but has 500");
  args.B = scaled({32, 64}, fake({512}, DType::F8E8M0FNU, {2}));
  fails(verdict(args), "contiguous");
  args.B = scaled({32, 64}, right);
  fails(verdict(args), "sm100");
}

TEST_CASE("grouped arguments") {
  GroupedGemmArguments args(fake({1, 100, 32}), fake({3, 32, 64}), fake({100, 64}), DType::F32,
                            fake({3}, DType::I32));
  CHECK(args.problemSize() == GemmProblemSize{100, 64, 32, 3});
  CHECK(!getOperators(args, target("90")).empty());
  args.offsets = fake({2}, DType::I32);
  CHECK(getOperators(args, target("90")).empty());
  fails(verdict(args, "sm90_grouped"), "3 groups, but has 2");
  args.offsets = fake({3}, DType::I64);
  fails(verdict(args, "sm90_grouped"), "Int32");
  args.B = fake({32, 64});
  fails(args.validate(), "a matrix for each group");
}

struct Counter : Operator {
  Counter() : Operator({.name = "counter", .supportedTargets = {target("90a")}}) {}
  size_t workspaceSize(const RuntimeArguments&) const override { return 8; }
  Status supportsOperands(const RuntimeArguments&) const override { return operands; }
  Status compileSupported(const RuntimeArguments&, TargetSm, Artifact& artifact) const override {
    artifact = std::make_shared<CompiledArtifact>();
    ++compiles;
    return {};
  }
  Status launch(const RuntimeArguments&, const RunOptions&) const override {
    ++launches;
    return {};
  }

  Status operands;
  mutable int compiles = 0, launches = 0;
};

TEST_CASE("supports checks the target, operands, design and epilogue in turn") {
  Counter counter;
  counter.operands = refuse("not these operands");
  RuntimeArguments args;
  args.performance = std::make_shared<PerformanceControls>();
  args.epilogue.emplace();
  fails(counter.supports(args, target("80")), "target 80. Supported targets: 90a");
  fails(counter.supports(args, target("90")), "not these operands");
  counter.operands = {};
  fails(counter.supports(args), "design metadata is absent but argument is provided");
  args.performance = nullptr;
  fails(counter.supports(args), "epilogue metadata is absent but argument is provided");
  args.epilogue.reset();
  succeeds(counter.supports(args));
}

TEST_CASE("a search gives what asking each operator would, whatever was searched for before") {
  const auto check = [](const GemmArguments& args, TargetSm sm) {
    Operators expected = allOperators();
    std::erase_if(expected, [&](const auto& each) { return !each->supports(args, sm); });
    std::ranges::stable_sort(expected, {}, [&](const auto& each) { return each->cost(args, sm); });
    for (int round = 0; round < 2; ++round) CHECK(getOperators(args, sm) == expected);
  };
  for (const int64_t m : {8, 2048})
    for (const DType type : {DType::F16, DType::F32})
      for (const char* sm : {"80", "90a", "100a"})
        check({fake({m, 512}, type), fake({512, 1024}, type), fake({m, 1024})}, target(sm));

  const auto best = getOperators(fakeGemm(), target("90a")).at(0);
  unregisterOperator(best->metadata().name);
  CHECK(getOperators(fakeGemm(), target("90a")).at(0) != best);
  succeeds(registerOperator(best));
  CHECK(getOperators(fakeGemm(), target("90a")).at(0) == best);
}

TEST_CASE("a user's operator is found, compiled and run") {
  simulate(90);
  const auto counter = std::make_shared<Counter>();
  const GemmArguments args = fakeGemm();
  succeeds(registerOperator(counter));
  fails(registerOperator(counter), "already registered");
  CHECK(getOperators(args)[0] == counter);
  CHECK(getOperators(args, target("80"))[0] != counter);
  unregisterOperator("counter");
  CHECK(getOperators(args)[0] != counter);

  fails(counter->run(args), "workspace of 8 bytes");
  RunOptions options{.workspace = {256, 8}};
  succeeds(counter->run(args, options));
  Artifact artifact;
  succeeds(counter->compile(args, {}, artifact));
  options.artifact = artifact.get();
  counter->operands = refuse("no");
  fails(counter->run(args, options), "does not support the provided arguments: no");
  options.assumeSupportedArgs = true;
  succeeds(counter->run(args, options));
  CHECK((counter->compiles == 2 && counter->launches == 2));
}

}  // namespace
}  // namespace cutec::ops::test
