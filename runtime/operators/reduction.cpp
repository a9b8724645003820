#include "runtime/operators/reduction.h"

namespace cutec::ops {

Status viewReduction(const GemmArguments& args, const EpilogueFunction::Parameter& parameter,
                     const TensorWrapper& tensor, ReductionView& view) {
  const TensorWrapper whole = args.accumulatorShape();
  const bool all = parameter.dims.empty();
  bool reduces[3] = {all, all, all || whole.rank == 2};  // From the last mode.
  for (const int dim : parameter.dims) {
    if (dim < -whole.rank || dim >= whole.rank)
      return refuse("the reduction ", parameter.name, " is along dimension ", dim,
                    ", but the accumulator is ", whole);
    reduces[dim < 0 ? -1 - dim : whole.rank - 1 - dim] = true;
  }

  view = {.tensor = tensor, .reducesRows = reduces[1], .reducesColumns = reduces[0]};
  view.tensor.rank = 3;
  const bool keepsModes = tensor.rank >= whole.rank;
  bool matches = true;
  for (int mode = 0, own = 0; mode < 3; ++mode) {
    const bool isThere = keepsModes || !reduces[mode];
    view.tensor.shape[2 - mode] = reduces[mode] ? 1 : whole.extentFromEnd(mode);
    view.tensor.strides[2 - mode] = reduces[mode] ? 0 : tensor.strideFromEnd(own);
    if (isThere) matches &= tensor.extentFromEnd(own++) == view.tensor.shape[2 - mode];
  }
  if (matches && tensor.numel() == view.tensor.numel()) return {};
  if (view.tensor.numel() == 1)
    return refuse("the reduction ", parameter.name, " must have one element, but is ", tensor);
  return refuse("the reduction ", parameter.name, " is ", tensor, ", but must be ", view.tensor,
                ", with or without its reduced modes");
}

}  // namespace cutec::ops
