#include "runtime/operators/aliasing.h"

namespace cutec::ops {
namespace {

using Bits = __int128;

struct Range {
  Bits begin, end;
};

Bits strideOf(const TensorWrapper& tensor, int mode) {
  return Bits{tensor.strides[mode]} * elementBits(tensor.dtype);
}

// With a period, it leaves out the modes that step by a multiple of that.
Range rangeOf(const TensorWrapper& tensor, Bits period = 0) {
  const Bits start = Bits{tensor.address} * 8;
  Range range{start, start + elementBits(tensor.dtype)};
  for (int mode = 0; mode < tensor.rank; ++mode) {
    const Bits stride = strideOf(tensor, mode);
    if (period == 0 || stride % period != 0)
      (stride < 0 ? range.begin : range.end) += stride * (tensor.shape[mode] - 1);
  }
  return range;
}

// Whether they keep to different parts of each period, as two sets of a matrix's columns do.
bool interleave(const TensorWrapper& a, const TensorWrapper& b, Bits period) {
  const Range x = rangeOf(a, period), y = rangeOf(b, period);
  const Bits distance = ((y.begin - x.begin) % period + period) % period;
  return x.end - x.begin <= distance && y.end - y.begin <= period - distance;
}

bool mayOverlap(const TensorWrapper& a, const TensorWrapper& b) {
  if (!a.hasData || !b.hasData) return false;
  const Range x = rangeOf(a), y = rangeOf(b);
  if (x.end <= y.begin || y.end <= x.begin || a.numel() == 0 || b.numel() == 0) return false;
  for (const TensorWrapper* tensor : {&a, &b})
    for (int mode = 0; mode < tensor->rank; ++mode)
      if (const Bits period = strideOf(*tensor, mode); period > 0 && interleave(a, b, period))
        return false;
  return true;
}

bool coincide(const TensorWrapper& a, const TensorWrapper& b) {
  bool same = a.address == b.address && elementBits(a.dtype) == elementBits(b.dtype);
  for (int mode = 0; mode < 3; ++mode)
    same &= a.extentFromEnd(mode) == b.extentFromEnd(mode) &&
            (a.extentFromEnd(mode) == 1 || a.strideFromEnd(mode) == b.strideFromEnd(mode));
  return same;
}

Status checkApart(std::string_view name, const TensorWrapper& written, std::string_view otherName,
                  const TensorWrapper& other) {
  if (!mayOverlap(written, other)) return {};
  return refuse(name, " is written, so its memory must not overlap that of ", otherName);
}

Status checkApartFromFactors(std::string_view name, const TensorWrapper& written,
                             const GemmArguments& args) {
  CUTEC_TRY(checkApart(name, written, "A", args.A.tensor));
  CUTEC_TRY(checkApart(name, written, "B", args.B.tensor));
  for (const Operand* factor : {&args.A, &args.B})
    if (factor->scale) CUTEC_TRY(checkApart(name, written, "the scales", factor->scale->tensor));
  if (args.kind() != RuntimeArguments::Kind::GroupedGemm) return {};
  return checkApart(name, written, "offsets",
                    static_cast<const GroupedGemmArguments&>(args).offsets.tensor);
}

}  // namespace

Status checkAliasing(const GemmArguments& args) {
  if (!args.epilogue) return checkApartFromFactors("out", args.out.tensor, args);
  const auto& [function, values, _] = *args.epilogue;
  for (size_t i = 0; i < values.size(); ++i) {
    const EpilogueFunction::Parameter& output = function->parameters[i];
    const auto* written = std::get_if<TensorWrapper>(&values[i].value);
    if (!output.isOutput || !written) continue;
    CUTEC_TRY(checkApartFromFactors(output.name, *written, args));
    for (size_t j = 0; j < values.size(); ++j) {
      const auto* other = std::get_if<TensorWrapper>(&values[j].value);
      if (j == i || !other) continue;
      const bool inPlace =
          !output.isReduction && !function->parameters[j].isOutput && coincide(*written, *other);
      if (!inPlace) CUTEC_TRY(checkApart(output.name, *written, values[j].name, *other));
    }
  }
  return {};
}

}  // namespace cutec::ops
