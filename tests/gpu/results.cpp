// The examples give right answers. The largest sizes come last, since they may not fit.
#include <dlpack/dlpack.h>

#include "check.h"
#include "elementwise.h"
#include "launches.h"
#include "saxpy.h"
#include "transpose.h"

using check::Array;
using check::pattern;

template <class Saxpy>
static void testSaxpy(Saxpy saxpy, int64_t n) {
  const Array x(n);
  const Array y(n, [](int64_t i) { return pattern(i + 5); });
  CHECK_OK(saxpy(2, {x.data(), {n}}, {y.data(), {n}}, nullptr));
  CHECK(y.holds([](int64_t i) { return 2 * pattern(i) + pattern(i + 5); }));
}

static void testAdd(int64_t n) {
  const Array a(n);
  const Array b(n, [](int64_t i) { return pattern(i * 3); });
  const Array c(n, [](int64_t) { return -2.0f; });
  CHECK_OK(elementwise::add({a.data(), {n}}, {b.data(), {n}}, {c.data(), {n}}));
  CHECK(c.holds([](int64_t i) { return pattern(i) + pattern(i * 3); }));
}

static void testTranspose(int64_t m, int64_t n) {
  const Array x(m * n);
  const Array y(m * n, [](int64_t) { return -2.0f; });
  CHECK_OK(transpose::transpose({x.data(), {m, n}}, {y.data(), {n, m}}));
  CHECK(y.holds([=](int64_t i) { return pattern(i % m * n + i / m); }));
}

static void testDLPack() {
  int64_t shape[] = {99};
  int64_t strides[] = {1};
  const Array x(100);
  const Array y(99);
  const DLTensor from{x.data(), {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, shape, nullptr, sizeof(float)};
  DLManagedTensorVersioned to{};
  to.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  to.dl_tensor = {y.data(), {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, shape, strides, 0};
  CHECK_OK(saxpy::saxpy(1, from, &to));
  to.dl_tensor.device.device_id = 1;
  CHECK_FAILS(saxpy::saxpy(1, from, &to), "y: the tensor is on device 1");
  CHECK(y.holds([](int64_t i) { return pattern(i + 1) + pattern(i); }));
}

static void testHostCode() {
  constexpr int n = 20000;
  const Array x(n);
  const Array y(n);
  CHECK_OK(launches::repeat({2, 3}, {x.data(), {n}}, {y.data(), {n}}));
  CHECK(y.holdsPatternTimes(7));
  CHECK_OK(launches::reverse({x.data(), {n}}));
  CHECK(x.holds([](int64_t i) { return pattern(n - 1 - i); }));
}

static void testStorageTypes() {
  // One word holds the eight magnitudes of FP4.
  const Array x(1, [](int64_t) { return cutec::bitcast<float>(0x76543210); });
  const Array y(8);
  int64_t shape[] = {8};
  DLTensor packed{x.data(), {kDLCUDA, 0}, 1, {kDLFloat4_e2m1fn, 4, 1}, shape, nullptr, 0};
  // 1.4 rounds to 1.375 as the argument, and that to 1.5 in the host's code.
  CHECK_OK(launches::dequantize(1.4, packed, {y.data(), {8}}));
  static constexpr float products[] = {0, 0.75, 1.5, 2.25, 3, 4.5, 6, 9};
  CHECK(y.holds([](int64_t i) { return products[i]; }));
  packed.dtype = {kDLFloat8_e5m2, 8, 1};
  CHECK(launches::dequantize(1, packed, {y.data(), {8}}).message() ==
        "x: the DLPack tensor has dtype float8_e5m2, not float4_e2m1fn");
}

int main() {
  check::needGpu();
  for (const int64_t n : {0, 1, 3, 4, 255, 1023, 1024, 1025, 10007}) {
    testSaxpy(saxpy::saxpy, n);
    testAdd(n);
  }
  for (const int64_t m : {0, 1, 63, 64, 65, 201})
    for (const int64_t n : {0, 1, 64, 129}) testTranspose(m, n);
  testDLPack();
  testHostCode();
  testStorageTypes();
  if (cutec::defaultDriver().simulated) return check::result();

  testTranspose(3, 5000011);
  testTranspose(5000011, 3);
  constexpr int64_t beyondInt32 = (int64_t{1} << 31) + 1027;
  testSaxpy(saxpy::saxpy, INT32_MAX);
  testSaxpy(launches::long_saxpy, beyondInt32);
  testTranspose(46349, 46351);
  testAdd(beyondInt32);
  return check::result();
}
