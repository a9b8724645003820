// A generated header checks tensor maps on each call, and encodes those that have changed.
#include <thread>

#include "check.h"
#include "tiles.h"

using check::Array;

static cutec::Status copy(float* x, float* y, int64_t m, int64_t n) {
  return tiles::copy({x, {m, n}}, {y, {m, n}});
}

// Each call has much in common with the one before.
static void checkRepeatedCalls() {
  const Array x(64 * 64);
  const Array y(64 * 64, [](int64_t) { return -2.0f; });
  const Array z(64 * 64, [](int64_t) { return -2.0f; });
  for (const int64_t m : {40, 40, 64}) {
    CHECK_OK(copy(x.data(), y.data(), m, 64));
    CHECK(y.holds([&](int64_t i) { return i < m * 64 ? check::pattern(i) : -2; }));
  }
  for (const int64_t n : {8, 64}) {
    CHECK_OK(copy(x.data(), z.data(), 64, n));
    CHECK(z.holds([&](int64_t i) { return i < 64 * n ? check::pattern(i) : -2; }));
  }
  const Array last(64 * 64, [](int64_t) { return -2.0f; });
  CHECK_OK(copy(x.data(), last.data(), 64, 64));
  CHECK(last.holdsPatternTimes(1));
}

// A map that was kept has the bytes of a new one, for tensors of any size and alignment.
static void checkKeptMaps() {
  cutec::rt::ContextScope scope;
  CHECK_OK(scope.enter(cutec::defaultDriver, nullptr));
  const Array small(64);
  const Array large(1 << 20);
  cutec::rt::EncodedMap kept{};
  for (const int64_t rows : {1, 8, 4096})
    for (const float* data : {small.data(), large.data(), large.data() + 4, small.data() + 32}) {
      const cutec::rt::TensorMap map{{},
                                     cutec::bitcast<uint64_t>(data),
                                     CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
                                     CU_TENSOR_MAP_SWIZZLE_128B,
                                     2,
                                     {{64, 32, 32}, {rows, 2048, 8}}};
      CUtensorMap fresh{};
      CHECK_OK(map.encode(scope.driver(), fresh));
      CHECK_OK(kept.update(scope.driver(), map));
      CHECK(std::equal(fresh.opaque, std::end(fresh.opaque), kept.encoded.opaque));
    }
}

// Threads launch one kernel at once, each on its own tensors.
static void checkThreads() {
  const auto work = [](float factor) {
    const Array x(256, [&](int64_t i) { return factor * check::pattern(i); });
    const Array y(256);
    for (int i = 0; i < 200; ++i) CHECK_OK(copy(x.data(), y.data(), 8, 32));
    CHECK(y.holdsPatternTimes(factor));
  };
  std::thread other(work, 2);
  work(3);
  other.join();
}

int main() {
  check::needGpu();
  for (const int64_t m : {0, 1, 33, 1000}) {
    for (const int64_t n : {0, 4, 100}) {
      const Array x(m * n);
      const Array y(m * n, [](int64_t) { return -2.0f; });
      const cutec::Status status = copy(x.data(), y.data(), m, n);
      if (status.code() == cutec::Status::UnsupportedDevice) check::skip(status.message());
      CHECK_OK(status);
      CHECK(y.holdsPatternTimes(1));
    }
  }
  checkRepeatedCalls();
  checkKeptMaps();
  checkThreads();
  const Array x(64);
  const Array y(64);
  CHECK_FAILS(copy(x.data() + 1, y.data(), 4, 8), "16-byte aligned");
  CHECK_FAILS(copy(x.data(), y.data(), 4, 9), "must be a multiple of 4, not 9");
  return check::result();
}
