# The default build compiles it too, so that it cannot rot.
add_library(cutec_fuzz_target OBJECT analyse.cpp)
target_link_libraries(cutec_fuzz_target PUBLIC cutec_sema)
target_compile_definitions(cutec_fuzz_target PRIVATE CUTEC_STDLIB="${PROJECT_SOURCE_DIR}/stdlib")

if(CUTEC_FUZZ)
  add_executable(cutec_fuzz)
  target_link_libraries(cutec_fuzz PRIVATE cutec_fuzz_target)
  target_link_options(cutec_fuzz PRIVATE -fsanitize=fuzzer)
endif()
