add_library(cutec_headers INTERFACE)
target_include_directories(cutec_headers INTERFACE include)
target_link_libraries(cutec_headers INTERFACE cutec::cuda_headers dl)

add_subdirectory(plan)
add_subdirectory(timing)
add_subdirectory(operators)
add_subdirectory(calling)

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/sim/CMakeLists.txt")
  add_subdirectory(sim)
endif()

add_subdirectory(python)
