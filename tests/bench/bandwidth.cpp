// The bandwidth of each example, beside a device copy that moves as many bytes.
#include "elementwise.h"
#include "rmsnorm.h"
#include "saxpy.h"
#include "softmax.h"
#include "tests/bench/timing.h"
#include "transpose.h"

using namespace bench;

int main() {
  start();
  constexpr int64_t capacity = int64_t{3} << 27;
  const check::Array arrays[] = {check::Array(capacity), check::Array(capacity),
                                 check::Array(capacity)};
  float* a = arrays[0].data();
  float* b = arrays[1].data();
  float* c = arrays[2].data();

  const auto measure = [&](const char* name, int64_t rows, int64_t columns, int bytesEach,
                           auto run) {
    const size_t bytes = rows * columns * bytesEach;
    const double kernel = secondsFor([&] { CHECK_OK(run()); });
    const double copy = secondsFor([&] {
      CUDA(cuMemcpyDtoDAsync, reinterpret_cast<CUdeviceptr>(c), reinterpret_cast<CUdeviceptr>(a),
           bytes / 2, stream);
    });
    const double gigabytes = static_cast<double>(bytes) / 1e9;
    std::printf("%-12s %7ld x %7ld %10.1f %8.0f %10.0f %8.0f%%\n", name, rows, columns,
                kernel * 1e6, gigabytes / kernel, gigabytes / copy, 100 * copy / kernel);
  };

  std::printf("%-12s %17s %10s %8s %10s %9s\n", "kernel", "elements", "us", "GB/s", "copy GB/s",
              "of copy");
  for (const int64_t side : {1024, 1021, 4096, 4093, 16384, 16381}) {
    const int64_t n = side * side;
    measure("saxpy", side, side, 12, [&] { return saxpy::saxpy(1, {a, {n}}, {b, {n}}, stream); });
    measure("elementwise", side, side, 12,
            [&] { return elementwise::add({a, {n}}, {b, {n}}, {c, {n}}, stream); });
    measure("transpose", side, side, 8,
            [&] { return transpose::transpose({a, {side, side}}, {c, {side, side}}, stream); });
  }

  const auto x = randomArray(size_t{1} << 28);
  auto* y = reinterpret_cast<cutec::BFloat16*>(b);
  for (const int64_t n :
       {32, 33, 49, 64, 197, 1024, 3001, 4096, 14336, 50257, 131072, 262143, 1048576}) {
    const int64_t m = (int64_t{1} << 27) / n;
    measure("softmax", m, n, 4,
            [&] { return softmax::softmax({x.data(), {m, n}}, {y, {m, n}}, stream); });
    measure("rmsnorm", m, n, 4, [&] {
      return rmsnorm::rmsnorm({x.data(), {m, n}}, {x.data(), {n}}, {y, {m, n}}, 1e-5F, stream);
    });
  }
  return check::result();
}
