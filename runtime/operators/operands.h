// Tensors, and the operands that are made of them. None owns its memory.
#pragma once

#include <cutec/dtype.h>
#include <dlpack/dlpack.h>

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "errors.h"

namespace cutec {
inline const char* toString(DType type) { return info(type).name; }
}  // namespace cutec

namespace cutec::ops {

// NumericLike: our name for a type ("Float16"), PyTorch's ("torch.float16") or NumPy's ("float16").
Status parseNumeric(std::string_view name, DType& type);

// Its shape and strides count logical elements, even where a byte holds two.
struct TensorWrapper {
  static constexpr int maxRank = 6;

  uint64_t address = 0;
  DType dtype = DType::F32;
  bool hasData = true;   // False for a tensor that only serves to compile ahead.
  bool onDevice = true;  // False in host memory, which only the simulator can take.
  bool readOnly = false;
  int device = -1;  // The number of its GPU, if that is known.
  int rank = 0;
  std::array<int64_t, maxRank> shape{};
  std::array<int64_t, maxRank> strides{};

  // Empty `strides` mean row-major. With `packed`, the shape and strides count bytes, as PyTorch's
  // float4_e2m1fn_x2 does, whose elements of 4 or 6 bits lie along the mode of stride 1.
  static Status make(uint64_t address, DType dtype, std::span<const int64_t> shape,
                     std::span<const int64_t> strides, TensorWrapper& tensor, bool packed = false);
  // TensorLike. A null `data` with elements gives a tensor with no data.
  static Status fromDLPack(const DLTensor& source, TensorWrapper& tensor);

  // Modes count from the end: 0 is the last. A mode that is not there has extent 1 and stride 0.
  int64_t extentFromEnd(int mode) const { return mode < rank ? shape[rank - 1 - mode] : 1; }
  int64_t strideFromEnd(int mode) const { return mode < rank ? strides[rank - 1 - mode] : 0; }
  int64_t numel() const;
  // Whether its elements fill a range of memory, in any order of modes.
  bool isContiguous() const;

  bool operator==(const TensorWrapper&) const = default;
};

std::string toString(const TensorWrapper& tensor);  // Its shape: "(128, 64)".

// The block of elements that share a scale factor.
struct ScaleMode {
  std::array<int64_t, 3> block{1, 1, 1};  // (batch, row, column)

  // A shorter tuple has leading ones, and a longer one must. So (1, 16) is (1, 1, 16).
  static Status make(std::span<const int64_t> extents, ScaleMode& mode);
  int64_t numel() const { return block[0] * block[1] * block[2]; }
  bool operator==(const ScaleMode&) const = default;
};

inline constexpr ScaleMode Blockwise1x16{{1, 1, 16}};
inline constexpr ScaleMode Blockwise1x32{{1, 1, 32}};
inline constexpr ScaleMode Blockwise1x128{{1, 1, 128}};
inline constexpr ScaleMode Blockwise128x128{{1, 128, 128}};

enum class ScaleSwizzleMode : uint8_t { SwizzleNone, Swizzle32x4x4 };

// How many scale factors a quantized tensor of shape (L, outer, K) or (outer, K) has.
Status numelScale(std::span<const int64_t> quantizedShape, ScaleMode mode, ScaleSwizzleMode swizzle,
                  int64_t& count);

struct Scale {
  TensorWrapper tensor;
  ScaleMode mode;
  ScaleSwizzleMode swizzle = ScaleSwizzleMode::SwizzleNone;
};

// A bare tensor converts to a dense operand.
struct Operand {
  TensorWrapper tensor;
  std::optional<Scale> scale;

  Operand() = default;
  Operand(const TensorWrapper& dense) : tensor(dense) {}
};

using DenseTensor = Operand;

// Its value is `scale * quantized`.
struct ScaledOperand : Operand {
  ScaledOperand(const TensorWrapper& quantized, const TensorWrapper& factors, ScaleMode mode,
                ScaleSwizzleMode swizzle)
      : Operand(quantized) {
    scale = {factors, mode, swizzle};
  }
};

}  // namespace cutec::ops
