cutec_library(cutec_sim cutec_headers pthread)
set_target_properties(cutec_sim PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(cutec_sim PRIVATE -fno-math-errno)
