#pragma once

#include "runtime/operators/arguments.h"

namespace cutec::ops {

// Where a reduction's results go, seen with the accumulator's three modes.
struct ReductionView {
  TensorWrapper tensor;  // Each mode that is reduced has one element.
  bool reducesRows = false, reducesColumns = false;
};

// The tensor's shape must be the accumulator's, with the reduced modes either 1 or left out.
Status viewReduction(const GemmArguments& args, const EpilogueFunction::Parameter& parameter,
                     const TensorWrapper& tensor, ReductionView& view);

}  // namespace cutec::ops
