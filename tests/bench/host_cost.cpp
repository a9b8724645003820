// The host's time for generated functions and operators, on a driver that does nothing.
#include <chrono>

#include "hopper_gemm.h"
#include "runtime/operators/operator.h"
#include "saxpy.h"
#include "tests/gpu/check.h"

namespace {

namespace ops = cutec::ops;

constexpr CUdeviceptr x = 1L << 40, y = 2 * x, z = 3 * x;

template <class Call>
void report(const char* what, int rounds, int count, Call call) {
  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    bool ok = true;
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) ok &= static_cast<bool>(call());
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    CHECK(ok);
    times.push_back(time.count() / count);
  }
  std::printf("%-42s %10.2f us\n", what, check::median(times));
}

ops::GemmArguments squareGemm(int64_t size) {
  const auto matrix = [&](CUdeviceptr address) {
    ops::TensorWrapper tensor;
    CHECK_OK(
        ops::TensorWrapper::make(address, cutec::DType::BF16, std::array{size, size}, {}, tensor));
    return tensor;
  };
  return {matrix(x), matrix(y), matrix(z)};
}

}  // namespace

// Given a label, it times only the first run, which goes to the cache or the compiler.
int main(int argc, char** argv) {
  const volatile int64_t size = 4096;
  const ops::GemmArguments args = squareGemm(size);
  const auto runBest = [&] { return ops::getOperators(args).at(0)->run(args); };
  if (argc > 1) {
    report(argv[1], 1, 1, runBest);
    return check::result();
  }
  report("saxpy, through its header", 101, 1000,
         [&] { return saxpy::saxpy(2, {x, {size}}, {y, {size}}); });
  report("The Hopper GEMM, through its header", 101, 1000, [&] {
    return hopper_gemm::gemm({x, {size, size}}, {y, {size, size}}, {z, {size, size}});
  });
  const auto best = ops::getOperators(args).at(0);
  report("An operator's run", 101, 1000, [&] { return best->run(args); });
  report("getOperators", 101, 100, [&] { return ops::getOperators(args).size(); });
  int64_t unseen = 0;
  report("getOperators, for a new shape", 101, 100,
         [&] { return ops::getOperators(squareGemm(unseen += 8)).size(); });
  return check::result();
}
