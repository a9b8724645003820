// The host's time for a call of a generated function, beside a bare launch of the same kernel.
#include <chrono>

#include "saxpy.h"
#include "tests/gpu/check.h"

namespace {

// Batches are short enough that the driver's queue never fills.
template <class Launch>
double microsecondsFor(Launch launch) {
  constexpr int count = 200;
  CHECK_OK(cutec::Device().synchronize());
  bool ok = true;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) ok &= launch();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  CHECK(ok);
  return time.count() / count;
}

}  // namespace

int main() {
  check::needGpu();
  check::enterPrimaryContext();
  constexpr int n = 256;
  const check::Array x(n);
  const check::Array y(n);
  CUstream stream = nullptr;
  CUDA(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
  const auto call = [&] { return saxpy::saxpy(0, {x.data(), {n}}, {y.data(), {n}}, stream).ok(); };

  // Capturing one call gives its function and arguments.
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  size_t nodes = 1;
  CUDA_KERNEL_NODE_PARAMS captured{};
  CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK(call());
  CUDA(cuStreamEndCapture, stream, &graph);
  CUDA(cuGraphGetNodes, graph, &node, &nodes);
  CUDA(cuGraphKernelNodeGetParams, node, &captured);
  const CUlaunchConfig config{captured.gridDimX, 1, 1, captured.blockDimX, 1, 1, 0, stream};
  const auto launchKernel = DRIVER(cuLaunchKernelEx);
  const auto bare = [&] {
    return launchKernel(&config, captured.func, captured.kernelParams, nullptr) == CUDA_SUCCESS;
  };

  std::vector<double> calls;
  std::vector<double> bares;
  for (int round = 0; round < 300; ++round) {
    calls.push_back(microsecondsFor(call));
    bares.push_back(microsecondsFor(bare));
  }
  std::printf("generated call %.2f us, bare cuLaunchKernelEx %.2f us: %.2fx\n",
              check::median(calls), check::median(bares),
              check::median(calls) / check::median(bares));
  return check::result();
}
