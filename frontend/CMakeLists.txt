cutec_library(cutec_frontend cutec::llvm_support fmt::fmt-header-only)
