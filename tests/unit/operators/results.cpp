// Operators run in the simulator, on small integers, so that every result is exact.
#include <cutec/device.h>
#include <cutec/scalar_bits.h>

#include <catch2/generators/catch_generators.hpp>
#include <cstring>
#include <functional>
#include <random>

#include "runtime/sim/simulator.h"
#include "support.h"

namespace cutec::ops::test {
namespace {

// An (L, rows, columns) tensor on the device, whose pitch is a multiple of 16 elements.
class Array {
 public:
  Array(DType dtype, int64_t batches, int64_t rows, int64_t columns, bool rowMajor = true) {
    const int64_t pitch = ((rowMajor ? columns : rows) + 15) / 16 * 16;
    const int64_t step = pitch * (rowMajor ? rows : columns);
    tensor =
        fake({batches, rows, columns}, dtype, {step, rowMajor ? pitch : 1, rowMajor ? 1 : pitch});
    tensor.hasData = true;
    values_.resize(batches * step);
    succeeds(Device(driver).allocate(values_.size() * byteWidth(dtype), tensor.address));
    static std::mt19937 random(1);
    fill([] { return static_cast<double>(random() % 5) - 2; });
  }

  void fill(const std::function<double()>& next) {
    const size_t width = byteWidth(tensor.dtype);
    std::string bytes;
    bool isHalfFull = false;
    for (double& value : values_) {
      value = next();
      const uint64_t bits =
          convertScalar(DType::F32, tensor.dtype, toBits(static_cast<float>(value)));
      if (isHalfFull) {
        bytes.back() = static_cast<char>(bytes.back() | bits << 4);
      } else {
        bytes.append(reinterpret_cast<const char*>(&bits), width);
      }
      isHalfFull = elementBits(tensor.dtype) == 4 && !isHalfFull;
    }
    succeeds(Device(driver).upload(tensor.address, bytes.data(), bytes.size()));
  }

  // What it was filled with. A mode of one element is broadcast.
  double operator()(int64_t l, int64_t i, int64_t j) const { return values_[offset(l, i, j)]; }

  void expect(const std::function<double(int64_t, int64_t, int64_t)>& wanted) const {
    const size_t width = byteWidth(tensor.dtype);
    std::string bytes(values_.size() * width, 0);
    succeeds(Device(driver).download(bytes.data(), tensor.address, bytes.size()));
    int wrong = 0;
    for (int64_t at = 0; at < tensor.numel(); ++at) {
      const int64_t row = at / tensor.shape[2], j = at % tensor.shape[2];
      const int64_t l = row / tensor.shape[1], i = row % tensor.shape[1];
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes[offset(l, i, j) * width], width);
      wrong += fromBits<float>(convertScalar(tensor.dtype, DType::F32, bits)) != wanted(l, i, j);
    }
    CHECK(wrong == 0);
  }

  TensorWrapper tensor;

 private:
  int64_t offset(int64_t l, int64_t i, int64_t j) const {
    const auto &shape = tensor.shape, &strides = tensor.strides;
    return l % shape[0] * strides[0] + i % shape[1] * strides[1] + j % shape[2] * strides[2];
  }

  std::vector<double> values_;
};

struct Gemm {
  Gemm(DType type, GemmProblemSize size, bool aRowMajor = true, bool bRowMajor = false)
      : a(type, size.L, size.M, size.K, aRowMajor),
        b(type, size.L, size.K, size.N, bRowMajor),
        out(DType::F32, size.L, size.M, size.N),
        args(a.tensor, b.tensor, out.tensor) {}

  double product(int64_t l, int64_t i, int64_t j) const {
    double sum = 0;
    for (int64_t k = 0; k < a.tensor.shape[2]; ++k) sum += a(l, i, k) * b(l, k, j);
    return sum;
  }
  void check() const { out.expect(std::bind_front(&Gemm::product, this)); }

  Array a, b, out;
  GemmArguments args;
};

std::shared_ptr<const Operator> best(const RuntimeArguments& args) {
  const Operators found = getOperators(args);
  REQUIRE(!found.empty());
  return found[0];
}

TEST_CASE_METHOD(Sandbox, "the best operator multiplies") {
  const auto multiply = [](unsigned sm, const Gemm& gemm) {
    CAPTURE(sm);
    simulate(sm);
    succeeds(best(gemm.args)->run(gemm.args));
    gemm.check();
  };
  multiply(80, Gemm(DType::F32, {70, 33, 21, 2}));
  multiply(90, Gemm(DType::BF16, {70, 33, 75, 2}, false, true));
  multiply(90, Gemm(DType::F8E4M3FN, {1, 1, 130}));
  multiply(100, Gemm(DType::F16, {133, 33, 75, 2}));
  multiply(100, Gemm(DType::F32, {9, 140, 41}, false, true));
  multiply(100, Gemm(DType::F8E5M2, {70, 33, 130}, false, true));
  multiply(100, Gemm(DType::F16, {130, 33, 75}));
}

TEST_CASE_METHOD(Sandbox, "an artifact that is compiled ahead serves every size") {
  const GemmArguments ahead(fake({64, 64}), fake({64, 64}), fake({64, 64}, DType::F32));
  const auto chosen = best(ahead);
  Artifact artifact, again;
  succeeds(chosen->compile(ahead, target("90"), artifact));
  compiler.set("/nonexistent/cutec");
  succeeds(chosen->compile(ahead, {}, again));
  CHECK(again == artifact);

  const RunOptions options{.artifact = artifact.get()};
  for (const GemmProblemSize size :
       {GemmProblemSize{65, 9, 70, 3}, {1, 1, 1}, {0, 8, 8}, {8, 0, 8}}) {
    const Gemm gemm(DType::F16, size, true, true);
    succeeds(chosen->run(gemm.args, options));
    gemm.check();
  }
  const Gemm repeated(DType::F16, {9, 8, 16}, true, true);
  PreparedRun prepared;
  fails(chosen->prepare(ahead, options, prepared), "A has no data");
  succeeds(chosen->prepare(repeated.args, {}, prepared));
  succeeds(prepared());
  succeeds(prepared());
  repeated.check();
  fails(chosen->run(ahead, options), "A has no data");
  fails(chosen->run(Gemm(DType::BF16, {8, 8, 8}, true, true).args, options), "A differs");
  fails(chosen->run(Gemm(DType::F16, {8, 8, 8}).args, options), "B differs");
  fails(getOperators(ahead)[1]->run(ahead, options), "another operator");
}

TEST_CASE_METHOD(Sandbox, "a run is on its stream, and a GPU refuses host memory") {
  static Driver watched;
  static CUstream launchedOn = nullptr;
  watched = sim::driver();
  watched.launchKernelEx = [](const CUlaunchConfig* config, CUfunction, void**, void**) {
    launchedOn = config->hStream;
    return CUDA_SUCCESS;
  };
  setDriver([]() -> const Driver& { return watched; });
  Gemm gemm(DType::F16, {8, 8, 8});
  succeeds(best(gemm.args)->run(gemm.args, {.stream = CU_STREAM_PER_THREAD}));
  CHECK(launchedOn == CU_STREAM_PER_THREAD);
  watched.simulated = false;
  gemm.args.B.tensor.onDevice = false;
  fails(best(gemm.args)->run(gemm.args), "B is not in CUDA memory");
  simulate(90);
}

TEST_CASE_METHOD(Sandbox, "scales multiply their blocks") {
  simulate(100);
  Gemm gemm(DType::F8E4M3FN, {40, 24, 512});
  Array left(DType::F8E8M0FNU, 1, 40, 16), right(DType::F8E8M0FNU, 1, 24, 16);
  int turn = 0;
  for (Array* scales : {&left, &right}) scales->fill([&] { return 1 << turn++ % 3; });
  const auto plain = ScaleSwizzleMode::SwizzleNone;
  gemm.args.A = ScaledOperand(gemm.a.tensor, left.tensor, Blockwise1x32, plain);
  gemm.args.B = ScaledOperand(gemm.b.tensor, right.tensor, Blockwise1x32, plain);
  succeeds(best(gemm.args)->run(gemm.args));
  gemm.out.expect([&](int64_t, int64_t i, int64_t j) {
    double sum = 0;
    for (int64_t k = 0; k < 512; ++k)
      sum += gemm.a(0, i, k) * left(0, i, k / 32) * gemm.b(0, k, j) * right(0, j, k / 32);
    return sum;
  });
}

TEST_CASE_METHOD(Sandbox, "block-scaled operands are scaled") {
  using enum ScaleSwizzleMode;
  simulate(100);
  const auto multiply = [](DType type, DType scaleType, ScaleMode mode, ScaleSwizzleMode swizzle) {
    CAPTURE(toString(type), toString(scaleType));
    constexpr int64_t m = 131, n = 9, k = 160;
    const auto makeScales = [&](int64_t rows) {
      int64_t count = 0;
      succeeds(numelScale(std::array{rows, k}, mode, swizzle, count));
      Array scales(scaleType, 1, 1, count);
      std::minstd_rand random(rows);
      scales.fill([&] { return 1 << random() % 3; });
      return scales;
    };
    const auto scale = [&](const Array& scales, int64_t row, int64_t depth) {
      const int64_t blocks = k / mode.numel(), block = depth / mode.numel();
      if (swizzle == SwizzleNone) return scales(0, 0, row * blocks + block);
      const int64_t chunk = row / 128 * ((blocks + 3) / 4) + block / 4;
      return scales(0, 0, chunk * 512 + row % 32 * 16 + row % 128 / 32 * 4 + block % 4);
    };
    Gemm gemm(type, {m, n, k});
    const Array left = makeScales(m), right = makeScales(n);
    gemm.args.A = ScaledOperand(gemm.a.tensor, left.tensor, mode, swizzle);
    gemm.args.B = ScaledOperand(gemm.b.tensor, right.tensor, mode, swizzle);
    succeeds(best(gemm.args)->run(gemm.args));
    gemm.out.expect([&](int64_t, int64_t i, int64_t j) {
      double sum = 0;
      for (int64_t at = 0; at < k; ++at)
        sum += gemm.a(0, i, at) * scale(left, i, at) * gemm.b(0, at, j) * scale(right, j, at);
      return sum;
    });
  };
  multiply(DType::F8E4M3FN, DType::F8E8M0FNU, Blockwise1x32, Swizzle32x4x4);
  multiply(DType::F4E2M1FN, DType::F8E8M0FNU, Blockwise1x32, SwizzleNone);
  multiply(DType::F4E2M1FN, DType::F8E4M3FN, Blockwise1x16, Swizzle32x4x4);
}

TEST_CASE_METHOD(Sandbox, "tensors on different GPUs are refused") {
  const Array a(DType::F16, 1, 8, 16), b(DType::F16, 1, 16, 8), out(DType::F32, 1, 8, 8);
  GemmArguments args(a.tensor, b.tensor, out.tensor);
  args.A.tensor.device = 1;
  args.B.tensor.device = 0;
  fails(getOperators(args).at(0)->run(args), "B is on GPU 0");
}

TEST_CASE("sm100 refuses scaling that it has no instruction for") {
  const auto widest = getOperators(fakeGemm(8192, 8192, 8192), target("100a")).at(0);
  CHECK(widest->metadata().name.starts_with("sm100"));
  const auto verdict = [&](DType type, DType scaleType, ScaleMode mode, int64_t k = 64,
                           std::vector<int64_t> bStrides = {1, 64}) {
    const auto scaled = [&](const TensorWrapper& factor) {
      return ScaledOperand(factor, fake({512}, scaleType), mode, ScaleSwizzleMode::Swizzle32x4x4);
    };
    return widest->supports(GemmArguments(scaled(fake({64, k}, type, {64, 1})),
                                          scaled(fake({k, 64}, type, std::move(bStrides))),
                                          fake({64, 64})));
  };
  using enum DType;
  succeeds(verdict(F4E2M1FN, F8E8M0FNU, Blockwise1x16));
  fails(verdict(F16, F8E8M0FNU, Blockwise1x32), "floats of 4, 6 or 8 bits");
  fails(verdict(F8E5M2, F8E8M0FNU, Blockwise1x16), "cannot scale each 16");
  fails(verdict(F4E2M1FN, F8E4M3FN, Blockwise1x32), "cannot scale each 32");
  fails(verdict(F4E2M1FN, F8E4M3FN, Blockwise1x16, 63), "K is even");
  fails(verdict(F4E2M1FN, F8E4M3FN, Blockwise1x16, 64, {64, 1}), "stride 1");
}

TEST_CASE_METHOD(Sandbox, "groups may be empty and ragged") {
  simulate(GENERATE(90, 100));
  const Array a(DType::F16, 1, 90, 24), b(DType::F16, 4, 24, 40), out(DType::F32, 1, 90, 40);
  const int32_t ends[] = {0, 67, 67, 85};
  TensorWrapper offsets = fake({4}, DType::I32);
  offsets.hasData = true;
  succeeds(Device(driver).allocate(sizeof ends, offsets.address));
  succeeds(Device(driver).upload(offsets.address, ends, sizeof ends));
  const GroupedGemmArguments args(a.tensor, b.tensor, out.tensor, DType::F32, offsets);
  succeeds(best(args)->run(args));
  out.expect([&](int64_t, int64_t i, int64_t j) {
    double sum = 0;
    for (int64_t k = 0; k < 24; ++k) sum += a(0, i, k) * b(i < 67 ? 1 : 3, k, j);
    return i < 85 ? sum : out(0, i, j);
  });
}

TEST_CASE_METHOD(Sandbox, "an epilogue takes every kind of operand") {
  Gemm gemm(DType::F16, {70, 40, 24, 2});
  const Array c(DType::F16, 1, 70, 40), row(DType::F16, 2, 1, 40),
      column(DType::F32, 1, 70, 1, false);
  const Array one(DType::F32, 1, 1, 1), f(DType::F16, 2, 70, 40, false), total(DType::F32, 1, 1, 1);
  const Array g(DType::F16, 2, 70, 40);
  succeeds(EpilogueArguments::make(
      "def f(accum, alpha, C, row, column, one, G):\n"
      "  F = accum * alpha + C * -2 + row - column * one\n"
      "  D = torch.relu(F)\n"
      "  total = sum(D)\n"
      "  G = G + clamp(C, max=1)\n"
      "  return F, total, D, G",
      {{"alpha", 0.5},
       {"C", c.tensor, Movement{Movement::Load, Transport::AsyncGmemLoad}},
       {"row", row.tensor, Movement{Movement::Load, Transport::AsyncGmemLoad}},
       {"column", column.tensor},
       {"one", one.tensor},
       {"G", g.tensor, Movement{Movement::Load, Transport::AsyncGmemLoad}},
       {"D", gemm.out.tensor},
       {"F", f.tensor, Movement{Movement::Store, Transport::SyncGmemStore, 32}},
       {"total", total.tensor}},
      gemm.args.epilogue.emplace()));
  succeeds(best(gemm.args)->run(gemm.args));

  const auto before = [&](int64_t l, int64_t i, int64_t j) {
    return gemm.product(l, i, j) / 2 - 2 * c(l, i, j) + row(l, i, j) -
           column(l, i, j) * one(0, 0, 0);
  };
  double sum = 0;
  f.expect(before);
  g.expect([&](int64_t l, int64_t i, int64_t j) { return g(l, i, j) + std::min(c(l, i, j), 1.0); });
  gemm.out.expect([&](int64_t l, int64_t i, int64_t j) {
    const double value = std::max(before(l, i, j), 0.0);
    sum += value;
    return value;
  });
  total.expect([&](int64_t, int64_t, int64_t) { return sum; });
}

}  // namespace
}  // namespace cutec::ops::test
