// The host's time for a call of a generated function, beside a bare launch of the same kernel.
#include <chrono>

#include "hopper_gemm.h"
#include "saxpy.h"
#include "timing.h"

namespace {

using bench::stream;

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

// Capturing one call gives the bare launch its function, sizes and arguments, tensor maps included.
template <class Call>
void compare(const char* name, Call call) {
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  size_t nodes = 1;
  CUDA_KERNEL_NODE_PARAMS captured{};
  CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK(call());
  CUDA(cuStreamEndCapture, stream, &graph);
  CUDA(cuGraphGetNodes, graph, &node, &nodes);
  CUDA(cuGraphKernelNodeGetParams, node, &captured);
  CUDA(cuGraphKernelNodeGetAttribute, node, cluster.id, &cluster.value);
  const CUlaunchConfig config{captured.gridDimX,
                              captured.gridDimY,
                              captured.gridDimZ,
                              captured.blockDimX,
                              captured.blockDimY,
                              captured.blockDimZ,
                              captured.sharedMemBytes,
                              stream,
                              &cluster,
                              cluster.value.clusterDim.x > 1};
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
  std::printf("%-11s generated call %.2f us, bare cuLaunchKernelEx %.2f us: %.2fx\n", name,
              check::median(calls), check::median(bares),
              check::median(calls) / check::median(bares));
}

}  // namespace

int main() {
  bench::start();
  constexpr int n = 256;
  const check::Array x(n);
  const check::Array y(n);
  compare("saxpy", [&] { return saxpy::saxpy(0, {x.data(), {n}}, {y.data(), {n}}, stream).ok(); });

  unsigned sm = 0;
  CHECK_OK(cutec::Device().computeCapability(sm));
  if (sm != 90) return check::result();
  constexpr int k = 64;
  const auto a = bench::randomArray(size_t{n} * k);
  const auto c = bench::randomArray(size_t{n} * n);
  compare("hopper_gemm", [&] {
    return hopper_gemm::gemm({a.data(), {n, k}}, {a.data(), {n, k}}, {c.data(), {n, n}}, stream)
        .ok();
  });
  return check::result();
}
