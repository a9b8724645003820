add_library(cutec_calling STATIC leaves.cpp)
target_link_libraries(cutec_calling PUBLIC cutec_operators)
set_target_properties(cutec_calling PROPERTIES POSITION_INDEPENDENT_CODE ON)

# <cutec/module.h>. It holds its own C++ library, so a caller in any language links nothing else.
add_library(cutec_module SHARED c_interface.cpp)
target_link_libraries(cutec_module PRIVATE cutec_calling)
cutec_link_standalone(cutec_module)
target_link_options(cutec_module PRIVATE "LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/c_interface.map")
set_target_properties(cutec_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
