// Finds an operator for relu(alpha * A @ B), compiles it with `cutec` and runs it.
#include <cutec/device.h>
#include <cutec/operators/operator.h>

#include <cstdio>

using namespace cutec;
using namespace cutec::ops;

static Status describe(const DeviceBuffer<float>& buffer, int64_t rows, int64_t columns,
                       TensorWrapper& tensor) {
  int64_t shape[] = {rows, columns};
  const DLTensor rowMajor{buffer.data(), {kDLCUDA, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0};
  return TensorWrapper::fromDLPack(rowMajor, tensor);
}

static Status run() {
  const float left[4] = {1, 1, 1, 1};
  const float right[16] = {-1, 0, 1, 2, -1, 0, 1, 2, -1, 0, 1, 2, -1, 0, 1, 2};
  DeviceBuffer<float> a, b, d;
  CUTEC_TRY(a.upload(left, 4));
  CUTEC_TRY(b.upload(right, 16));
  CUTEC_TRY(d.allocate(4));

  GemmArguments args;
  CUTEC_TRY(describe(a, 1, 4, args.A.tensor));
  CUTEC_TRY(describe(b, 4, 4, args.B.tensor));
  CUTEC_TRY(describe(d, 1, 4, args.out.tensor));
  CUTEC_TRY(EpilogueArguments::make("def f(accum, alpha): D = relu(accum * alpha); return D",
                                    {{"alpha", 1.0, {}}, {"D", args.out.tensor, {}}},
                                    args.epilogue.emplace()));
  const Operators found = getOperators(args);
  if (found.empty()) return refuse("no operator takes these tensors");
  CUTEC_TRY(found[0]->run(args));

  float result[4];
  CUTEC_TRY(d.download(result));
  std::printf("%g %g %g %g\n", result[0], result[1], result[2], result[3]);  // 0 0 4 8
  return {};
}

int main() {
  const Status status = run();
  if (!status) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status ? 0 : 1;
}
