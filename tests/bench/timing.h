// Times work on one stream.
#pragma once

#include <cutec/scalar.h>

#include <random>

#include "tests/gpu/check.h"

namespace bench {

inline CUstream stream;

inline void start() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  check::needGpu();
  check::enterPrimaryContext();
  CUDA(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
}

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

// Seeded values between -1 and 1. Real data matters, because it sets the GPU's power and clock.
inline cutec::DeviceBuffer<cutec::BFloat16> randomArray(size_t size) {
  constexpr size_t period = 1'000'003;
  std::vector<cutec::BFloat16> values(size);
  std::minstd_rand random(size);
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (size_t i = 0; i < size; ++i)
    values[i] = i < period ? cutec::convert<cutec::BFloat16>(uniform(random)) : values[i - period];
  cutec::DeviceBuffer<cutec::BFloat16> buffer;
  CHECK_OK(buffer.upload(values.data(), size));
  return buffer;
}

}  // namespace bench
