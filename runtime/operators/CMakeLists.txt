cutec_library(cutec_operators cutec_plan pthread)
set_target_properties(cutec_operators cutec_plan PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(cutec_operators cutec_plan PROPERTIES
                      ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set_property(SOURCE cache.cpp PROPERTY COMPILE_DEFINITIONS XXH_INLINE_ALL CUTEC_VERSION="${PROJECT_VERSION}")

# The catalogue refuses by the kernels' own limits.
set(limits "${PROJECT_SOURCE_DIR}/stdlib/cutec/kernels/limits.cute")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${limits}")
file(STRINGS "${limits}" definitions REGEX "^[A-Z_]+ = [0-9]+")
list(TRANSFORM definitions REPLACE "^([A-Z_]+) = ([0-9]+).*" "CUTEC_\\1=\\2")
set_property(SOURCE catalogue.cpp catalogue_types.cpp PROPERTY COMPILE_DEFINITIONS ${definitions})

# The public headers name each other with no folder, so that they work from the installed one too.
set(public arguments.h compiler.h epilogue.h errors.h operands.h operator.h options.h target.h)
list(TRANSFORM public PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set_target_properties(cutec_operators PROPERTIES PUBLIC_HEADER "${public}")
