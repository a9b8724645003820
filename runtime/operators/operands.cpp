#include "runtime/operators/operands.h"

#include <cutec/dlpack_check.h>

#include <algorithm>

namespace cutec::ops {
namespace {

struct ForeignType {
  DType type;
  std::string_view name;  // In PyTorch and NumPy.
  uint8_t code;           // In DLPack.
};

constexpr ForeignType foreignTypes[] = {
    {DType::F16, "float16", kDLFloat},
    {DType::BF16, "bfloat16", kDLBfloat},
    {DType::F32, "float32", kDLFloat},
    {DType::F64, "float64", kDLFloat},
    {DType::Bool, "bool", kDLBool},
    {DType::I8, "int8", kDLInt},
    {DType::I16, "int16", kDLInt},
    {DType::I32, "int32", kDLInt},
    {DType::I64, "int64", kDLInt},
    {DType::U8, "uint8", kDLUInt},
    {DType::U16, "uint16", kDLUInt},
    {DType::U32, "uint32", kDLUInt},
    {DType::U64, "uint64", kDLUInt},
    {DType::F8E4M3FN, "float8_e4m3fn", kDLFloat8_e4m3fn},
    {DType::F8E5M2, "float8_e5m2", kDLFloat8_e5m2},
    {DType::F8E4M3, "float8_e4m3", kDLFloat8_e4m3},
    {DType::F8E8M0FNU, "float8_e8m0fnu", kDLFloat8_e8m0fnu},
    {DType::F6E2M3FN, "float6_e2m3fn", kDLFloat6_e2m3fn},
    {DType::F6E3M2FN, "float6_e3m2fn", kDLFloat6_e3m2fn},
    {DType::F4E2M1FN, "float4_e2m1fn", kDLFloat4_e2m1fn},
    {DType::F4E2M1FN, "float4_e2m1fn_x2", kDLFloat4_e2m1fn},
    {DType::I4, "int4", kDLInt},
};

// Sizes stay far enough below 2^63 that counting their bits cannot overflow.
constexpr int64_t maxElements = int64_t{1} << 56;

bool multiply(int64_t& product, int64_t factor) {
  return !__builtin_mul_overflow(product, factor, &product) && product <= maxElements;
}

int64_t ceilDiv(int64_t a, int64_t b) { return a / b + (a % b != 0); }

Status unpack(TensorWrapper& tensor) {
  int packedMode = -1;
  for (int mode = 0; mode < tensor.rank; ++mode)
    if (tensor.strides[mode] == 1 &&
        (packedMode < 0 || tensor.shape[mode] > 1 || tensor.shape[packedMode] <= 1))
      packedMode = mode;
  const int64_t bits = elementBits(tensor.dtype);
  if (bits >= 8 || packedMode < 0)
    return refuse("a packed tensor holds elements of 4 or 6 bits, and has a mode of stride 1");
  for (int mode = 0; mode < tensor.rank; ++mode) {
    int64_t& count = (mode == packedMode ? tensor.shape : tensor.strides)[mode];
    if (count * 8 % bits != 0)
      return refuse("the bytes of a row do not hold a whole number of ", tensor.dtype);
    count = count * 8 / bits;
  }
  return {};
}

}  // namespace

Status parseNumeric(std::string_view name, DType& type) {
  const std::string_view bare = name.substr(name.rfind('.') + 1);
  const auto* own = std::ranges::find(dtypeInfos, bare, &DTypeInfo::name);
  const auto* foreign = std::ranges::find(foreignTypes, bare, &ForeignType::name);
  if (own != std::end(dtypeInfos)) {
    type = static_cast<DType>(own - dtypeInfos);
  } else if (foreign != std::end(foreignTypes)) {
    type = foreign->type;
  } else {
    return refuse("'", name, "' is not a supported numeric type");
  }
  return {};
}

Status TensorWrapper::make(uint64_t address, DType dtype, std::span<const int64_t> shape,
                           std::span<const int64_t> strides, TensorWrapper& tensor, bool packed) {
  if (shape.size() > maxRank)
    return refuse("a tensor has rank ", shape.size(), ", but the limit is ", maxRank);
  if (!strides.empty() && strides.size() != shape.size())
    return refuse("a tensor of rank ", shape.size(), " has ", strides.size(), " strides");
  tensor = {.address = address, .dtype = dtype, .rank = static_cast<int>(shape.size())};
  int64_t count = 1;
  for (size_t mode = shape.size(); mode-- > 0;) {
    const int64_t stride = strides.empty() ? count : strides[mode];
    if (shape[mode] < 0) return refuse("a tensor has the negative extent ", shape[mode]);
    if (!multiply(count, std::max<int64_t>(shape[mode], 1)) || stride > maxElements ||
        stride < -maxElements)
      return refuse("a tensor's extents or strides are too large");
    tensor.shape[mode] = shape[mode];
    tensor.strides[mode] = stride;
  }
  return packed ? unpack(tensor) : Status();
}

Status TensorWrapper::fromDLPack(const DLTensor& source, TensorWrapper& tensor) {
  const DLDataType element = source.dtype;
  const bool packed = element.code == kDLFloat4_e2m1fn && element.lanes == 2;
  const auto* found = std::ranges::find_if(foreignTypes, [&](const ForeignType& each) {
    return each.code == element.code && elementBits(each.type) == element.bits;
  });
  if (found == std::end(foreignTypes) || (element.lanes != 1 && !packed))
    return refuse("tensors of ", rt::ElementCode{element.code, element.bits, element.lanes}.name(),
                  " are not supported");
  if (source.ndim < 0 || (source.ndim > 0 && !source.shape))
    return refuse("the DLPack tensor has no shape");

  const auto rank = static_cast<size_t>(source.ndim);
  const uint64_t address =
      source.data ? reinterpret_cast<uint64_t>(source.data) + source.byte_offset : 0;
  CUTEC_TRY(make(address, found->type, {source.shape, rank},
                 {source.strides, source.strides ? rank : 0}, tensor, packed));
  const DLDeviceType device = source.device.device_type;
  tensor.onDevice = device == kDLCUDA || device == kDLCUDAHost || device == kDLCUDAManaged;
  if (device == kDLCUDA) tensor.device = source.device.device_id;
  tensor.hasData = source.data || tensor.numel() == 0;
  return {};
}

int64_t TensorWrapper::numel() const {
  int64_t count = 1;
  for (int mode = 0; mode < rank; ++mode) count *= shape[mode];
  return count;
}

bool TensorWrapper::isContiguous() const {
  const int64_t count = numel();
  // Each turn finds the mode that steps over all those before it.
  for (int64_t filled = 1; filled < count;) {
    int mode = 0;
    while (mode < rank && (strides[mode] != filled || shape[mode] == 1)) ++mode;
    if (mode == rank) return false;
    filled *= shape[mode];
  }
  return true;
}

std::string toString(const TensorWrapper& tensor) {
  std::string text = "(";
  for (int mode = 0; mode < tensor.rank; ++mode)
    text += (mode ? ", " : "") + std::to_string(tensor.shape[mode]);
  return text + (tensor.rank == 1 ? ",)" : ")");
}

Status ScaleMode::make(std::span<const int64_t> extents, ScaleMode& mode) {
  while (extents.size() > 3 && extents[0] == 1) extents = extents.subspan(1);
  int64_t volume = 1;
  const auto isValid = [&](int64_t extent) { return extent > 0 && multiply(volume, extent); };
  if (extents.empty() || extents.size() > 3 || !std::ranges::all_of(extents, isValid))
    return refuse("a scale mode is a block of up to three positive extents, such as (1, 1, 32)");
  mode = {};
  std::ranges::copy_backward(extents, mode.block.end());
  return {};
}

Status numelScale(std::span<const int64_t> quantizedShape, ScaleMode mode, ScaleSwizzleMode swizzle,
                  int64_t& count) {
  if (quantizedShape.size() != 2 && quantizedShape.size() != 3)
    return refuse("quantized_shape must have rank 2 or 3, not ", quantizedShape.size());
  if (swizzle > ScaleSwizzleMode::Swizzle32x4x4)
    return refuse("unrecognized swizzle mode ", static_cast<int>(swizzle));
  TensorWrapper quantized;
  CUTEC_TRY(TensorWrapper::make(0, DType::U8, quantizedShape, {}, quantized));
  CUTEC_TRY(ScaleMode::make(std::array(mode.block), mode));
  int64_t rows = ceilDiv(quantized.extentFromEnd(1), mode.block[1]);
  int64_t blocks = ceilDiv(quantized.extentFromEnd(0), mode.block[2]);
  if (swizzle == ScaleSwizzleMode::Swizzle32x4x4) {
    rows = ceilDiv(rows, 128) * 128;
    blocks = ceilDiv(blocks, 4) * 4;
  }
  count = ceilDiv(quantized.extentFromEnd(2), mode.block[0]);
  return multiply(count, rows) && multiply(count, blocks) ? Status()
                                                          : refuse("the scale tensor is too large");
}

}  // namespace cutec::ops
