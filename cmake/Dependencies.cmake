# Everything comes from the environment that environment.yml describes, as static archives:
# the compiler then starts in 6 ms rather than 38 and needs only glibc.
set(CUTEC_TOOLCHAIN "" CACHE PATH "Prefix of the environment made from environment.yml")

# Imports the named static archives as one target. LLVM's own CMake targets are not used, because
# they pull in the shared libLLVM. lld needs no order among archives and skips the unused ones.
function(cutec_import_archives target)
  list(TRANSFORM ARGN PREPEND "${CUTEC_TOOLCHAIN}/lib/lib" OUTPUT_VARIABLE patterns)
  list(TRANSFORM patterns APPEND ".a")
  file(GLOB archives ${patterns})
  if(NOT archives)
    message(FATAL_ERROR "No archives for ${target} in '${CUTEC_TOOLCHAIN}'. Build with ./dev.")
  endif()
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(${target} INTERFACE ${archives})
endfunction()

cutec_import_archives(cutec::llvm_support LLVMSupport LLVMDemangle z zstd)
target_link_libraries(cutec::llvm_support INTERFACE pthread dl rt)

cutec_import_archives(cutec::antlr antlr4-runtime)
target_include_directories(cutec::antlr INTERFACE "${CUTEC_TOOLCHAIN}/include/antlr4-runtime")

cutec_import_archives(cutec::pcre2 pcre2-8)

cutec_import_archives(cutec::lsp_transport MLIRLspServerSupportLib)

# What codegen reaches, directly or not.
cutec_import_archives(cutec::mlir
  LLVMAggressiveInstCombine LLVMAnalysis LLVMAsmParser LLVMAsmPrinter LLVMBinaryFormat LLVMBitReader
  LLVMBitWriter LLVMBitstreamReader LLVMCFGuard LLVMCGData LLVMCodeGen LLVMCodeGenTypes LLVMCore
  LLVMCoroutines LLVMDebugInfoCodeView LLVMDebugInfoDWARF LLVMDebugInfoDWARFLowLevel
  LLVMFrontendAtomic LLVMFrontendOffloading LLVMFrontendOpenMP LLVMGlobalISel LLVMHipStdPar
  LLVMIRPrinter LLVMIRReader LLVMInstCombine LLVMInstrumentation LLVMLinker LLVMMC LLVMMCParser
  LLVMNVPTXCodeGen LLVMNVPTXDesc LLVMNVPTXInfo LLVMObjCARCOpts LLVMObject LLVMObjectYAML LLVMPasses
  LLVMProfileData LLVMRemarks LLVMSandboxIR LLVMScalarOpts LLVMSelectionDAG LLVMTarget
  LLVMTargetParser LLVMTextAPI LLVMTransformUtils LLVMVectorize LLVMipo
  MLIRAffineDialect MLIRAnalysis MLIRArithAttrToLLVMConversion MLIRArithDialect MLIRArithToLLVM
  MLIRArithTransforms MLIRArithUtils MLIRAsmParser MLIRBuiltinToLLVMIRTranslation MLIRCallInterfaces
  MLIRCastInterfaces MLIRComplexDialect MLIRControlFlowDialect MLIRControlFlowInterfaces
  MLIRControlFlowToLLVM MLIRDLTIDialect MLIRDataLayoutInterfaces MLIRDestinationStyleOpInterface
  MLIRDialectUtils MLIRFunctionInterfaces MLIRGPUDialect MLIRIR MLIRIndexingMapOpInterface
  MLIRInferIntRangeCommon MLIRInferIntRangeInterface MLIRInferTypeOpInterface
  MLIRLLVMCommonConversion MLIRLLVMDialect MLIRLLVMIRTransforms MLIRLLVMToLLVMIRTranslation
  MLIRLoopLikeInterface MLIRMaskableOpInterface MLIRMaskingOpInterface MLIRMathDialect
  MLIRMemRefDialect MLIRMemorySlotInterfaces MLIRNVVMDialect MLIRNVVMToLLVM
  MLIRNVVMToLLVMIRTranslation MLIRPDLDialect MLIRPDLInterpDialect MLIRPDLToPDLInterp
  MLIRParallelCombiningOpInterface MLIRPass MLIRPresburger MLIRRewrite MLIRRewritePDL MLIRSCFDialect
  MLIRSCFToControlFlow MLIRSCFTransforms MLIRShapedOpInterfaces MLIRSideEffectInterfaces MLIRSupport
  MLIRTargetLLVMIRExport MLIRTensorDialect MLIRTransformUtils MLIRUBDialect
  MLIRValueBoundsOpInterface MLIRVectorDialect MLIRVectorInterfaces MLIRViewLikeInterface)

find_package(Catch2 3 REQUIRED)
find_program(CUTEC_PYTHON python HINTS "${CUTEC_TOOLCHAIN}/bin" REQUIRED)

file(GLOB cuda_include "${CUTEC_TOOLCHAIN}/targets/*/include")
add_library(cutec::cuda_headers INTERFACE IMPORTED GLOBAL)
target_include_directories(cutec::cuda_headers INTERFACE ${cuda_include})
