// The bandwidth of each example, beside a device copy that moves as many bytes.
#include "elementwise.h"
#include "saxpy.h"
#include "tests/gpu/check.h"
#include "transpose.h"

namespace {

CUstream stream;

template <class Batch>
double medianSeconds(Batch batch) {
  CUevent start = nullptr;
  CUevent stop = nullptr;
  CUDA(cuEventCreate, &start, 0);
  CUDA(cuEventCreate, &stop, 0);
  std::vector<double> samples;
  for (int i = 0; i < 9; ++i) {
    float milliseconds = 0;
    batch();
    CUDA(cuEventRecord, start, stream);
    batch();
    CUDA(cuEventRecord, stop, stream);
    CUDA(cuEventSynchronize, stop);
    CUDA(cuEventElapsedTime, &milliseconds, start, stop);
    samples.push_back(milliseconds / 1e3);
  }
  CUDA(cuEventDestroy, start);
  CUDA(cuEventDestroy, stop);
  return check::median(samples);
}

// The better of direct calls and a graph of them. The host sets the pace of small direct calls, and
// the driver copies large arrays more slowly in a graph.
template <class Run>
double secondsFor(Run run) {
  constexpr int repeats = 10;
  const auto direct = [&] {
    for (int i = 0; i < repeats; ++i) run();
  };
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  direct();
  CUDA(cuStreamEndCapture, stream, &graph);
  CUDA(cuGraphInstantiateWithFlags, &executable, graph, 0);
  const double replayed = medianSeconds([&] { CUDA(cuGraphLaunch, executable, stream); });
  CUDA(cuGraphExecDestroy, executable);
  CUDA(cuGraphDestroy, graph);
  return std::min(replayed, medianSeconds(direct)) / repeats;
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
