// The example GEMMs, and those of prefetch.cute, beside cuBLAS, whose results they must also match.
#include <cmath>

#include "ampere_gemm.h"
#include "hopper_gemm.h"
#include "prefetch.h"
#include "tests/bench/timing.h"

using namespace bench;
using cutec::BFloat16;

namespace {

// Opened at run time, so that building the benchmark needs no cuBLAS.
class Cublas {
 public:
  Cublas() : library_(dlopen("libcublas.so.13", RTLD_NOW)) {
    if (!library_) check::skip(dlerror());
    call("cublasCreate_v2", &handle_);
    call("cublasSetStream_v2", handle_, stream);
  }

  // Row-major c = a b^T is column-major c^T = b a^T.
  void gemm(int m, int n, int k, const void* a, const void* b, void* c) const {
    constexpr int plain = 0, transposed = 1, bf16 = 14, compute32 = 68, anyAlgorithm = -1;
    const float one = 1;
    const float zero = 0;
    call("cublasGemmEx", handle_, transposed, plain, n, m, k, &one, b, bf16, k, a, bf16, k, &zero,
         c, bf16, n, compute32, anyAlgorithm);
  }

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    CHECK(reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name))(arguments...) == 0);
  }

  void* library_;
  void* handle_ = nullptr;
};

std::vector<BFloat16> contents(const cutec::DeviceBuffer<BFloat16>& buffer) {
  std::vector<BFloat16> values(buffer.size());
  CHECK_OK(buffer.download(values.data()));
  return values;
}

// Sums in another order differ by a rounding of the result.
bool isNear(BFloat16 a, BFloat16 b) {
  const float want = cutec::convert<float>(b);
  return std::abs(cutec::convert<float>(a) - want) <= (std::abs(want) / 64) + 0.25F;
}

}  // namespace

int main() {
  start();
  const Cublas cublas;
  std::printf("%-20s %21s %10s %8s %15s %10s\n", "kernel", "m x n x k", "us", "TFLOP/s",
              "cuBLAS TFLOP/s", "of cuBLAS");
  const int shapes[][3] = {{4096, 4096, 4096},
                           {8192, 8192, 8192},
                           {2048, 2048, 2048},
                           {8192, 14336, 4096},
                           {5001, 3000, 7000}};
  for (const auto& shape : shapes) {
    const int m = shape[0];
    const int n = shape[1];
    const int k = shape[2];
    const auto a = randomArray(size_t{1} * m * k);
    const auto b = randomArray((size_t{1} * n * k) + 1);
    const auto expected = randomArray(size_t{1} * m * n);
    const auto theirs = [&] { cublas.gemm(m, n, k, a.data(), b.data(), expected.data()); };
    theirs();

    const auto measure = [&](const char* name, auto gemm) {
      const auto c = randomArray(expected.size());
      const auto ours = [&] {
        CHECK_OK(gemm({a.data(), {m, k}}, {b.data(), {n, k}}, {c.data(), {m, n}}, stream));
      };
      // The clock drifts as the GPU warms, so the two take turns.
      std::vector<double> ourTimes;
      std::vector<double> theirTimes;
      for (int turn = 0; turn < 3; ++turn) {
        theirTimes.push_back(secondsFor(theirs));
        ourTimes.push_back(secondsFor(ours));
      }
      const auto got = contents(c);
      CHECK(std::equal(got.begin(), got.end(), contents(expected).begin(), isNear));
      const double teraflop = 2e-12 * m * n * k;
      const double our = check::median(ourTimes);
      const double their = check::median(theirTimes);
      std::printf("%-20s %5d x %5d x %5d %10.1f %8.0f %15.0f %9.0f%%\n", name, m, n, k, our * 1e6,
                  teraflop / our, teraflop / their, 100 * their / our);
    };
    measure("hopper_gemm", hopper_gemm::gemm);
    measure("ampere_gemm", ampere_gemm::gemm);
    measure("cp.async by hand", prefetch::cp_async_by_hand);
    measure("cp.async prefetched", prefetch::cp_async_prefetched);
    measure("TMA by hand", prefetch::tma_by_hand);
    measure("TMA prefetched", prefetch::tma_prefetched);
  }
  return check::result();
}
