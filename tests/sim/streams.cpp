// Launches and copies on different streams race, unless an event or a wait orders them.
#include <array>

#include "streams.h"
#include "tests/gpu/check.h"

namespace {

using Four = std::array<int32_t, 4>;
using Buffer = cutec::DeviceBuffer<int32_t>;

Buffer upload(const Four& values) {
  Buffer buffer;
  CHECK_OK(buffer.upload(values.data(), values.size()));
  return buffer;
}

CUstream makeStream(unsigned flags) {
  CUstream stream = nullptr;
  CHECK(cuStreamCreate(&stream, flags) == CUDA_SUCCESS);
  return stream;
}

// Each call of `step` changes what it writes.
struct Chain {
  Buffer x = upload({1, 2, 3, 4}), y = upload({}), z = upload({});

  cutec::Status step(const Buffer& from, const Buffer& to, CUstream stream) const {
    return streams::turn({from.data(), {4}}, {to.data(), {4}}, stream);
  }
  ~Chain() { CHECK(cuCtxSynchronize() == CUDA_SUCCESS); }
};

CUdeviceptr addressOf(const Buffer& buffer) { return reinterpret_cast<CUdeviceptr>(buffer.data()); }

void testKernels(CUstream one, CUstream other) {
  {
    const Chain chain;
    CHECK_OK(chain.step(chain.x, chain.y, one));
    CHECK_OK(chain.step(chain.x, chain.z, other));
    CHECK_FAILS(chain.step(chain.y, chain.z, other), "a kernel's write on another stream");
    CHECK_FAILS(chain.step(chain.z, chain.x, other), "a kernel's read on another stream");
  }
  const Chain chain;
  CUevent event = nullptr;
  CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT) == CUDA_SUCCESS);
  CHECK_OK(chain.step(chain.x, chain.y, one));
  CHECK(cuEventRecord(event, one) == CUDA_SUCCESS);
  CHECK(cuStreamWaitEvent(other, event, 0) == CUDA_SUCCESS);
  CHECK_OK(chain.step(chain.y, chain.z, other));
  CHECK(cuStreamSynchronize(other) == CUDA_SUCCESS);
  CHECK_OK(chain.step(chain.z, chain.x, one));
  // The event is from before that launch.
  CHECK(cuEventSynchronize(event) == CUDA_SUCCESS);
  CHECK_FAILS(chain.step(chain.x, chain.y, other), "[data-race]");
  CHECK(cuEventDestroy(event) == CUDA_SUCCESS);
}

void testCopies(CUstream blocking, CUstream apart) {
  Four result{};
  const Chain chain;
  const auto download = [&](const Buffer& buffer) {
    return cuMemcpyDtoH(result.data(), addressOf(buffer), sizeof result);
  };
  CHECK_OK(chain.step(chain.x, chain.y, blocking));
  CHECK(download(chain.y) == CUDA_SUCCESS && result == Four{2, 3, 4, 1});
  CHECK_OK(chain.step(chain.y, chain.z, apart));
  CHECK(download(chain.y) == CUDA_SUCCESS);
  CHECK(download(chain.z) == CUDA_ERROR_LAUNCH_FAILED);
  CHECK(cuStreamSynchronize(apart) == CUDA_SUCCESS);
  CHECK(download(chain.z) == CUDA_SUCCESS && result == Four{3, 4, 1, 2});

  // A later fill of the middle leaves the ends to the earlier one.
  CHECK(cuMemsetD32Async(addressOf(chain.x), 5, 4, apart) == CUDA_SUCCESS);
  CHECK(cuMemsetD32Async(addressOf(chain.x) + 4, 6, 2, apart) == CUDA_SUCCESS);
  for (const int at : {0, 4, 8, 12})
    CHECK(cuMemcpyDtoH(result.data(), addressOf(chain.x) + at, 4) == CUDA_ERROR_LAUNCH_FAILED);
  CHECK_FAILS(chain.step(chain.x, chain.y, nullptr), "a copy's write on another stream");
}

}  // namespace

int main() {
  testKernels(makeStream(CU_STREAM_DEFAULT), makeStream(CU_STREAM_DEFAULT));
  testKernels(nullptr, makeStream(CU_STREAM_NON_BLOCKING));
  testCopies(makeStream(CU_STREAM_DEFAULT), makeStream(CU_STREAM_NON_BLOCKING));
  return check::result();
}
