#include "saxpy.h"

#include <cstdio>

static cutec::Status run() {
  constexpr int n = 4;
  float values[n] = {1, 2, 3, 4};
  cutec::DeviceBuffer<float> x;
  cutec::DeviceBuffer<float> y;
  CUTEC_TRY(x.upload(values, n));
  CUTEC_TRY(y.upload(values, n));

  CUTEC_TRY(saxpy::saxpy(2.0f, {x.data(), {n}}, {y.data(), {n}}));

  CUTEC_TRY(y.download(values));
  std::printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);  // 3 6 9 12
  return {};
}

int main() {
  const cutec::Status status = run();
  if (!status) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status ? 0 : 1;
}
