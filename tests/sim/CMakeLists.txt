add_test(NAME simulated/instructions
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/compare.py" $<TARGET_FILE:cutec>)
add_test(NAME simulated/profile
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/compare_profile.py" $<TARGET_FILE:cutec>)

# A program with the header of `kernels`, linked to the simulator as docs/simulator.md says.
function(cutec_simulator_program name source kernels)
  cmake_path(GET kernels STEM stem)
  add_custom_command(
    OUTPUT ${stem}.h
    COMMAND "${CMAKE_COMMAND}" -E env "CUTEC_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache"
            $<TARGET_FILE:cutec> "${CMAKE_CURRENT_SOURCE_DIR}/${kernels}" --sim ${ARGN}
            -o "${CMAKE_CURRENT_BINARY_DIR}"
            --depfile "${CMAKE_CURRENT_BINARY_DIR}/${stem}.d"
    DEPENDS cutec ${kernels}
    DEPFILE ${stem}.d)
  add_executable(${name} ${source} ${stem}.h)
  add_dependencies(${name} simulator)
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}")
  target_link_directories(${name} PRIVATE "${PROJECT_BINARY_DIR}/lib")
  target_link_libraries(${name} PRIVATE cutec_headers -lcutec_simulator)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS
    "$<TARGET_FILE:cutec_sim>;${PROJECT_BINARY_DIR}/lib/cutec_simulator.o")
  cutec_link_standalone(${name})
endfunction()

cutec_simulator_program(simulated_program program.cpp gather.cute)
add_test(NAME simulated/program COMMAND simulated_program)
cutec_simulator_program(simulated_streams streams.cpp streams.cute)
add_test(NAME simulated/streams COMMAND simulated_streams)
cutec_simulator_program(simulated_defaults defaults.cpp defaults.cute)
add_test(NAME simulated/defaults COMMAND simulated_defaults)
cutec_simulator_program(simulated_families families.cpp families.cute --arch sm_80,sm_90a)
set_target_properties(simulated_families PROPERTIES CXX_STANDARD 17)
add_test(NAME simulated/families COMMAND simulated_families)

cutec_simulator_program(simulator_bench ../bench/simulator.cpp ../bench/simulator_kernels.cute)
add_dependencies(simulator_bench gpu_test_headers)
target_include_directories(simulator_bench PRIVATE "${generated}")
add_dependencies(benchmarks simulator_bench)
