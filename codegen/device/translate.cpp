#include "codegen/device/translate.h"

#include <llvm/IR/Module.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/LLVMIR/LLVMAttrs.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Rewrite/PatternApplicator.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>

#include "codegen/device/lower.h"

namespace cutec::codegen {
namespace {

// The kernels, in a context of their own.
class MlirKernels {
 public:
  MlirKernels(Compilation& compilation, Backend& backend)
      : context_(mlir::MLIRContext::Threading::DISABLED) {
    mlir::registerBuiltinDialectTranslation(context_);
    mlir::registerLLVMDialectTranslation(context_);
    mlir::registerNVVMDialectTranslation(context_);
    context_.loadAllAvailableDialects();
    context_.loadDialect<mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect,
                         mlir::scf::SCFDialect>();
    context_.printOpOnDiagnostic(false);
    context_.getDiagEngine().registerHandler([&compilation](mlir::Diagnostic& diagnostic) {
      if (diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error) return;
      std::optional<LineColumn> position;
      if (auto place = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>())
        position = {place.getLine(), place.getColumn()};
      compilation.reportFailure(diagnostic.str(), position);
    });

    module_ = mlir::ModuleOp::create(mlir::UnknownLoc::get(&context_));
    op().setAttr("llvm.data_layout", mlir::StringAttr::get(&context_, backend.dataLayout()));
    lowerKernels(compilation, backend, op());
  }

  mlir::Operation& op() { return *module_->getOperation(); }

  // Leaves only operations that have a translation to LLVM IR.
  bool convert() {
    flattenControlFlow();
    const mlir::LLVMTypeConverter types(&context_);
    mlir::RewritePatternSet patterns(&context_);
    mlir::cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
    mlir::arith::populateArithToLLVMConversionPatterns(types, patterns);
    mlir::populateNVVMToLLVMConversionPatterns(patterns);
    mlir::ConversionTarget target(context_);
    target.addLegalDialect("llvm");
    target.addIllegalDialect("arith", "cf", "scf");
    if (mlir::failed(mlir::applyPartialConversion(&op(), target, std::move(patterns))))
      return false;
    annotateLoops();
    return true;
  }

 private:
  // Each rewrite moves the rest of its block. Going backwards keeps that linear, where MLIR's own
  // drivers take quadratic time on a long run of predicated copies.
  void flattenControlFlow() {
    mlir::RewritePatternSet patterns(&context_);
    mlir::populateSCFToControlFlowConversionPatterns(patterns);
    const mlir::FrozenRewritePatternSet frozen(std::move(patterns));
    mlir::PatternApplicator applicator(frozen);
    applicator.applyDefaultCostModel();

    std::vector<mlir::Operation*> structured;
    op().walk([&](mlir::Operation* each) {
      if (mlir::isa<mlir::scf::IfOp, mlir::scf::WhileOp>(each)) structured.push_back(each);
    });
    mlir::PatternRewriter rewriter(&context_);
    for (mlir::Operation* each : llvm::reverse(structured))
      static_cast<void>(applicator.matchAndRewrite(each, rewriter));
  }

  void annotateLoops() {
    using Annotated = mlir::FusedLocWith<mlir::LLVM::LoopAnnotationAttr>;
    op().walk([](mlir::Operation* branch) {
      const auto loop = mlir::dyn_cast<Annotated>(branch->getLoc());
      if (!loop || branch->getNumSuccessors() == 0) return;
      branch->setAttr("loop_annotation", loop.getMetadata());
      branch->setLoc(loop.getLocations().front());
    });
  }

  mlir::MLIRContext context_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;
};

}  // namespace

std::string printMlir(Compilation& compilation, Backend& backend) {
  MlirKernels kernels(compilation, backend);
  std::string text;
  if (compilation.failed() || mlir::failed(mlir::verify(&kernels.op()))) return text;
  llvm::raw_string_ostream out(text);
  kernels.op().print(
      out, mlir::OpPrintingFlags().assumeVerified().enableDebugInfo(compilation.options.lineInfo));
  return text;
}

void translateKernels(Compilation& compilation, Backend& backend) {
  const auto kernels = std::make_shared<MlirKernels>(compilation, backend);
  backend.keep(kernels);
  const auto isSound = [&] {
    return !compilation.options.verifies || mlir::succeeded(mlir::verify(&kernels->op()));
  };
  if (compilation.failed() || !isSound() || !kernels->convert() || !isSound()) return;
  std::unique_ptr<llvm::Module> module = mlir::translateModuleToLLVMIR(
      &kernels->op(), backend.context(), "kernels", /*disableVerification=*/true);
  if (module) return backend.setModule(std::move(module));
  compilation.reportFailure("it has no translation");
}

}  // namespace cutec::codegen
