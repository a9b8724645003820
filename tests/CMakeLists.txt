# One Catch2 program of the sources in unit/NAME.
function(cutec_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS unit/${name}/*.cpp)
  if(sources)
    add_executable(${name}_tests ${sources})
    target_link_libraries(${name}_tests PRIVATE ${ARGN} Catch2::Catch2WithMain)
    target_compile_options(${name}_tests PRIVATE -O0)
    add_test(NAME unit/${name} COMMAND ${name}_tests WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  endif()
endfunction()

cutec_unit_tests(frontend cutec_frontend)

# All of a layer must link with only the layers that it names.
file(CONFIGURE OUTPUT empty_main.cpp CONTENT "int main() {}\n")
foreach(layer IN ITEMS ir python layout eval primitives)
  add_executable(links_${layer} "${CMAKE_CURRENT_BINARY_DIR}/empty_main.cpp")
  target_link_libraries(links_${layer} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,cutec_sema_${layer}>)
endforeach()

cutec_unit_tests(ir cutec_sema_ir)

cutec_unit_tests(layout cutec_sema_layout cutec::cuda_headers)
target_include_directories(layout_tests SYSTEM PRIVATE ${cuda_include}/cccl unit/layout/host_only)

cutec_unit_tests(device cutec_codegen cutec_sim)
target_compile_definitions(device_tests PRIVATE CUTEC_TOOLCHAIN="${CUTEC_TOOLCHAIN}")

cutec_unit_tests(host cutec_codegen)
# These tests compile generated headers, with the system's g++ too if there is one.
find_program(CUTEC_GXX g++)
set(host_includes "${PROJECT_SOURCE_DIR}/runtime/include" "${CMAKE_CURRENT_SOURCE_DIR}/unit/host")
list(JOIN host_includes "' -I'" host_includes)
set_property(SOURCE unit/host/header.cpp PROPERTY COMPILE_DEFINITIONS
  "CUTEC_TEST_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}/host\""
  "CUTEC_TEST_COMPILERS=\"${CMAKE_CXX_COMPILER}\"$<$<BOOL:${CUTEC_GXX}>:,\"${CUTEC_GXX}\">"
  "CUTEC_TEST_INCLUDES=\"-I'${host_includes}' -isystem '${cuda_include}'\"")

cutec_unit_tests(sim cutec_sim)

cutec_unit_tests(operators cutec_operators cutec_sim)
target_compile_definitions(operators_tests PRIVATE CUTEC_TEST_COMPILER="$<TARGET_FILE:cutec>")
add_dependencies(operators_tests cutec)

file(GLOB areas CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" files/*)
foreach(area IN LISTS areas)
  add_test(NAME ${area} COMMAND "${CUTEC_PYTHON}" run_files.py $<TARGET_FILE:cutec> ${area}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()

add_test(NAME docs COMMAND "${CUTEC_PYTHON}" tests/run_files.py $<TARGET_FILE:cutec> docs README.md examples
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")

foreach(check IN ITEMS links reference)
  add_test(NAME docs/${check} COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/${check}.py")
endforeach()

add_test(NAME nvvm-definitions
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/nvvm_definitions.py")

add_test(NAME instructions
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/instructions/needs.py"
                 $<TARGET_FILE:cutec> "${CUTEC_TOOLCHAIN}")

add_test(NAME command-line
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/command_line.py"
                 $<TARGET_FILE:cutec> "${CMAKE_CXX_COMPILER}" "${cuda_include}")

add_test(NAME tracing
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/tracing/timeline.py" $<TARGET_FILE:cutec>)

add_test(NAME tuning
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/tuning.py" $<TARGET_FILE:cutec>)

add_subdirectory(atoms)
add_subdirectory(gpu)
add_subdirectory(install)
add_subdirectory(lsp)
add_subdirectory(sim)

add_subdirectory(packages)
add_subdirectory(python)

add_subdirectory(fuzz)

add_test(NAME random-programs
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/random_programs.py" $<TARGET_FILE:cutec> 150)

add_test(NAME differential
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/differential/differential.py" $<TARGET_FILE:cutec>)
add_test(NAME random-aliases
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/random_aliases.py" $<TARGET_FILE:cutec> 400)

add_test(NAME signatures
         COMMAND "${CUTEC_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/signatures/signatures.py" $<TARGET_FILE:cutec>)
