// A program for CUDA's driver runs on the simulator, and its faults come back as a Status.
#include <unistd.h>

#include <array>

#include "gather.h"
#include "tests/gpu/check.h"

namespace {

using Four = std::array<int32_t, 4>;

CUdeviceptr allocate() {
  CUdeviceptr address = 0;
  CHECK(cuMemAlloc(&address, sizeof(Four)) == CUDA_SUCCESS);
  return address;
}

CUdeviceptr upload(const Four& values) {
  const CUdeviceptr address = allocate();
  CHECK(cuMemcpyHtoD(address, values.data(), sizeof values) == CUDA_SUCCESS);
  return address;
}

Four download(CUdeviceptr address) {
  Four values{};
  CHECK(cuMemcpyDtoH(values.data(), address, sizeof values) == CUDA_SUCCESS);
  return values;
}

cutec::Status run(CUdeviceptr indices, CUdeviceptr x, CUdeviceptr y, CUstream stream = nullptr) {
  auto pointer = [](CUdeviceptr address) { return reinterpret_cast<int32_t*>(address); };
  return gather::gather({pointer(indices), {4}}, {pointer(x), {4}}, {pointer(y), {4}}, stream);
}

}  // namespace

int main() {
  std::FILE* errors = std::tmpfile();
  dup2(fileno(errors), STDERR_FILENO);
  CUstream stream = nullptr;
  CHECK(cuInit(0) == CUDA_SUCCESS);
  CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT) == CUDA_SUCCESS);
  const CUdeviceptr backwards = upload({3, 2, 1, 0});
  const CUdeviceptr x = upload({10, 11, 12, 13});
  const CUdeviceptr y = allocate();

  const cutec::Status stray = run(upload({0, 1, 4, 3}), x, y);
  CHECK_FAILS(stray, "in thread (2, 0, 0) of block (0, 0, 0) [out-of-bounds]");
  CHECK(stray.driverResult() == CUDA_ERROR_ILLEGAL_ADDRESS && stray.location().line == 9);
  std::string printed(4096, '\0');
  CHECK(pread(fileno(errors), printed.data(), printed.size(), 0) > 0);
  CHECK(printed.find("gather.cute:9:12: error: a read of 4 bytes") != std::string::npos);
  CHECK(printed.find("9 |     y[i] = x[indices[i]]\n  |            ^\n") != std::string::npos);

  // A failure does not stick.
  CHECK_OK(run(backwards, x, y, stream));
  CHECK(download(y) == Four{13, 12, 11, 10});

  // A copy keeps track of what has been written.
  const CUdeviceptr partial = allocate();
  const CUdeviceptr copy = allocate();
  CHECK(cuMemsetD32(partial, 7, 3) == CUDA_SUCCESS);
  CHECK(cuMemcpyDtoD(copy, partial, sizeof(Four)) == CUDA_SUCCESS);
  CHECK_FAILS(run(backwards, copy, y), "[uninitialized-read]");
  CHECK(cuMemsetD8(copy + 12, 1, 4) == CUDA_SUCCESS);
  CHECK_OK(run(backwards, copy, y));
  CHECK(download(y) == Four{0x01010101, 7, 7, 7});

  const Four onHost{};
  CHECK(cuMemcpyHtoD(x + 4, onHost.data(), sizeof onHost) == CUDA_ERROR_INVALID_VALUE);
  CHECK_FAILS(run(backwards, reinterpret_cast<CUdeviceptr>(&onHost), y), "in no allocation");
  CHECK(cuMemFree(x) == CUDA_SUCCESS);
  CHECK(cuMemFree(x) == CUDA_ERROR_INVALID_VALUE);
  CHECK_FAILS(run(backwards, x, y), "has been freed");
  return check::result();
}
