// An export's defaults are its C++ function's, and its structs'.
#include "defaults.h"

#include <array>

#include "tests/gpu/check.h"

int main() {
  using Seven = std::array<double, 7>;
  CUstream stream = nullptr;
  CUdeviceptr y = 0;
  CHECK(cuInit(0) == CUDA_SUCCESS);
  CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT) == CUDA_SUCCESS);
  CHECK(cuMemAlloc(&y, sizeof(Seven)) == CUDA_SUCCESS);
  const auto shown = [&] {
    Seven values{};
    CHECK(cuMemcpyDtoH(values.data(), y, sizeof values) == CUDA_SUCCESS);
    return values;
  };

  CHECK_OK(defaults::show({y, {7}}, {1}));
  CHECK(shown() == Seven{1, -3, 0.5, 4, 5, 2.5, 1});
  CHECK_OK(defaults::show({y, {7}}, {1, 2}, {6, 7}, 0, false, stream));
  CHECK(shown() == Seven{1, 2, 0.5, 6, 7, 0, 0});
  CHECK_OK(defaults::compiled({y, {7}}, {9}, stream));
  CHECK(shown() == Seven{9, -3, 0.5, 4, 5, 2.5, 1});
  // A null stream must not be taken for the flag.
  CHECK_OK(defaults::show({y, {7}}, {1}, {6, 7}, 8, CUstream{}));
  CHECK(shown() == Seven{1, -3, 0.5, 6, 7, 8, 1});
  return check::result();
}
