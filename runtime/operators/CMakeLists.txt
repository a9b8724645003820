cutec_library(cutec_operators cutec_plan pthread)
set_target_properties(cutec_operators cutec_plan PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(cutec_operators cutec_plan PROPERTIES
                      ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set_property(SOURCE cache.cpp PROPERTY COMPILE_DEFINITIONS XXH_INLINE_ALL CUTEC_VERSION="${PROJECT_VERSION}")

# The public headers name each other with no folder, so that they work from the installed one too.
set(public arguments.h compiler.h epilogue.h errors.h operands.h operator.h options.h target.h)
list(TRANSFORM public PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set_target_properties(cutec_operators PROPERTIES PUBLIC_HEADER "${public}")
