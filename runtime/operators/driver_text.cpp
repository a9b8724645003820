// Writes the file that exports one operator. Every word of it is ours: users' names become numbers.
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
         "', " + std::to_string(operand.numBitsPerCopy) + more + ")";
}

std::string matrixText(MatrixForm form, const std::string& more = "") {
  return operandText({.kind = EpilogueOperand::Matrix, .form = form}, more);
}

}  // namespace

std::string driverText(const Kernel& kernel, const Signature& signature) {
  std::string text =
      "import cutlass\n"
      "from cutec.kernels import Design, Operand, export_gemm, export_grouped_gemm, functions\n\n";
  std::string keywords = "operands={'D': " + matrixText(signature.out) + "}";
  if (signature.epilogue) {
    std::string inputs, results, outputs, operands;
    for (size_t i = 0; i < signature.operandCount; ++i) {
      const EpilogueOperand& operand = signature.operandSlots[i];
      const std::string name =
          EpilogueFunction::inputName(i, signature.epilogue->parameters[i].name);
      operands += "'" + name + "': " + operandText(operand) + ", ";
      if (operand.isInput) inputs += ", " + name;
      if (!operand.isOutput) continue;
      results += "r" + std::to_string(i) + ", ";
      outputs += "'" + name + "', ";
    }
    text += "def epilogue(accum" + inputs + "):\n";
    for (const std::string& statement : signature.epilogue->statements)
      text += "    " + statement + "\n";
    text += "    return " + results.substr(0, results.size() - 2) + "\n\n";
    keywords = "epilogue=epilogue, operands={" + operands + "}, outputs=(" + outputs + ")";
  }
  if (signature.fastAccum) keywords += ", use_fast_accum=True";
  std::string scales;
  if (signature.scaleBlock != 0)
    scales = std::string(", scale_dtype=cutlass.") + toString(signature.scaleType) +
             ", scale_block=" + std::to_string(signature.scaleBlock);
  if (signature.scaleSwizzle == ScaleSwizzleMode::SwizzleNone) scales += ", scale_swizzled=False";
  return text + (kernel.grouped ? "export_grouped_gemm(" : "export_gemm(") + kernel.configuration +
         ", a=" + matrixText(signature.a, scales) + ", b=" + matrixText(signature.b, scales) +
         ", " + keywords + ")\n";
}

}  // namespace cutec::ops
