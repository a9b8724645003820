#include "runtime/operators/scales.h"

namespace cutec::ops {
namespace {

// Gives the view the tensor's strides, if the tensor's shape shows which mode is which.
Status followStrides(const char* name, const TensorWrapper& tensor, int kMode,
                     TensorWrapper& view) {
  const auto runsAlongK = [&](int mode) {
    return tensor.rank <= 3 && tensor.extentFromEnd(mode) == view.shape[2] &&
           tensor.extentFromEnd(1 - mode) == view.shape[1];
  };
  const int own = runsAlongK(kMode) ? kMode : 1 - kMode;
  if (!runsAlongK(own)) {
    const bool isTransposed = tensor.rank == 2 && tensor.shape[0] == view.shape[2];
    if (isRowMajor(tensor) || isTransposed) return {};
    return refuse(name, "'s scale tensor must be shaped like its blocks, or be row-major");
  }
  // A square could be meant either way round.
  if (runsAlongK(1 - own) && view.shape[2] > 1 && tensor.strideFromEnd(own) != 1)
    return refuse(name, "'s scale tensor is square, so it must have stride 1 along K");
  const int modes[] = {2, 1 - own, own};
  for (int i = 0; i < 3; ++i)
    if (view.shape[i] > 1) view.strides[i] = tensor.strideFromEnd(modes[i]);
  return {};
}

}  // namespace

bool isRowMajor(const TensorWrapper& tensor) {
  int64_t filled = 1;
  for (int mode = 0; mode < tensor.rank; filled *= tensor.extentFromEnd(mode++))
    if (tensor.extentFromEnd(mode) > 1 && tensor.strideFromEnd(mode) != filled)
      return tensor.numel() == 0;
  return true;
}

Status viewScales(const char* name, const Operand& factor, int kMode, TensorWrapper& view) {
  const auto& [tensor, mode, swizzle] = *factor.scale;
  std::array shape{factor.tensor.extentFromEnd(2), factor.tensor.extentFromEnd(1 - kMode),
                   factor.tensor.extentFromEnd(kMode)};
  int64_t count = 0;
  CUTEC_TRY(numelScale(shape, mode, swizzle, count));
  if (!tensor.isContiguous()) return refuse(name, "'s scale tensor must be contiguous");
  if (tensor.numel() != count)
    return refuse(name, "'s scale tensor must have ", count, " elements, but has ", tensor.numel());
  if (count > INT32_MAX) return refuse(name, " must have under 2^31 scales");
  if (mode.block[0] != 1) return refuse(name, "'s batches cannot share scales");
  if (tensor.address % 16 != 0) return refuse(name, "'s scale tensor must be aligned to 16 bytes");
  if (swizzle != ScaleSwizzleMode::SwizzleNone)
    return TensorWrapper::make(tensor.address, tensor.dtype, std::array{count}, {}, view);

  for (const int i : {1, 2}) shape[i] = (shape[i] + mode.block[i] - 1) / mode.block[i];
  CUTEC_TRY(TensorWrapper::make(tensor.address, tensor.dtype, shape, {}, view));
  return count == 0 ? Status() : followStrides(name, tensor, kMode, view);
}

}  // namespace cutec::ops
