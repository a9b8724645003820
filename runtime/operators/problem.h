// From a GEMM's arguments to what the built-in kernels need.
#pragma once

#include "runtime/operators/catalogue.h"

namespace cutec::ops {

// These two take valid arguments, and refuse what no kernel could take. The first leaves the
// epilogue's operands to the second.
Status describeOperands(const GemmArguments& args, Problem& problem);
Status describeEpilogueOperands(const GemmArguments& args, Problem& problem);

// The arguments of a kernel's entry.
class Leaves {
 public:
  // Refuses arguments that a kernel of that signature cannot take. Not all that it can take have
  // the same signature: a matrix of one row, for one, is also a row.
  Status bind(const Signature& signature, const GemmArguments& args, CUstream stream);
  std::span<const uint64_t> values() const { return {values_, count_}; }

 private:
  Status addTensor(std::string_view name, const TensorWrapper& tensor,
                   const EpilogueOperand& wanted, const GemmProblemSize& size);
  Status addEpilogue(const Signature& signature, const GemmArguments& args,
                     const GemmProblemSize& size);
  Status addVector(std::string_view name, const TensorWrapper& tensor);
  Status addScales(const Operand& factor, int kMode);
  Status checkData(std::string_view name, const TensorWrapper& tensor);
  void add(uint64_t value) { values_[count_++] = value; }

  static constexpr size_t perTensor = 7;
  uint64_t values_[(Signature::maxEpilogueOperands + 6) * perTensor];
  size_t count_ = 0;
  int device_ = -1;
};

// The .cute file that exports the kernel.
std::string driverText(const Kernel& kernel, const Signature& signature);

}  // namespace cutec::ops
