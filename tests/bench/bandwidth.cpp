// The bandwidth of each example, beside a device copy that moves as many bytes.
#include "elementwise.h"
#include "saxpy.h"
#include "tests/gpu/check.h"
#include "transpose.h"

namespace {

CUstream stream;

// The median time of one run. A graph replays the runs, so that the host does not set the pace.
template <class Run>
double secondsFor(Run run) {
  constexpr int repeats = 20;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CUevent start = nullptr;
  CUevent stop = nullptr;
  CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  for (int i = 0; i < repeats; ++i) run();
  CUDA(cuStreamEndCapture, stream, &graph);
  CUDA(cuGraphInstantiateWithFlags, &executable, graph, 0);
  CUDA(cuEventCreate, &start, 0);
  CUDA(cuEventCreate, &stop, 0);

  std::vector<float> milliseconds(9);
  for (float& sample : milliseconds) {
    CUDA(cuGraphLaunch, executable, stream);
    CUDA(cuEventRecord, start, stream);
    CUDA(cuGraphLaunch, executable, stream);
    CUDA(cuEventRecord, stop, stream);
    CUDA(cuEventSynchronize, stop);
    CUDA(cuEventElapsedTime, &sample, start, stop);
  }
  CUDA(cuGraphExecDestroy, executable);
  CUDA(cuGraphDestroy, graph);
  std::sort(milliseconds.begin(), milliseconds.end());
  return milliseconds[milliseconds.size() / 2] / 1e3 / repeats;
}

}  // namespace

int main() {
  check::needGpu();
  check::enterPrimaryContext();
  CUDA(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
  constexpr int64_t capacity = int64_t{3} << 27;
  const check::Array arrays[] = {check::Array(capacity), check::Array(capacity),
                                 check::Array(capacity)};
  float* a = arrays[0].data();
  float* b = arrays[1].data();
  float* c = arrays[2].data();

  const auto measure = [&](const char* name, int64_t elements, int passes, auto run) {
    const size_t bytes = elements * passes * sizeof(float);
    const double kernel = secondsFor([&] { CHECK_OK(run()); });
    const double copy = secondsFor([&] {
      CUDA(cuMemcpyDtoDAsync, reinterpret_cast<CUdeviceptr>(c), reinterpret_cast<CUdeviceptr>(a),
           bytes / 2, stream);
    });
    const double gigabytes = static_cast<double>(bytes) / 1e9;
    std::printf("%-12s %10ld %10.1f %8.0f %10.0f %8.0f%%\n", name, elements, kernel * 1e6,
                gigabytes / kernel, gigabytes / copy, 100 * copy / kernel);
  };

  std::printf("%-12s %10s %10s %8s %10s %9s\n", "kernel", "elements", "us", "GB/s", "copy GB/s",
              "of copy");
  for (const int64_t side : {1024, 1021, 4096, 4093, 16384, 16381}) {
    const int64_t n = side * side;
    measure("saxpy", n, 3, [&] { return saxpy::saxpy(1, {a, {n}}, {b, {n}}, stream); });
    measure("elementwise", n, 3,
            [&] { return elementwise::add({a, {n}}, {b, {n}}, {c, {n}}, stream); });
    measure("transpose", n, 2,
            [&] { return transpose::transpose({a, {side, side}}, {c, {side, side}}, stream); });
  }
  return check::result();
}
