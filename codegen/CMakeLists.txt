cutec_library(cutec_codegen cutec_sema cutec::mlir)
