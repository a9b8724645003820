// What an operation is to be run on.
#pragma once

#include "epilogue.h"

namespace cutec::ops {

// An operator that has run-time controls derives its own. The built-in ones have none.
struct PerformanceControls {
  virtual ~PerformanceControls() = default;
};

struct RuntimeArguments {
  enum class Kind : uint8_t { Other, Gemm, GroupedGemm };

  std::shared_ptr<const PerformanceControls> performance;
  std::optional<EpilogueArguments> epilogue;

  virtual ~RuntimeArguments() = default;
  virtual Kind kind() const { return Kind::Other; }
  // Whether they agree with each other, whichever operator runs them.
  virtual Status validate() const { return {}; }
};

struct GemmProblemSize {
  int64_t M = 0, N = 0, K = 0, L = 1;

  bool operator==(const GemmProblemSize&) const = default;
};

// out = A @ B, for (L, M, K), (L, K, N) and (L, M, N), or all three without L.
struct GemmArguments : RuntimeArguments {
  Operand A, B, out;
  DType accumulatorType = DType::F32;
  // Lets Hopper keep sums of 8-bit floats in its tensor cores, which drop their low bits.
  bool useFastAccum = false;

  GemmArguments() = default;
  GemmArguments(const Operand& a, const Operand& b, const Operand& result,
                DType accumulator = DType::F32)
      : A(a), B(b), out(result), accumulatorType(accumulator) {}

  Kind kind() const override { return Kind::Gemm; }
  Status validate() const override;
  virtual GemmProblemSize problemSize() const;
  // As `out`, unless the epilogue halves its columns. Only its shape means anything.
  TensorWrapper accumulatorShape() const;
};

// out[start:end] = A[start:end] @ B[i], where `end` is offsets[i] and `start` is the end before it.
// A is (M, K) or (1, M, K), and `out` likewise. The problem's L is the number of groups.
struct GroupedGemmArguments : GemmArguments {
  Operand offsets;  // Int32, on the device.

  GroupedGemmArguments() = default;
  GroupedGemmArguments(const Operand& a, const Operand& b, const Operand& result, DType accumulator,
                       const Operand& ends)
      : GemmArguments(a, b, result, accumulator), offsets(ends) {}

  Kind kind() const override { return Kind::GroupedGemm; }
  Status validate() const override;
  GemmProblemSize problemSize() const override;
};

}  // namespace cutec::ops
