cutec_library(cutec_codegen cutec_sema_ir cutec_plan cutec::mlir)
