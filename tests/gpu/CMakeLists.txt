# Plain C++17 programs that include generated headers, as a user's would.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(generated "${generated}" PARENT_SCOPE)
set(package "${PROJECT_BINARY_DIR}/gpu-tests")

function(cutec_generate_headers targets)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source FILENAME name)
    add_custom_command(
      OUTPUT "${generated}/${name}.h"
      COMMAND cutec "${PROJECT_SOURCE_DIR}/${source}.cute" --arch ${targets} -o "${generated}"
              -I "${PROJECT_SOURCE_DIR}/examples" --depfile "${generated}/${name}.d"
      DEPENDS cutec "${PROJECT_SOURCE_DIR}/${source}.cute"
      DEPFILE "${generated}/${name}.d")
    list(APPEND headers "${generated}/${name}.h")
  endforeach()
  set(headers ${headers} PARENT_SCOPE)
endfunction()

set(since_hopper sm_90a,sm_100,sm_110,sm_120)
cutec_generate_headers(sm_80,${since_hopper} examples/saxpy examples/elementwise examples/transpose
                       examples/ampere_gemm tests/gpu/host_tensors tests/gpu/launches
                       tests/gpu/structs)
cutec_generate_headers(${since_hopper} examples/softmax examples/rmsnorm tests/gpu/tiles)
cutec_generate_headers(sm_90a examples/hopper_gemm tests/bench/prefetch)
add_custom_target(gpu_test_headers DEPENDS ${headers})
add_custom_target(gpu_programs)

function(cutec_use_generated_headers target)
  add_dependencies(${target} gpu_test_headers)
  target_include_directories(${target} PRIVATE "${generated}" "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE cutec_headers pthread)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 17)
  cutec_link_standalone(${target})
endfunction()

# A program that needs only a driver, in `folder` of the package.
function(cutec_gpu_program folder name)
  set(target gpu_${folder}_${name})
  add_executable(${target} ${ARGN})
  cutec_use_generated_headers(${target})
  add_dependencies(gpu_programs ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
                                             RUNTIME_OUTPUT_DIRECTORY "${package}/${folder}")
endfunction()

function(cutec_gpu_test name)
  cutec_gpu_program(tests ${name} ${name}.cpp ${ARGN})
  add_test(NAME gpu/${name} COMMAND gpu_tests_${name})
  set_tests_properties(gpu/${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endfunction()

cutec_gpu_test(arguments)
cutec_gpu_test(capture)
cutec_gpu_test(contexts other_unit.cpp)
cutec_gpu_test(host_tensors)
cutec_gpu_test(results)
cutec_gpu_test(structs)
cutec_gpu_test(tensor_maps)
cutec_gpu_program(examples saxpy "${PROJECT_SOURCE_DIR}/examples/saxpy.cpp")

# The same programs run on the simulator when they link it.
function(cutec_simulated_test name source)
  add_executable(simulated_${name} ${source})
  cutec_use_generated_headers(simulated_${name})
  target_link_libraries(simulated_${name} PRIVATE cutec_simulator)
  add_test(NAME simulated/${name} COMMAND simulated_${name})
endfunction()

cutec_simulated_test(host_tensors host_tensors.cpp)
cutec_simulated_test(results results.cpp)
cutec_simulated_test(structs structs.cpp)
cutec_simulated_test(tensor_maps tensor_maps.cpp)
cutec_simulated_test(saxpy "${PROJECT_SOURCE_DIR}/examples/saxpy.cpp")
set_tests_properties(simulated/saxpy PROPERTIES PASS_REGULAR_EXPRESSION "^3 6 9 12\n$")

# A program whose generated functions and operators launch on a driver that does nothing.
add_library(idle_driver OBJECT idle_driver.cpp)
target_link_libraries(idle_driver PRIVATE cutec_headers)
function(cutec_idle_program name source)
  add_executable(${name} ${source})
  cutec_use_generated_headers(${name})
  set_target_properties(${name} PROPERTIES CXX_STANDARD 20)
  target_link_libraries(${name} PRIVATE idle_driver cutec_operators)
endfunction()

cutec_idle_program(allocations allocations.cpp)
add_test(NAME allocations COMMAND allocations)
set_tests_properties(allocations PROPERTIES ENVIRONMENT
  "CUTEC_COMPILER=$<TARGET_FILE:cutec>;CUTEC_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")

cutec_idle_program(host_cost ../bench/host_cost.cpp)
add_custom_target(benchmarks)
add_dependencies(benchmarks parse_bench host_cost python)
foreach(name IN ITEMS bandwidth gemm launch_cost)
  cutec_gpu_program(bench ${name} ../bench/${name}.cpp)
  add_dependencies(benchmarks gpu_bench_${name})
endforeach()

configure_file(run "${package}/run" COPYONLY)
add_custom_target(pack-gpu-tests
  COMMAND "${CMAKE_COMMAND}" -E tar cJf gpu-tests.tar.xz gpu-tests
  WORKING_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(pack-gpu-tests gpu_programs)
