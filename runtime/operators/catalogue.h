// The built-in kernels: what each takes, and how long it should run.
#pragma once

#include "runtime/operators/operator.h"

namespace cutec::ops {

// A matrix as the arguments have it: A is (M, K), B is (K, N) and the rest are (M, N).
struct MatrixForm {
  DType dtype = DType::F32;
  bool rowMajor = true;  // Whether the last mode has stride 1. If not, the one before it has.
  // The largest power of two, up to 16, that divides its address and its other strides in bytes.
  uint8_t alignment = 16;

  bool operator==(const MatrixForm&) const = default;
};

struct EpilogueOperand {
  // Number is passed by value. Scalar is one element in memory, Row has N and Column has M.
  enum Kind : uint8_t { Number, Scalar, Row, Column, Matrix } kind = Number;
  MatrixForm form;
  bool isInput = false;
  bool isOutput = false;
  Reduction reduction = Reduction::None;
  Transport load = Transport::Tma;
  Transport store = Transport::Tma;
  uint16_t numBitsPerCopy = 0;  // 0 leaves it to the kernel.

  bool operator==(const EpilogueOperand&) const = default;
};

// All that a kernel's code depends on.
struct Signature {
  static constexpr size_t maxEpilogueOperands = 16;

  bool grouped = false;
  MatrixForm a, b, out;  // With an epilogue, `out` is its D.
  DType accumulator = DType::F32;
  bool fastAccum = false;  // Only where it can matter: for 8-bit floats.
  // Block scaling: how many elements along K share a factor, or 0 for none.
  int scaleBlock = 0;
  DType scaleType = DType::F8E8M0FNU;
  ScaleSwizzleMode scaleSwizzle = ScaleSwizzleMode::Swizzle32x4x4;
  const EpilogueFunction* epilogue = nullptr;
  // One for each of the epilogue's parameters.
  size_t operandCount = 0;
  std::array<EpilogueOperand, maxEpilogueOperands> operandSlots{};

  std::span<const EpilogueOperand> operands() const { return {operandSlots.data(), operandCount}; }
  bool operator==(const Signature&) const = default;
};

struct Problem : Signature {
  GemmProblemSize size;  // Each fits an Int32.
};

// As `Design` in `cutec.kernels`.
struct Design {
  std::array<int, 2> tile{};
  std::array<int, 2> cluster{1, 1};
  bool pingpong = false;
  bool swap = false;
  int split = 1;
};

struct Kernel {
  OperatorMetadata metadata;
  bool grouped = false;
  // The first argument of `export_gemm` or `export_grouped_gemm`: "Design('sm80', (64, 64))".
  std::string configuration;
  // For the functions below.
  int family = 0;  // 90 for sm90.
  Design design;
};

std::span<const Kernel> catalogue();

// Whether its sums leave the tensor cores after each 128 of K, to be added up in Float32.
bool promotes(const Kernel& kernel, const Problem& problem);

// These run on every call, so a success allocates nothing. `grouped` already matches.
Status checkOperands(const Kernel& kernel, const Problem& problem);
Status checkEpilogue(const Kernel& kernel, const Problem& problem);
size_t workspaceBytes(const Kernel& kernel, const Problem& problem);

// How many tiles the clusters share, if each group's ragged end adds `tilesPerGroup` to a column.
double countTiles(const Design& design, const Problem& problem, double tilesPerGroup);

// For a problem that the kernel takes, on a device of compute capability `cc`.
double estimateSeconds(const Kernel& kernel, const Problem& problem, unsigned cc);

}  // namespace cutec::ops
