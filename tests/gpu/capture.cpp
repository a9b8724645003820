// A function's first call, which loads its kernels, can be captured in a graph.
#include "check.h"
#include "launches.h"
#include "saxpy.h"

int main() {
  check::needGpu();
  check::enterPrimaryContext();
  constexpr int n = 20000;
  const check::Array x(n);
  const check::Array y(n);
  CUstream stream = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CUDA(cuStreamCreate, &stream, CU_STREAM_DEFAULT);

  CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK_OK(saxpy::saxpy(1, {x.data(), {n}}, {y.data(), {n}}, stream));
  for (int i = 0; i < 2; ++i) CHECK_OK(launches::reverse({y.data(), {n}}, stream));
  CUDA(cuStreamEndCapture, stream, &graph);
  CHECK(y.holdsPatternTimes(1));

  size_t nodes = 0;
  CUDA(cuGraphGetNodes, graph, nullptr, &nodes);
  CHECK(nodes == 3);
  CUDA(cuGraphInstantiateWithFlags, &executable, graph, 0);
  for (int i = 0; i < 2; ++i) CUDA(cuGraphLaunch, executable, stream);
  CHECK(y.holdsPatternTimes(3));
  return check::result();
}
