#include "runtime/operators/arguments.h"

#include <algorithm>

#include "runtime/operators/reduction.h"

namespace cutec::ops {
namespace {

Status refuseShapes(const GemmArguments& args, const char* rule) {
  return refuse(rule, ", but A is ", args.A.tensor, ", B is ", args.B.tensor, " and out is ",
                args.out.tensor);
}

bool halvesResult(const GemmArguments& args) {
  const auto isHalfD = [](const auto& each) { return each.isHalf && each.name == "D"; };
  return args.epilogue && args.epilogue->function &&
         std::ranges::any_of(args.epilogue->function->parameters, isHalfD);
}

Status checkMatrices(const GemmArguments& args) {
  const TensorWrapper &a = args.A.tensor, &b = args.B.tensor, &out = args.out.tensor;
  for (const int rank : {a.rank, b.rank, out.rank})
    if (rank != 2 && rank != 3) return refuseShapes(args, "A, B and out must have rank 2 or 3");
  if (a.extentFromEnd(0) != b.extentFromEnd(1))
    return refuseShapes(args, "A's K dimension must equal B's");
  if (out.extentFromEnd(1) != a.extentFromEnd(1))
    return refuseShapes(args, "out's M dimension must equal A's");
  if (out.extentFromEnd(0) != b.extentFromEnd(0) &&
      !(2 * out.extentFromEnd(0) == b.extentFromEnd(0) && halvesResult(args)))
    return refuseShapes(args, "out's N dimension must equal B's");
  return {};
}

// PyTorch would reduce a smaller value as it is, where a kernel sees it broadcast.
Status checkReducesWhole(const GemmArguments& args, const EpilogueFunction::Parameter& reduction) {
  if (reduction.sources.empty()) return {};
  const TensorWrapper whole = args.accumulatorShape();
  for (int mode = 0; mode < whole.rank; ++mode) {
    const auto spans = [&](const EpilogueValue& each) {
      const auto* tensor = std::get_if<TensorWrapper>(&each.value);
      return tensor && std::ranges::count(reduction.sources, each.name) && mode < tensor->rank &&
             tensor->extentFromEnd(mode) == whole.extentFromEnd(mode);
    };
    if (std::ranges::none_of(args.epilogue->values, spans))
      return refuse("the reduction ", reduction.name,
                    " must be of a value that has the accumulator's shape, ", whole);
  }
  return {};
}

Status checkEpilogueShapes(const GemmArguments& args) {
  if (!args.epilogue) return {};
  const auto& [function, values, _] = *args.epilogue;
  if (!function || values.size() != function->parameters.size())
    return refuse("the epilogue's values do not match its function: use EpilogueArguments::make");
  const TensorWrapper whole = args.accumulatorShape();
  for (size_t i = 0; i < values.size(); ++i) {
    const EpilogueFunction::Parameter& parameter = function->parameters[i];
    const auto* tensor = std::get_if<TensorWrapper>(&values[i].value);
    if (!tensor) {
      if (parameter.isOutput)
        return refuse("the epilogue's output ", parameter.name, " must be a tensor");
      continue;
    }
    if (ReductionView view; parameter.isReduction) {
      CUTEC_TRY(viewReduction(args, parameter, *tensor, view));
      CUTEC_TRY(checkReducesWhole(args, parameter));
      continue;
    }
    if (parameter.isBesideHalf && tensor->extentFromEnd(0) != 1)
      return refuse("the epilogue's ", parameter.name, " meets half of the columns, so it must be ",
                    "sliced too, or have one column");
    bool matches = tensor->rank <= 3;
    for (int mode = 0; mode < 3; ++mode) {
      const int64_t extent = tensor->extentFromEnd(mode) * (parameter.isHalf && mode == 0 ? 2 : 1);
      matches &= extent == whole.extentFromEnd(mode) || (extent == 1 && !parameter.isOutput);
    }
    if (!matches)
      return refuse("the epilogue's ", parameter.name, " has shape ", *tensor,
                    parameter.isOutput ? ", which is not" : ", which does not broadcast to",
                    parameter.isHalf ? " half the columns of" : "", " the accumulator's, ", whole);
  }
  return {};
}

}  // namespace

Status GemmArguments::validate() const {
  CUTEC_TRY(checkMatrices(*this));
  for (const TensorWrapper* other : {&B.tensor, &out.tensor})
    if (other->rank != A.tensor.rank || other->extentFromEnd(2) != A.tensor.extentFromEnd(2))
      return refuseShapes(*this, "A, B and out must have the same rank and batch dimension");
  return checkEpilogueShapes(*this);
}

GemmProblemSize GemmArguments::problemSize() const {
  const TensorWrapper& a = A.tensor;
  return {a.extentFromEnd(1), B.tensor.extentFromEnd(0), a.extentFromEnd(0), a.extentFromEnd(2)};
}

TensorWrapper GemmArguments::accumulatorShape() const {
  TensorWrapper whole = out.tensor;
  if (whole.rank > 0) whole.shape[whole.rank - 1] = B.tensor.extentFromEnd(0);
  return whole;
}

Status GroupedGemmArguments::validate() const {
  CUTEC_TRY(checkMatrices(*this));
  if (B.tensor.rank != 3 || A.tensor.extentFromEnd(2) != 1 || out.tensor.extentFromEnd(2) != 1)
    return refuseShapes(
        *this, "in a grouped GEMM only B has a batch dimension, with a matrix for each group");
  return checkEpilogueShapes(*this);
}

GemmProblemSize GroupedGemmArguments::problemSize() const {
  GemmProblemSize size = GemmArguments::problemSize();
  size.L = B.tensor.extentFromEnd(2);
  return size;
}

}  // namespace cutec::ops
