#include "runtime/operators/problem.h"

#include <algorithm>
#include <bit>

#include "runtime/operators/reduction.h"
#include "runtime/operators/scales.h"

namespace cutec::ops {
namespace {

// The modes of a tensor, counted from its end.
enum Mode : uint8_t { Columns, Rows, Batches };

bool steps(const TensorWrapper& tensor, int mode) { return tensor.extentFromEnd(mode) > 1; }
bool varies(const TensorWrapper& tensor, int mode) {
  return tensor.extentFromEnd(mode) == 0 ||
         (steps(tensor, mode) && tensor.strideFromEnd(mode) != 0);
}
bool isCompact(const TensorWrapper& tensor, int mode) {
  return !steps(tensor, mode) || tensor.strideFromEnd(mode) == 1 || tensor.numel() == 0;
}

uint8_t alignmentOf(const TensorWrapper& tensor, int compactMode) {
  uint64_t bits = tensor.address * 8 | (elementBits(tensor.dtype) < 8 ? 256 : 128);
  for (const int mode : {Columns, Rows, Batches})
    if (mode != compactMode && steps(tensor, mode))
      bits |= static_cast<uint64_t>(tensor.strideFromEnd(mode)) * elementBits(tensor.dtype);
  return static_cast<uint8_t>((bits & -bits) / 8);
}

int compactModeOf(const EpilogueOperand& operand) { return operand.form.rowMajor ? Columns : Rows; }

Status checkForwards(std::string_view name, const TensorWrapper& tensor) {
  for (const int mode : {Columns, Rows, Batches})
    if (steps(tensor, mode) && tensor.strideFromEnd(mode) < 0)
      return refuse(name, " has a negative stride");
  return {};
}

Status describeForm(std::string_view name, const TensorWrapper& tensor, MatrixForm& form) {
  if (!isCompact(tensor, Columns) && !isCompact(tensor, Rows))
    return refuse(name, " must have stride 1 in one of its last two modes");
  CUTEC_TRY(checkForwards(name, tensor));
  form.dtype = tensor.dtype;
  // A single column is better seen as column-major, since then no stride has to be aligned.
  form.rowMajor = isCompact(tensor, Columns) && (steps(tensor, Columns) || !steps(tensor, Rows) ||
                                                 tensor.strideFromEnd(Rows) != 1);
  form.alignment = alignmentOf(tensor, form.rowMajor ? Columns : Rows);
  if (form.alignment * 8 < elementBits(form.dtype) || form.alignment == 0)
    return refuse(name, " is not aligned to its elements");
  return {};
}

Status checkWritable(std::string_view name, const TensorWrapper& tensor) {
  if (tensor.readOnly) return refuse(name, " is read-only, but the operator writes it");
  if (tensor.numel() == 0) return {};
  for (const int inner : {Columns, Rows, Batches}) {
    if (!steps(tensor, inner)) continue;
    const int64_t stride = tensor.strideFromEnd(inner);
    bool overlaps = stride == 0;
    for (const int outer : {Columns, Rows, Batches}) {
      const int64_t other = tensor.strideFromEnd(outer);
      if (outer != inner && steps(tensor, outer) && other >= stride)
        overlaps |= other <= __int128{stride} * (tensor.extentFromEnd(inner) - 1);
    }
    if (overlaps)
      return refuse(name, " is written, so its strides must not make its elements overlap");
  }
  return {};
}

Scaling scalingOf(const Operand& factor) {
  if (!factor.scale) return {};
  const auto& [tensor, mode, swizzle] = *factor.scale;
  const auto bounded = [](int64_t n) { return static_cast<int>(std::min<int64_t>(n, INT32_MAX)); };
  return {bounded(mode.block[2]), bounded(mode.block[1]), tensor.dtype, swizzle};
}

Status checkScale(const char* name, const Operand& factor, int kMode, bool isGathered) {
  if (!factor.scale) return {};
  TensorWrapper view;
  CUTEC_TRY(viewScales(name, factor, kMode, view));
  if (!isGathered || isRowMajor(view)) return {};
  return refuse(name, "'s scale tensor is shaped like its blocks, so its order in memory must be ",
                "(L, blocks of M or N, blocks of K)");
}

Status describeScales(const GemmArguments& args, Problem& problem) {
  if (args.out.scale) return refuse("out must be a dense tensor");
  problem.aScaling = scalingOf(args.A);
  problem.bScaling = scalingOf(args.B);
  // The scales that sm100's tensor cores read are gathered several at once.
  const int least = std::min(problem.aScaling.block, problem.bScaling.block);
  const bool isGathered = least > 0 && least <= 32;
  CUTEC_TRY(checkScale("A", args.A, Columns, isGathered));
  return checkScale("B", args.B, Rows, isGathered);
}

const Operand& offsetsOf(const GemmArguments& args) {
  return static_cast<const GroupedGemmArguments&>(args).offsets;
}

Status checkOffsets(const GemmArguments& args) {
  const TensorWrapper& offsets = offsetsOf(args).tensor;
  const int64_t groups = args.problemSize().L;
  if (offsetsOf(args).scale || offsets.dtype != DType::I32 || !offsets.isContiguous() ||
      offsets.address % 4 != 0)
    return refuse("offsets must be a dense, contiguous Int32 tensor, aligned to 4 bytes");
  if (offsets.numel() != groups)
    return refuse("offsets must have an element for each of the ", groups, " groups, but has ",
                  offsets.numel());
  return {};
}

const TensorWrapper& resultOf(const GemmArguments& args) {
  if (args.epilogue)
    for (const EpilogueValue& each : args.epilogue->values)
      if (const auto* tensor = std::get_if<TensorWrapper>(&each.value); tensor && each.name == "D")
        return *tensor;
  return args.out.tensor;
}

EpilogueOperand::Kind kindOf(const TensorWrapper& tensor, const GemmProblemSize& size) {
  const auto isWhole = [&](int mode, int64_t extent) {
    return varies(tensor, mode) || (extent == 1 && mode < tensor.rank);
  };
  if (isWhole(Rows, size.M) && isWhole(Columns, size.N)) return EpilogueOperand::Matrix;
  if (varies(tensor, Rows)) return EpilogueOperand::Column;
  return varies(tensor, Columns) ? EpilogueOperand::Row : EpilogueOperand::Scalar;
}

// A tensor of the epilogue's, as a kernel takes it.
struct Taken {
  TensorWrapper tensor;
  GemmProblemSize size;  // That of a whole matrix of its kind.
  EpilogueOperand::Kind kind = EpilogueOperand::Matrix;
  bool isBoolean = false;
};

Status take(const GemmArguments& args, size_t index, const GemmProblemSize& size, Taken& taken) {
  const EpilogueFunction::Parameter& parameter = args.epilogue->function->parameters[index];
  taken = {std::get<TensorWrapper>(args.epilogue->values[index].value), size};
  if (!parameter.isOutput) {
    taken.kind = kindOf(taken.tensor, size);
    taken.isBoolean = taken.tensor.dtype == DType::Bool;
    if (taken.isBoolean) taken.tensor.dtype = DType::U8;
  }
  if (parameter.isHalf) taken.size.N /= 2;
  if (!parameter.isReduction) return {};

  ReductionView view;
  CUTEC_TRY(viewReduction(args, parameter, taken.tensor, view));
  taken.tensor = view.tensor;
  taken.size.L = view.tensor.extentFromEnd(Batches);
  if (view.reducesRows != view.reducesColumns) {
    taken.kind = view.reducesRows ? EpilogueOperand::Row : EpilogueOperand::Column;
    return {};
  }
  taken.kind = EpilogueOperand::Scalar;
  if (view.reducesRows && taken.size.L == 1) return {};
  return refuse("the reduction ", parameter.name, " must be along rows, along columns or of all");
}

// Whether a kernel that was compiled for this kind and order of modes finds each element.
bool hasLayout(const TensorWrapper& tensor, const EpilogueOperand& wanted,
               const GemmProblemSize& size) {
  const auto isWhole = [&](int mode) {
    return tensor.extentFromEnd(mode) == (mode == Rows ? size.M : size.N);
  };
  switch (wanted.kind) {
    case EpilogueOperand::Number: return false;
    case EpilogueOperand::Scalar: return !varies(tensor, Columns) && !varies(tensor, Rows);
    case EpilogueOperand::Row:
      return !varies(tensor, Rows) && isWhole(Columns) && isCompact(tensor, Columns);
    case EpilogueOperand::Column:
      return !varies(tensor, Columns) && isWhole(Rows) && isCompact(tensor, Rows);
    case EpilogueOperand::Matrix: break;
  }
  // An input's rows or columns may all be the same one.
  const int compact = compactModeOf(wanted);
  return isWhole(compact) && isCompact(tensor, compact) &&
         (isWhole(1 - compact) || (wanted.isInput && !wanted.isOutput));
}

Status describeTensor(const EpilogueValue& value, const TensorWrapper& tensor,
                      const GemmProblemSize& size, EpilogueOperand& operand) {
  const std::string& name = value.name;
  if (operand.kind == EpilogueOperand::Matrix) {
    CUTEC_TRY(describeForm(name, tensor, operand.form));
  } else {
    CUTEC_TRY(checkForwards(name, tensor));
    operand.form = {tensor.dtype, operand.kind != EpilogueOperand::Column};
    operand.form.alignment = alignmentOf(tensor, compactModeOf(operand));
    if (operand.form.alignment < byteWidth(tensor.dtype))
      return refuse(name, " is not aligned to its elements");
    if (operand.kind == EpilogueOperand::Scalar)
      operand.form.alignment = static_cast<uint8_t>(byteWidth(tensor.dtype));
    if (!hasLayout(tensor, operand, size))
      return refuse(name, " must be a matrix, one element, or a row or column of stride 1");
  }
  if (operand.isOutput) CUTEC_TRY(checkWritable(name, tensor));
  if (operand.isOutput && operand.kind != EpilogueOperand::Matrix && tensor.dtype != DType::F32)
    return refuse("the reduction ", name, " must be Float32, not ", tensor.dtype);
  if (!value.movement) return {};

  CUTEC_TRY(value.movement->validate());
  (value.movement->direction == Movement::Load ? operand.load : operand.store) =
      value.movement->via;
  const int bits = value.movement->numBitsPerCopy.value_or(0);
  if (bits != 0 && (bits < elementBits(tensor.dtype) || bits > operand.form.alignment * 8))
    return refuse(name, "'s num_bits_per_copy is ", bits, ", but its type and alignment allow ",
                  elementBits(tensor.dtype), " to ", operand.form.alignment * 8);
  operand.numBitsPerCopy = static_cast<uint16_t>(bits);
  return {};
}

bool wantsFastAccum(const GemmArguments& args) {
  return args.useFastAccum && isFp8(args.A.tensor.dtype) && isFp8(args.B.tensor.dtype) &&
         !args.A.scale;
}

Status mismatch(std::string_view what) {
  return refuse("the artifact was compiled for other arguments: ", what,
                " differs in type, layout or alignment");
}

}  // namespace

Status describeOperands(const GemmArguments& args, Problem& problem) {
  problem.grouped = args.kind() == RuntimeArguments::Kind::GroupedGemm;
  problem.size = args.problemSize();
  const auto [M, N, K, L] = problem.size;
  if (std::max({M, N, K, L}) > INT32_MAX) return refuse("M, N, K and L must each be under 2^31");
  problem.accumulator = args.accumulatorType;
  problem.fastAccum = wantsFastAccum(args);
  CUTEC_TRY(describeForm("A", args.A.tensor, problem.a));
  CUTEC_TRY(describeForm("B", args.B.tensor, problem.b));
  CUTEC_TRY(describeForm("out", resultOf(args), problem.out));
  CUTEC_TRY(checkWritable("out", resultOf(args)));
  CUTEC_TRY(describeScales(args, problem));
  return problem.grouped ? checkOffsets(args) : Status();
}

Status describeEpilogueOperands(const GemmArguments& args, Problem& problem) {
  if (!args.epilogue) return {};
  const auto& [function, values, roundsEachStep] = *args.epilogue;
  if (values.size() > Signature::maxEpilogueOperands)
    return refuse("the epilogue has ", values.size(), " inputs and outputs, but the limit is ",
                  Signature::maxEpilogueOperands);
  problem.epilogue = function;
  problem.roundsEachStep = roundsEachStep;
  problem.operandCount = values.size();
  for (size_t i = 0; i < values.size(); ++i) {
    const EpilogueFunction::Parameter& parameter = function->parameters[i];
    EpilogueOperand& operand = problem.operandSlots[i];
    operand = {
        .isInput = parameter.isInput, .isOutput = parameter.isOutput, .isHalf = parameter.isHalf};
    if (Taken taken; std::holds_alternative<TensorWrapper>(values[i].value)) {
      CUTEC_TRY(take(args, i, problem.size, taken));
      operand.kind = taken.kind;
      operand.isBoolean = taken.isBoolean;
      CUTEC_TRY(describeTensor(values[i], taken.tensor, taken.size, operand));
    }
  }
  return {};
}

Status Leaves::checkData(std::string_view name, const TensorWrapper& tensor) {
  if (!tensor.hasData) return refuse(name, " has no data, so it serves only to compile");
  if (!tensor.onDevice && !driver().simulated) return refuse(name, " is not in CUDA memory");
  if (device_ < 0) device_ = tensor.device;
  if (tensor.device >= 0 && tensor.device != device_)
    return refuse(name, " is on GPU ", tensor.device, ", but another tensor is on GPU ", device_);
  return {};
}

Status Leaves::addTensor(std::string_view name, const TensorWrapper& tensor,
                         const EpilogueOperand& wanted, const GemmProblemSize& size) {
  CUTEC_TRY(checkData(name, tensor));
  const int compact = compactModeOf(wanted);
  if (tensor.dtype != wanted.form.dtype || !hasLayout(tensor, wanted, size) ||
      alignmentOf(tensor, compact) < wanted.form.alignment)
    return mismatch(name);

  const bool isMatrix = wanted.kind == EpilogueOperand::Matrix;
  const int64_t extents[] = {isMatrix || wanted.kind == EpilogueOperand::Row ? size.N : 1,
                             isMatrix || wanted.kind == EpilogueOperand::Column ? size.M : 1,
                             size.L};
  // A mode of one element may have any stride, so it gets one that TMA accepts.
  const int64_t aligned = (extents[compact] / 128 + 1) * 128;
  add(tensor.address);
  for (const int mode : {Batches, Rows, Columns}) add(extents[mode]);
  for (const int mode : {Batches, Rows, Columns}) {
    const int64_t own = steps(tensor, mode) ? tensor.strideFromEnd(mode) : 0;
    const int64_t stride = extents[mode] > 1 ? own : aligned;
    const bool isShared = wanted.kind == EpilogueOperand::Scalar
                              ? mode != Batches || wanted.isOutput
                              : !isMatrix && mode != compact && mode != Batches;
    add(isShared ? 0 : (mode == compact ? 1 : stride));
  }
  return {};
}

Status Leaves::addVector(std::string_view name, const TensorWrapper& tensor) {
  add(tensor.address);
  add(tensor.numel());
  add(1);
  return checkData(name, tensor);
}

Status Leaves::addScales(const Operand& factor, int kMode) {
  if (!factor.scale) return {};
  TensorWrapper view;
  CUTEC_TRY(viewScales("a factor", factor, kMode, view));
  add(view.address);
  for (const auto& each : {view.shape, view.strides})
    for (int mode = 0; mode < view.rank; ++mode) add(each[mode]);
  return checkData("a scale tensor", factor.scale->tensor);
}

Status Leaves::addEpilogue(const Signature& signature, const GemmArguments& args,
                           const GemmProblemSize& size) {
  for (size_t i = 0; i < signature.operandCount; ++i) {
    const EpilogueValue& each = args.epilogue->values[i];
    const EpilogueOperand& wanted = signature.operandSlots[i];
    if (const auto* number = std::get_if<double>(&each.value)) {
      if (wanted.kind != EpilogueOperand::Number) return mismatch(each.name);
      add(std::bit_cast<uint32_t>(static_cast<float>(*number)));
      continue;
    }
    Taken taken;
    CUTEC_TRY(take(args, i, size, taken));
    if ((wanted.isOutput && taken.kind != wanted.kind) || (wanted.isBoolean && !taken.isBoolean))
      return mismatch(each.name);
    CUTEC_TRY(addTensor(each.name, taken.tensor, wanted, taken.size));
  }
  return {};
}

Status Leaves::bind(const Signature& signature, const GemmArguments& args, CUstream stream) {
  const auto matrix = [](MatrixForm form) {
    return EpilogueOperand{.kind = EpilogueOperand::Matrix, .form = form};
  };
  if (signature.epilogue != (args.epilogue ? args.epilogue->function : nullptr) ||
      signature.roundsEachStep != (args.epilogue && args.epilogue->roundsEachStep))
    return mismatch("the epilogue");
  if (signature.fastAccum != wantsFastAccum(args))
    return refuse("the artifact was compiled ", signature.fastAccum ? "with" : "without",
                  " fast accumulation");

  const auto [M, N, K, groups] = args.problemSize();
  const int64_t L = signature.grouped ? 1 : groups;
  CUTEC_TRY(addTensor("A", args.A.tensor, matrix(signature.a), {.M = M, .N = K, .L = L}));
  CUTEC_TRY(addTensor("B", args.B.tensor, matrix(signature.b), {.M = K, .N = N, .L = groups}));
  if (signature.grouped) CUTEC_TRY(addVector("offsets", offsetsOf(args).tensor));
  if (signature.aScaling != scalingOf(args.A) || signature.bScaling != scalingOf(args.B))
    return mismatch("a scale tensor");
  CUTEC_TRY(addScales(args.A, Columns));
  CUTEC_TRY(addScales(args.B, Rows));
  const GemmProblemSize size{M, N, K, L};
  CUTEC_TRY(args.epilogue ? addEpilogue(signature, args, size)
                          : addTensor("out", args.out.tensor, matrix(signature.out), size));
  add(reinterpret_cast<uint64_t>(stream));
  return {};
}

}  // namespace cutec::ops
