// The built-in kernels: what each takes, and how long it should run.
#pragma once

#include "runtime/operators/operator.h"

namespace cutec::ops {

// A matrix as the arguments have it: A is (M, K), B is (K, N) and the rest are (M, N).
struct MatrixForm {
  DType dtype = DType::F32;
  bool rowMajor = true;  // Whether the last mode has stride 1. If not, the one before it has.
  // The largest power of two, up to 16, that divides its address and its other strides in bytes.
  // For elements that are narrower than a byte, up to 32.
  uint8_t alignment = 16;

  bool operator==(const MatrixForm&) const = default;
};

struct EpilogueOperand {
  // Number is passed by value. Scalar is one element for each batch, Row has N and Column has M.
  enum Kind : uint8_t { Number, Scalar, Row, Column, Matrix } kind = Number;
  MatrixForm form;
  bool isInput = false;
  bool isOutput = false;
  bool isHalf = false;
  bool isBoolean = false;  // Then its form says Uint8.
  Transport load = Transport::Tma;
  Transport store = Transport::Tma;
  uint16_t numBitsPerCopy = 0;  // 0 leaves it to the kernel.

  bool operator==(const EpilogueOperand&) const = default;
};

// How many elements of a factor share a scale: `block` along K, or 0 if none do, by `rows`.
struct Scaling {
  int block = 0, rows = 1;
  DType dtype = DType::F32;
  ScaleSwizzleMode swizzle = ScaleSwizzleMode::SwizzleNone;

  bool operator==(const Scaling&) const = default;
};

// All that a kernel's code depends on.
struct Signature {
  static constexpr size_t maxEpilogueOperands = 64;

  bool grouped = false;
  MatrixForm a, b, out;  // With an epilogue, `out` is its D.
  DType accumulator = DType::F32;
  bool fastAccum = false;  // Only where it can matter: for 8-bit floats.
  bool roundsEachStep = false;
  Scaling aScaling, bScaling;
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
  int resident = 1;
  bool dynamic = false;
  bool onlyMixed = false;  // It is there for a narrow factor, and is a poor choice for others.
  // Its measured times, as multiples of what the cost model gives for its shape.
  struct Pace {
    double loop = 1, epilogue = 1;
  } pace;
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
std::span<const Design> hopperDenseDesigns();

bool isFp8(DType type);
// Whether one factor has 16 bits, and the other is widened to that.
bool isMixed(const Problem& problem);

// Whether its sums leave the tensor cores after each 128 of K, to be added up in Float32.
bool promotes(const Kernel& kernel, const Problem& problem);

// Gives false, and words the reason only if there is a place for it. A search needs none.
struct Refuser {
  Status* reason = nullptr;

  template <class... Parts>
  bool operator()(const Parts&... parts) const {
    if (reason) *reason = refuse(parts...);
    return false;
  }
};

// These run on every call, so a success allocates nothing. `grouped` already matches.
bool takesTypes(const Kernel& kernel, const Problem& problem, Refuser refuse);
bool takesOperands(const Kernel& kernel, const Problem& problem, Refuser refuse);
Status checkEpilogue(const Problem& problem);

// How many tiles the clusters share, if each group's ragged end adds `tilesPerGroup` to a column.
double countTiles(const Design& design, const Problem& problem, double tilesPerGroup);

// What the model needs of a problem, whichever kernel runs it.
struct Workload {
  explicit Workload(const Problem& problem);

  const Problem& problem;
  double bits;                       // Of the wider factor.
  double depth;                      // K, in that factor's bytes.
  std::array<double, 2> narrowness;  // A's and B's widths, as shares of that one.
  double resultBytes;                // What the epilogue moves for each element of the result.
  bool isMixed, straddles, halvesColumns, needsRegisters;
};

// For a problem that the kernel takes, on that device or else one of its own generation.
double estimateSeconds(const Kernel& kernel, const Workload& workload,
                       std::optional<TargetSm> target);

}  // namespace cutec::ops
