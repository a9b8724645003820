// A generated header checks and encodes tensor maps on each call.
#include "check.h"
#include "tiles.h"

using check::Array;

static cutec::Status copy(float* x, float* y, int64_t m, int64_t n) {
  return tiles::copy({x, {m, n}}, {y, {m, n}});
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
  const Array x(64);
  const Array y(64);
  CHECK_FAILS(copy(x.data() + 1, y.data(), 4, 8), "16-byte aligned");
  CHECK_FAILS(copy(x.data(), y.data(), 4, 9), "must be a multiple of 4, not 9");
  return check::result();
}
