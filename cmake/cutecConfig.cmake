# What find_package(cutec) loads: the targets cutec::cutec, cutec::runtime, cutec::simulator,
# cutec::operators, cutec::module, and cutec_add_library. See docs/building.md.
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(cutec_NOT_FOUND_MESSAGE "cutec needs CMake 3.25 or newer")
  set(cutec_FOUND FALSE)
  return()
endif()
cmake_policy(VERSION 3.25)

set(CUTEC_CUDA "" CACHE PATH "The CUDA toolkit for cutec; if empty, cutec finds one")

# Sets `problem` if it cannot.
function(_cutec_import_targets problem)
  file(REAL_PATH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../.." prefix)
  set(query "${prefix}/bin/cutec" --cuda-include-dir)
  if(CUTEC_CUDA)
    list(APPEND query --cuda "${CUTEC_CUDA}")
  endif()
  execute_process(COMMAND ${query} RESULT_VARIABLE status ERROR_VARIABLE error
                  OUTPUT_VARIABLE cuda_include OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    set(${problem} "`cutec --cuda-include-dir` failed (${status}): ${error}" PARENT_SCOPE)
    return()
  endif()

  add_executable(cutec::cutec IMPORTED)
  set_target_properties(cutec::cutec PROPERTIES IMPORTED_LOCATION "${prefix}/bin/cutec")

  add_library(cutec::runtime INTERFACE IMPORTED)
  target_include_directories(cutec::runtime INTERFACE "${prefix}/include" "${cuda_include}")
  target_compile_features(cutec::runtime INTERFACE cxx_std_17)
  target_link_libraries(cutec::runtime INTERFACE ${CMAKE_DL_LIBS} pthread)

  add_library(cutec::module SHARED IMPORTED)
  set_target_properties(cutec::module PROPERTIES IMPORTED_LOCATION "${prefix}/lib/libcutec_module.so")
  target_include_directories(cutec::module INTERFACE "${prefix}/include")

  # Generated headers refer to the simulator weakly, which takes nothing from an archive.
  add_library(cutec::simulator OBJECT IMPORTED)
  set_target_properties(cutec::simulator PROPERTIES
                        IMPORTED_OBJECTS "${prefix}/lib/cutec_simulator.o")
  target_link_libraries(cutec::simulator INTERFACE "${prefix}/lib/libcutec_sim.a" cutec::runtime)

  add_library(cutec::operators STATIC IMPORTED)
  set_target_properties(cutec::operators PROPERTIES
                        IMPORTED_LOCATION "${prefix}/lib/libcutec_operators.a")
  target_include_directories(cutec::operators INTERFACE "${prefix}/include/cutec/third_party")
  target_compile_features(cutec::operators INTERFACE cxx_std_20)
  target_link_libraries(cutec::operators INTERFACE "${prefix}/lib/libcutec_plan.a" cutec::runtime)
endfunction()

if(NOT TARGET cutec::cutec)
  unset(cutec_NOT_FOUND_MESSAGE)
  _cutec_import_targets(cutec_NOT_FOUND_MESSAGE)
  if(cutec_NOT_FOUND_MESSAGE)
    set(cutec_FOUND FALSE)
    return()
  endif()
endif()

function(cutec_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC" "" "SOURCES;ARCHS;DEFINES;INCLUDE_DIRS;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_SOURCES OR NOT DEFINED arg_ARCHS)
    message(FATAL_ERROR "usage: cutec_add_library(NAME [STATIC] SOURCES file... ARCHS sm_90a... "
                        "[DEFINES NAME=VALUE...] [INCLUDE_DIRS folder...] [OPTIONS option...])")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.cutec")
  string(REPLACE "," ";" archs "${arg_ARCHS}")
  list(REMOVE_DUPLICATES archs)
  list(JOIN archs "," arch_list)
  set(toolkit "")
  if(CUTEC_CUDA)
    set(toolkit --cuda "${CUTEC_CUDA}")
  endif()
  set(options --arch "${arch_list}" -o "${folder}" ${toolkit})
  if(arg_STATIC)
    list(APPEND options --split)
  endif()
  foreach(directory IN LISTS arg_INCLUDE_DIRS)
    cmake_path(ABSOLUTE_PATH directory NORMALIZE)
    list(APPEND options -I "${directory}")
  endforeach()
  foreach(define IN LISTS arg_DEFINES)
    string(REPLACE ";" "$<SEMICOLON>" define "${define}")
    list(APPEND options -D "${define}")
  endforeach()

  set(headers "")
  set(definitions "")
  set(stamps "")
  set(stamp_commands "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY stem)
    set(header "${folder}/${stem}.h")
    if(header IN_LIST headers)
      message(FATAL_ERROR "Two sources of ${name} would both make ${stem}.h. Rename one.")
    endif()
    list(APPEND headers "${header}")
    set(definition "")
    if(arg_STATIC)
      set(definition "${folder}/${stem}.cpp")
      list(APPEND definitions "${definition}")
    endif()
    set(cubins "")
    foreach(arch IN LISTS archs)
      list(APPEND cubins "${folder}/${stem}.${arch}.cubin")
    endforeach()
    set(stamp "${folder}/${stem}.stamp")
    set(lookups "${folder}/${stem}.lookups")
    list(APPEND stamps "${stamp}")
    list(APPEND stamp_commands COMMAND cutec::cutec stamp "${stamp}" "${lookups}" ${toolkit})
    add_custom_command(
      OUTPUT "${header}" ${definition} BYPRODUCTS ${cubins} "${lookups}"
      COMMAND cutec::cutec "${source}" ${options} ${arg_OPTIONS} --depfile "${folder}/${stem}.d"
              --lookups "${lookups}"
      DEPENDS "${source}" "${stamp}"
      DEPFILE "${folder}/${stem}.d"
      COMMENT "Compiling kernels ${name}/${stem}.h" VERBATIM)
  endforeach()

  add_custom_target(${name}_stamps ${stamp_commands} BYPRODUCTS ${stamps}
                    COMMENT "Checking the kernels of ${name}" VERBATIM)
  if(arg_STATIC)
    add_library(${name} STATIC ${headers} ${definitions})
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(${name} PRIVATE cutec::runtime)
  else()
    add_library(${name} INTERFACE ${headers})
  endif()
  add_dependencies(${name} ${name}_stamps)
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${name} INTERFACE cutec::runtime)
endfunction()
