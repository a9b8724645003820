cutec_library(cutec_codegen cutec_sema cutec_plan cutec::mlir)
