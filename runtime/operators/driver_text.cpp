// Writes the file that exports one operator.
#include "runtime/operators/problem.h"

namespace cutec::ops {
namespace {

std::string operandText(const EpilogueOperand& operand, const std::string& more = "") {
  constexpr const char* kinds[] = {"scalar", "element", "row", "column", "row_major"};
  constexpr const char* transports[] = {"tma", "sync", "sync", "async"};
  const bool isColumnMajor = operand.kind == EpilogueOperand::Matrix && !operand.form.rowMajor;
  const Transport via = operand.load == Transport::Tma ? operand.store : operand.load;
  return std::string("Operand(cutlass.") + toString(operand.form.dtype) + ", '" +
         (isColumnMajor ? "column_major" : kinds[operand.kind]) + "', " +
         std::to_string(operand.form.alignment) + ", '" + transports[static_cast<int>(via)] +
         "', " + std::to_string(operand.numBitsPerCopy) + more +
         (operand.isBoolean ? ", is_boolean=True)" : ")");
}

std::string matrixText(MatrixForm form, const std::string& more = "") {
  return operandText({.kind = EpilogueOperand::Matrix, .form = form}, more);
}

std::string scalingText(const Scaling& scaling) {
  if (scaling.block == 0) return "";
  return std::string(", cutlass.") + toString(scaling.dtype) + ", " +
         std::to_string(scaling.block) +
         (scaling.swizzle == ScaleSwizzleMode::SwizzleNone ? ", False, " : ", True, ") +
         std::to_string(scaling.rows);
}

std::string resultsText(const Signature& signature) {
  if (!signature.epilogue) return "operands={'D': " + matrixText(signature.out) + "}";
  std::string text = "epilogue=__epilogue, outputs=__outputs, operands={";
  for (size_t i = 0; i < signature.operandCount; ++i) {
    const EpilogueOperand& operand = signature.operandSlots[i];
    text += "'" + signature.epilogue->parameters[i].name +
            "': " + operandText(operand, operand.isHalf ? ", is_half=True" : "") + ", ";
  }
  return text + "}";
}

}  // namespace

std::string driverText(const Kernel& kernel, const Signature& signature) {
  const std::string exporter = kernel.grouped ? "export_grouped_gemm" : "export_gemm";
  // In a function, its names hide none of the epilogue's.
  return (signature.epilogue ? signature.epilogue->definition : "") +
         "def __export():\n"
         "    import cutlass\n"
         "    from cutec.kernels import Design, Operand, " +
         exporter + "\n    " + exporter + "(" + kernel.configuration +
         ", a=" + matrixText(signature.a, scalingText(signature.aScaling)) +
         ", b=" + matrixText(signature.b, scalingText(signature.bScaling)) + ", " +
         resultsText(signature) + (signature.fastAccum ? ", use_fast_accum=True" : "") +
         (signature.roundsEachStep ? ", rounds_each_step=True" : "") + ")\n__export()\n";
}

}  // namespace cutec::ops
